#include "proxy/local_response.h"

namespace rouse::proxy {

size_t respond(Stream& stream, const Head& request, LocalResponse response) {
  Head head{.status = response.status,
            .reason = Text(reason_phrase(response.status)),
            .fields = std::move(response.fields),
            .length = response.body.empty() ? std::nullopt : std::optional(response.body.size()),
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
