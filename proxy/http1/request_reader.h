#pragma once

#include <llhttp.h>

#include <cstdint>
#include <string_view>

#include "base/non_copyable.h"
#include "proxy/http1/parse_state.h"
#include "proxy/http1/request_line.h"

namespace rouse::proxy::http1 {

// The syntax of requests. llhttp reads all that follows the request line, with every lenient flag
// off: a request that a proxy in front could read in another way can smuggle a second one.
class RequestReader : NonCopyable {
 public:
  explicit RequestReader(ParseState& state) : state_(state) {}

  ParseEvent read(std::string_view& input);
  void next_message();

  [[nodiscard]] bool in_message() const { return line_.begun(); }
  [[nodiscard]] uint64_t plain_body_left() const;
  // Returns how much is left.
  uint64_t skip_body(size_t bytes);

  // Both are of the head that has just been read.
  [[nodiscard]] bool chunked() const { return (llhttp_.flags & F_CHUNKED) != 0; }
  [[nodiscard]] bool keep_alive() const { return llhttp_should_keep_alive(&llhttp_) != 0; }

 private:
  enum class Stage : uint8_t { head, body, ended };

  static const llhttp_settings_t& callbacks();
  static const llhttp_t& past_request_line(Version version);
  ParseEvent read_line(std::string_view& input);
  ParseEvent read_fields_and_body(std::string_view& input);

  ParseState& state_;
  llhttp_t llhttp_{};
  const char* counted_to_ = nullptr;
  size_t name_size_ = 0;
  RequestLine line_;
  Stage stage_ = Stage::head;
};

}  // namespace rouse::proxy::http1
