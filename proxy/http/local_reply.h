#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"
#include "proxy/http/cut.h"
#include "proxy/http/local_response.h"
#include "proxy/http/reason.h"

namespace rouse::proxy {

// What rouse says in place of a backend.
struct LocalReply {
  Reason reason;
  unsigned status = facts_of(reason).status;
  std::string_view detail;
  std::optional<std::string> body;  // In place of the reason's text.
  std::optional<Duration> retry_after;
  std::string location;
  // More of them, also for gRPC. A Content-Type or Cache-Control here replaces the usual one.
  Fields fields;
  std::optional<LocalResponse> page;  // In place of all that.
  std::optional<Cut> cut;             // The setting that it is due to.
};

inline LocalReply plain_http_refusal() {
  return {.reason = Reason::bad_request,
          .detail = "plain HTTP was sent to a TLS port, so use https://"};
}

// The reason and the detail, as a sentence.
std::string text_of(const LocalReply& reply);

// In the terms of the request: plain HTTP, or a gRPC status.
LocalResponse response_for(LocalReply reply, const Head& request);

}  // namespace rouse::proxy
