#include "proxy/testing/strict_http1.h"

#include <utility>

namespace rouse::proxy::test {
namespace {

// Each step tells whether reading can go on.
class Http1Reader {
 public:
  explicit Http1Reader(std::string_view bytes) : rest_(bytes) {}

  bool read_request() {
    std::string_view line;
    if (!take_line(line)) {
      return false;
    }
    Message request;
    request.method = take_until(line, ' ');
    request.target = take_until(line, ' ');
    if (!expect(is_token(request.method) && is_target(request.target) && line == "HTTP/1.1",
                "a request line") ||
        !take_fields(request) || !expect(request.fields.count("host") == 1, "one Host")) {
      return false;
    }
    Message& added = reading.messages.emplace_back(std::move(request));
    if (added.fields.contains("upgrade")) {
      return take_rest(added);
    }
    added.complete = !is_framed(added) || take_body(added);
    return added.complete;
  }

  bool read_response(const std::function<bool(const Message&)>& answers_head) {
    std::string_view line;
    if (!take_line(line) ||
        !expect(line.starts_with("HTTP/1.1 ") && line.find(' ', 9) == 12, "a status line")) {
      return false;
    }
    Message response{.status = parse_number<unsigned>(line.substr(9, 3)).value_or(0)};
    if (!expect(response.status >= 100, "a status") || !take_fields(response)) {
      return false;
    }
    if (response.status < 200 && response.status != 101) {
      return true;
    }
    Message& added = reading.messages.emplace_back(std::move(response));
    const bool bodiless = added.status == 204 || added.status == 304 || answers_head(added);
    if (added.status == 101 || (!bodiless && !is_framed(added))) {
      return take_rest(added);
    }
    added.complete = bodiless || take_body(added);
    return added.complete;
  }

  Reading reading;

 private:
  static bool is_framed(const Message& message) {
    return message.fields.contains("content-length") ||
           message.fields.contains("transfer-encoding");
  }

  bool expect(bool found, std::string_view what) {
    reading.fault = found ? reading.fault : what;
    return found;
  }

  bool take_line(std::string_view& line) {
    const size_t end = rest_.find('\n');
    if (end == std::string_view::npos || !expect(end > 0 && rest_.find('\r') == end - 1, "CRLF")) {
      return false;
    }
    line = take_until(rest_, '\n').substr(0, end - 1);
    return true;
  }

  bool take_fields(Message& message) {
    for (std::string_view line; take_line(line);) {
      if (line.empty()) {
        const auto& fields = message.fields;
        return expect(fields.count("content-length") + fields.count("transfer-encoding") <= 1,
                      "one framing");
      }
      const bool has_colon = line.find(':') != std::string_view::npos;
      const std::string_view name = take_until(line, ':');
      if (!expect(has_colon && is_field(name, trim(line)), "a field")) {
        return false;
      }
      message.fields.emplace(to_lower(name), trim(line));
    }
    return false;
  }

  bool take_rest(Message& message) {
    message.body = std::exchange(rest_, {});
    return false;
  }

  bool take_data(Message& message, uint64_t size) {
    const std::string_view data = rest_.substr(0, size);
    message.body += data;
    rest_.remove_prefix(data.size());
    return data.size() == size;
  }

  bool take_body(Message& message) {
    if (message.fields.contains("content-length")) {
      const auto length = parse_number<uint64_t>(message.field("content-length"));
      return expect(length.has_value(), "a length") && take_data(message, *length);
    }
    if (!expect(message.field("transfer-encoding") == "chunked", "the chunked coding")) {
      return false;
    }
    for (std::string_view line; take_line(line);) {
      const auto size = parse_number<uint64_t>(line, 16);
      if (size == 0U) {
        Message trailers;
        return take_fields(trailers) && expect(!is_framed(trailers), "trailers without framing");
      }
      if (!expect(size.has_value(), "a chunk's size") || !take_data(message, *size) ||
          !take_line(line) || !expect(line.empty(), "a chunk's end")) {
        return false;
      }
    }
    return false;
  }

  std::string_view rest_;
};

}  // namespace

Reading read_http1_requests(std::string_view bytes) {
  Http1Reader reader(bytes);
  while (reader.read_request()) {
  }
  return std::move(reader.reading);
}

Reading read_http1_responses(std::string_view bytes,
                             const std::function<bool(const Message&)>& answers_head) {
  Http1Reader reader(bytes);
  while (reader.read_response(answers_head)) {
  }
  return std::move(reader.reading);
}

}  // namespace rouse::proxy::test
