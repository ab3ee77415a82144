#include "proxy/http1/request_line.h"

#include "proxy/http1/syntax.h"

namespace rouse::proxy::http1 {
namespace {

void skip_spaces(std::string_view& input) {
  take_while(input, [](char c) { return c == ' '; });
}

}  // namespace

std::string_view RequestLine::read(std::string_view& input, Head& head) {
  if (part_ == Part::empty_lines) {
    take_while(input, [](char c) { return c == '\r' || c == '\n'; });
    part_ = input.empty() ? Part::empty_lines : Part::method;
  }
  if (part_ == Part::method && !read_method(input, head)) {
    return "the method is not a token";
  }
  if (part_ == Part::target && !read_target(input, head)) {
    return "the target has a control byte, or no HTTP version follows it";
  }
  if (part_ == Part::version && !read_version(input, head)) {
    return "the request line does not end with HTTP/1.0 or HTTP/1.1, and CRLF";
  }
  return {};
}

bool RequestLine::read_method(std::string_view& input, Head& head) {
  head.method.append(take_while(input, [](char c) { return is_tchar(c); }));
  if (input.empty()) {
    return true;
  }
  part_ = Part::target;
  return input.front() == ' ' && !head.method.empty();
}

bool RequestLine::read_target(std::string_view& input, Head& head) {
  if (head.target.empty()) {
    skip_spaces(input);
  }
  head.target.append(
      take_while(input, [](char c) { return static_cast<uint8_t>(c) > ' ' && c != 0x7f; }));
  if (input.empty()) {
    return true;
  }
  part_ = Part::version;
  return input.front() == ' ';
}

bool RequestLine::read_version(std::string_view& input, Head& head) {
  constexpr std::string_view usual = "HTTP/1.1\r\n";
  constexpr size_t minor_digit = 7;
  if (version_bytes_ == 0) {
    skip_spaces(input);
  }
  const std::string_view piece = input.substr(0, usual.size() - version_bytes_);
  size_t at = piece == usual ? usual.size() : version_bytes_;
  for (const char c : piece.substr(at - version_bytes_)) {
    if (at == minor_digit && c == '0') {
      head.version = Version::http10;
    } else if (c != usual[at]) {
      return false;
    }
    ++at;
  }
  input.remove_prefix(piece.size());
  version_bytes_ = static_cast<uint8_t>(at);
  part_ = at == usual.size() ? Part::complete : Part::version;
  return true;
}

}  // namespace rouse::proxy::http1
