#pragma once

#include <llhttp.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>

#include "base/non_copyable.h"
#include "proxy/http/head.h"
#include "proxy/http1/request_reader.h"
#include "proxy/http1/response_reader.h"

namespace rouse::proxy::http1 {

// Turns HTTP/1.x bytes into heads, data and ends. Its reader knows the syntax, and it adds the
// rules on Host, targets, codings and the fields that concern only one connection.
class Parser : NonCopyable {
 public:
  using Event = ParseEvent;
  using BodySink = http1::BodySink;
  using Fault = ParseFault;

  // `limit` bounds a head, trailers, and the framing between two pieces of data.
  Parser(llhttp_type type, size_t limit, BodySink& sink);

  // Consumes `input` up to the next event. Call it again even if no input is left: a head may be
  // the whole message. After a fault it consumes nothing more.
  Event parse(std::string_view& input);
  // How much is to come of a body without framing, and that some of it went past the parser.
  [[nodiscard]] uint64_t plain_body_left() const;
  Event skip_body(size_t bytes);
  // Whether the end of the input is the proper end of the message.
  [[nodiscard]] bool ends_at_eof() const;

  Head take_head() { return take(state_.head); }
  Fields take_trailers() { return take(state_.head.fields); }

  // Responses to HEAD have no body, whatever they declare.
  void expect_no_body(bool none) { expect_no_body_ = none; }

  [[nodiscard]] bool in_message() const;
  // Of the last head. A sloppy chunk or trailer makes it false later, so ask again at the end.
  [[nodiscard]] bool keep_alive() const;
  // The memory that an unfinished head, or unfinished trailers, hold.
  [[nodiscard]] size_t buffered_bytes() const;
  [[nodiscard]] const Fault& fault() const { return state_.fault; }

 private:
  using Reader = std::variant<RequestReader, ResponseReader>;

  struct ConnectionFields {
    size_t hosts = 0;
    size_t codings = 0;
    bool chunked = false;  // Whether the last coding is.
    bool keep_alive = false;
    bool close = false;
  };

  // As std::exchange(), without its second move and its temporary.
  template <typename T>
  static T take(T& source) {
    T taken = std::move(source);
    std::destroy_at(&source);  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    new (&source) T;
    return taken;
  }

  [[nodiscard]] bool is_nominated(std::string_view token) const {
    return !nominated_.empty() && lists_token(nominated_, token);
  }
  ConnectionFields read_connection_fields();
  bool remove_connection_fields();
  Event finish_head();
  Event finish_request_head(const RequestReader& reader, const ConnectionFields& found);
  Event finish_response_head(ResponseReader& reader, const ConnectionFields& found);
  Event finish_message();

  ParseState state_;
  Reader reader_;
  Text nominated_;  // What Connection lists, which holds for the trailers too.
  bool keep_alive_ = false;
  bool expect_no_body_ = false;
};

}  // namespace rouse::proxy::http1
