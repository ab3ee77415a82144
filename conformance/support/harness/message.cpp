#include "conformance/support/harness/message.h"

#include <array>
#include <charconv>
#include <ostream>
#include <random>

#include "base/text/text.h"

namespace rouse::conformance {
namespace {

std::string field_lines(const Fields& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text.append(name).append(": ").append(value).append("\r\n");
  }
  return text;
}

// All that follows the first line.
std::string framed(Fields headers, const std::string& body, const Fields& trailers,
                   bool needs_length) {
  if (!trailers.empty() && !headers.has("Transfer-Encoding")) {
    headers.push_back({"Transfer-Encoding", "chunked"});
  }
  if (headers.has("Transfer-Encoding")) {
    return field_lines(headers) + "\r\n" + (body.empty() ? "" : chunk(body)) + "0\r\n" +
           field_lines(trailers) + "\r\n";
  }
  if (needs_length && !headers.has("Content-Length")) {
    headers.push_back({"Content-Length", std::to_string(body.size())});
  }
  return field_lines(headers) + "\r\n" + body;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Field& field) {
  return out << field.name << ": " << field.value;
}

std::vector<std::string> Fields::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const Field& field : *this) {
    if (equal_ignoring_case(field.name, name)) {
      values.push_back(field.value);
    }
  }
  return values;
}

std::optional<std::string> Fields::get(std::string_view name) const {
  std::optional<std::string> joined;
  for (const std::string& value : all(name)) {
    joined = joined ? *joined + ", " + value : value;
  }
  return joined;
}

std::string to_http1(const Request& request) {
  Fields headers = request.headers;
  if (!headers.has("Host")) {
    headers.insert(headers.begin(), {"Host", "localhost"});
  }
  return request.method + " " + request.target + " HTTP/1.1\r\n" +
         framed(headers, request.body, request.trailers, !request.body.empty());
}

std::string to_http1(const Response& response) {
  const bool has_body = response.status >= 200 && response.status != 204 && response.status != 304;
  return "HTTP/1.1 " + std::to_string(response.status) +
         (response.status == 200 ? " OK\r\n" : " Status\r\n") +
         framed(response.headers, response.body, response.trailers, has_body);
}

std::string chunk(std::string_view data) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), data.size(), 16).ptr;
  return std::string(digits.begin(), end).append("\r\n").append(data).append("\r\n");
}

std::string pattern(size_t size, size_t offset) {
  // A prime length, so that no buffer's size is a multiple of it.
  static const std::string period = [] {
    std::string letters(65521, ' ');
    std::minstd_rand random(letters.size());
    for (char& letter : letters) {
      letter = static_cast<char>('a' + random() % 26);
    }
    return letters;
  }();
  std::string text;
  text.reserve(size);
  while (text.size() < size) {
    text.append(period, (offset + text.size()) % period.size(), size - text.size());
  }
  return text;
}

Digest Digest::of(std::string_view data) {
  Digest digest;
  digest.add(data);
  return digest;
}

void Digest::add(std::string_view data) {
  size += data.size();
  for (const char byte : data) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
}

std::ostream& operator<<(std::ostream& out, const Digest& digest) {
  return out << digest.size << " bytes with hash " << digest.hash;
}

}  // namespace rouse::conformance
