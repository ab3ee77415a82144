#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"
#include "proxy/http/local_response.h"
#include "proxy/http/reason.h"

namespace rouse::activator {
class Gate;
}

namespace rouse::proxy {

// What rouse says in place of a backend.
struct LocalReply {
  Reason reason;
  unsigned status = facts_of(reason).status;
  std::string_view detail;
  std::optional<std::string_view> body;  // In place of the reason's text.
  std::optional<Duration> retry_after;
  std::string location;
  activator::Gate* gate = nullptr;  // Of the service for which the router answers, if any.
};

// In the terms of the request: plain HTTP, or a gRPC status.
LocalResponse response_for(const LocalReply& answer, const Head& request);

}  // namespace rouse::proxy
