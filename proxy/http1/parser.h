#pragma once

#include <llhttp.h>

#include <cstdint>
#include <string_view>

#include "base/non_copyable.h"
#include "proxy/http/head.h"

namespace rouse::proxy::http1 {

// Turns HTTP/1.x bytes into heads, data and ends. It adds to llhttp the limits and the rules on
// Host, targets and codings that llhttp leaves to its users.
class Parser : NonCopyable {
 public:
  enum class Event : uint8_t { need_more, head, end, invalid };

  class BodySink {
   public:
    virtual void on_body(std::string_view data) = 0;

   protected:
    ~BodySink() = default;
  };

  struct Fault {
    unsigned status = 400;
    std::string_view cause;
  };

  // `limit` bounds a head, trailers, and the framing between two pieces of data.
  Parser(llhttp_type type, size_t limit, BodySink& sink);

  // Consumes `input` up to the next event. Call it again even if no input is left: a head may be
  // the whole message.
  Event parse(std::string_view& input);
  // How much is to come of a body without framing, and that some of it went past the parser.
  [[nodiscard]] uint64_t plain_body_left() const;
  Event skip_body(size_t bytes);
  // Whether the end of the input is the proper end of the message.
  [[nodiscard]] bool ends_at_eof() const { return ends_at_eof_; }

  Head take_head() { return std::exchange(head_, {}); }
  Fields take_trailers() { return std::exchange(head_.fields, {}); }

  // Responses to HEAD have no body, whatever they declare.
  void expect_no_body(bool none) { expect_no_body_ = none; }

  [[nodiscard]] bool in_message() const { return stage_ != Stage::between; }
  // Of the last head.
  [[nodiscard]] bool keep_alive() const { return keep_alive_; }
  [[nodiscard]] const Fault& fault() const { return fault_; }

 private:
  enum class Stage : uint8_t { between, target, protocol, head, body, ended };

  static const llhttp_settings_t& callbacks();
  Event reject(unsigned status, std::string_view cause);
  void check_protocol(const char* end);
  Event finish_head();
  Event finish_request_head(Text host, size_t hosts);
  Event finish_response_head();
  Event finish_message();
  bool remove_connection_fields();

  llhttp_t llhttp_{};
  BodySink& sink_;
  Head head_;
  Text nominated_;  // What Connection lists, which holds for the trailers too.
  Fault fault_;
  size_t limit_;
  size_t overhead_ = 0;  // Bytes since the head or the last data.
  const char* counted_to_ = nullptr;
  const char* protocol_from_ = nullptr;
  size_t name_size_ = 0;
  Stage stage_ = Stage::between;
  bool other_protocol_ = false;
  bool keep_alive_ = false;
  bool expect_no_body_ = false;
  bool ends_at_eof_ = false;
};

}  // namespace rouse::proxy::http1
