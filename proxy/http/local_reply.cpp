#include "proxy/http/local_reply.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "proxy/http/grpc.h"

namespace rouse::proxy {

std::string text_of(const LocalReply& reply) {
  return fmt::format("{}{}{}.", facts_of(reply.reason).text, reply.detail.empty() ? "" : ": ",
                     reply.detail);
}

LocalResponse response_for(LocalReply reply, const Head& request) {
  if (reply.page) {
    return *std::move(reply.page);
  }
  const ReasonFacts& facts = facts_of(reply.reason);
  const std::string text = text_of(reply);
  LocalResponse response{.fields = std::move(reply.fields)};
  response.fields.add("Rouse-Reason", facts.name);
  if (reply.retry_after) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(*reply.retry_after);
    response.fields.add("Retry-After", Digits(static_cast<uint64_t>(seconds.count())).view());
  }
  if (!reply.location.empty()) {
    response.fields.add("Location", reply.location);
  }
  if (is_grpc(request)) {
    // gRPC's "trailers only" form, in which the HTTP status is 200 whatever went wrong.
    response.fields.remove("content-type");
    response.content_type = request.fields.find("content-type").value_or("");
    response.fields.add("grpc-status", Digits(static_cast<uint64_t>(facts.grpc_status)).view());
    response.fields.add("grpc-message", text);
  } else {
    response.status = reply.status;
    if (status_allows_body(reply.status)) {
      response.body = reply.body ? *std::move(reply.body) : text + '\n';
    }
  }
  return response;
}

}  // namespace rouse::proxy
