#include "proxy/http1/writer.h"

#include <array>
#include <charconv>

namespace rouse::proxy::http1 {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view crlf = "\r\n";

class Digits {
 public:
  explicit Digits(uint64_t number, int base = 10)
      : size_(static_cast<size_t>(std::to_chars(text_.begin(), text_.end(), number, base).ptr -
                                  text_.begin())) {}
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 20> text_{};
  size_t size_;
};

}  // namespace

void Writer::write_request(const Head& head, std::string_view fallback_host) {
  Buffer& out = socket_.output();
  out.append(head.method, " "sv, head.target, " HTTP/1.1\r\nHost: "sv,
             head.authority.empty() ? fallback_host : head.authority, crlf);
  if (head.fields.find(FieldKind::te)) {
    out.append("Connection: TE\r\n"sv);
  }
  finish_head(head, true);
}

void Writer::write_response(const Head& head, Version client, bool keep_alive) {
  Buffer& out = socket_.output();
  out.append("HTTP/1.1 "sv, Digits(head.status).view(), " "sv, head.reason, crlf);
  if (head.status >= 200 && !keep_alive) {
    out.append("Connection: close\r\n"sv);
  } else if (client == Version::http10) {
    out.append("Connection: keep-alive\r\n"sv);
  }
  finish_head(head, client != Version::http10);
}

void Writer::finish_head(const Head& head, bool may_chunk) {
  Buffer& out = socket_.output();
  write_fields(head.fields);
  chunked_ = head.has_body && !head.length && may_chunk;
  if (head.length) {
    out.append("Content-Length: "sv, Digits(*head.length).view(), crlf);
  } else if (chunked_) {
    out.append("Transfer-Encoding: chunked\r\n"sv);
  }
  if (!head.upgrade.empty()) {
    out.append("Connection: Upgrade\r\nUpgrade: "sv, head.upgrade, crlf);
  }
  out.append(crlf);
  socket_.flush_soon();
}

void Writer::write_data(std::string_view data) {
  if (!chunked_) {
    socket_.write(data);
  } else if (!data.empty()) {
    socket_.output().append(Digits(data.size(), 16).view(), crlf);
    socket_.write(data);
    socket_.output().append(crlf);
  }
}

void Writer::write_end(const Fields& trailers) {
  if (chunked_) {
    socket_.output().append("0\r\n"sv);
    write_fields(trailers);
    socket_.write(crlf);
  }
}

void Writer::write_fields(const Fields& fields) {
  for (const Field field : fields.all()) {
    socket_.output().append(field.name, ": "sv, field.value, crlf);
  }
}

}  // namespace rouse::proxy::http1
