#include "proxy/http/local_reply.h"

#include <fmt/core.h>

#include "proxy/http/grpc.h"

namespace rouse::proxy {

LocalResponse response_for(const LocalReply& answer, const Head& request) {
  const ReasonFacts facts = facts_of(answer.reason);
  const std::string text =
      fmt::format("{}{}{}.", facts.text, answer.detail.empty() ? "" : ": ", answer.detail);
  LocalResponse response;
  response.fields.add("Rouse-Reason", facts.name);
  if (answer.retry_after) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(*answer.retry_after);
    response.fields.add("Retry-After", Digits(static_cast<uint64_t>(seconds.count())).view());
  }
  if (!answer.location.empty()) {
    response.fields.add("Location", answer.location);
  }
  if (is_grpc(request)) {
    // gRPC's "trailers only" form, in which the HTTP status is 200 whatever went wrong.
    response.content_type = request.fields.find("content-type").value_or("");
    response.fields.add("grpc-status", Digits(static_cast<uint64_t>(facts.grpc_status)).view());
    response.fields.add("grpc-message", text);
  } else {
    response.status = answer.status;
    if (status_allows_body(answer.status)) {
      response.body = answer.body ? std::string(*answer.body) : text + '\n';
    }
  }
  return response;
}

}  // namespace rouse::proxy
