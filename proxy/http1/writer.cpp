#include "proxy/http1/writer.h"

namespace rouse::proxy::http1 {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view crlf = "\r\n";

}  // namespace

void Writer::write_request(const Head& head, std::string_view fallback_host, bool keep_alive) {
  Buffer& out = channel_.output();
  out.reserve(head.bytes());
  out.append(head.method, " "sv, head.target, " HTTP/1.1\r\nHost: "sv,
             head.authority.empty() ? fallback_host : head.authority, crlf);
  if (head.fields.find(FieldKind::te)) {
    out.append("Connection: TE\r\n"sv);
  }
  if (!keep_alive) {
    out.append("Connection: close\r\n"sv);
  }
  finish_head(head, true);
}

void Writer::write_response(const Head& head, Version client, bool keep_alive, bool answers_head) {
  Buffer& out = channel_.output();
  out.reserve(head.bytes());
  out.append("HTTP/1.1 "sv, Digits(head.status).view(), " "sv, head.reason, crlf);
  if (head.status >= 200 && !keep_alive) {
    out.append("Connection: close\r\n"sv);
  } else if (client == Version::http10) {
    out.append("Connection: keep-alive\r\n"sv);
  }
  if (!head.has_body && !head.length && !answers_head && status_allows_body(head.status)) {
    out.append("Content-Length: 0\r\n"sv);
  }
  finish_head(head, client != Version::http10);
}

void Writer::finish_head(const Head& head, bool may_chunk) {
  Buffer& out = channel_.output();
  write_fields(head.fields);
  // HTTP/2 can have both a length and trailers. Here one of them must go.
  const bool announces_trailers = head.version == Version::http2 && head.fields.find("trailer");
  chunked_ = head.has_body && may_chunk && (!head.length || announces_trailers);
  if (chunked_) {
    out.append("Transfer-Encoding: chunked\r\n"sv);
  } else if (head.length) {
    out.append("Content-Length: "sv, Digits(*head.length).view(), crlf);
  }
  if (!head.upgrade.empty()) {
    out.append("Connection: Upgrade\r\nUpgrade: "sv, head.upgrade, crlf);
  }
  out.append(crlf);
  channel_.flush_soon();
}

void Writer::write_data(std::string_view data) {
  if (!chunked_) {
    channel_.write(data);
  } else if (!data.empty()) {
    channel_.output().append(Digits(data.size(), 16).view(), crlf);
    channel_.write(data);
    channel_.write(crlf);
  }
}

void Writer::write_end(const Fields& trailers) {
  if (chunked_) {
    channel_.output().append("0\r\n"sv);
    write_fields(trailers);
    channel_.write(crlf);
  }
}

void Writer::write_fields(const Fields& fields) {
  Buffer& out = channel_.output();
  for (const Field field : fields.all()) {
    out.append(field.name, ": "sv, field.value, crlf);
  }
}

}  // namespace rouse::proxy::http1
