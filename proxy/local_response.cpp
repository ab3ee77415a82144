#include "proxy/local_response.h"

namespace rouse::proxy {
namespace {

std::string_view reason_phrase(unsigned status) {
  switch (status) {
    case 200:
      return "OK";
    case 400:
      return "Bad Request";
    case 401:
      return "Unauthorized";
    case 403:
      return "Forbidden";
    case 404:
      return "Not Found";
    case 405:
      return "Method Not Allowed";
    case 408:
      return "Request Timeout";
    case 414:
      return "URI Too Long";
    case 431:
      return "Request Header Fields Too Large";
    case 502:
      return "Bad Gateway";
    case 503:
      return "Service Unavailable";
    case 504:
      return "Gateway Timeout";
    default:
      return "";
  }
}

}  // namespace

size_t respond(Stream& stream, const Head& request, LocalResponse response) {
  Head head{.status = response.status,
            .reason = Text(reason_phrase(response.status)),
            .fields = std::move(response.fields),
            .length = response.body.size(),
            .has_body = request.method != "HEAD" && !response.body.empty()};
  head.fields.add("Server", "rouse");
  head.fields.add("Content-Type", response.content_type);
  head.fields.add("Cache-Control", "no-store");
  head.fields.add("X-Content-Type-Options", "nosniff");
  ensure_date(head);
  stream.send_head(head);
  if (head.has_body) {
    stream.send_data(response.body);
  }
  stream.send_end({});
  return head.has_body ? response.body.size() : 0;
}

}  // namespace rouse::proxy
