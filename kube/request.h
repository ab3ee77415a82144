#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "base/time/time.h"
#include "kube/resource.h"

namespace rouse::kube {

// One call to the API, in the terms that RBAC uses. Whatever is empty is left out of the path.
struct Request {
  enum class Verb : uint8_t { get, list, watch, patch, create, erase, apply };

  Verb verb = Verb::get;  // To RBAC, a server-side apply is a patch.
  Resource resource;
  std::string namespace_name;
  std::string name;
  std::string subresource;
  std::vector<std::pair<std::string, std::string>> query;
  // JSON: a merge patch, the object to create or to apply, or the options of a deletion.
  std::string body;
  Duration timeout = 10s;

  std::string path;         // What follows the subresource, as it is: "/metrics/resource".
  bool plain_text = false;  // The answer is not JSON.
  // The API server passes it on to another server, whose silence says nothing of the connection.
  bool relayed = false;
  // Where the node's own kubelet is, to be asked for the subresource in place of the API server.
  std::optional<SocketAddress> kubelet;

  // The path and query, escaped.
  [[nodiscard]] std::string target() const;
  // "patch deployments/scale in API group "apps" in namespace "shop"".
  [[nodiscard]] std::string text() const;
};

struct Error {
  int status = 0;           // 0 if no answer came.
  std::string message;      // A clause for people.
  bool unsent = false;      // There were no credentials to send the request with.
  bool unreadable = false;  // It was a success, but its body was too large, cut short or not JSON.
  std::optional<Duration> retry_after;

  // The server understood, and asking again is of no use until someone changes something.
  [[nodiscard]] bool refusal() const {
    return status / 100 == 4 && status != 408 && status != 409 && status != 410 && status != 429;
  }
  // Such a namespace takes no new object, and needs none.
  [[nodiscard]] bool namespace_is_terminating() const {
    return message.find("being terminated") != std::string::npos;
  }
  [[nodiscard]] Duration pause_asked_for() const {
    return std::min<Duration>(retry_after.value_or(0s), 30s);
  }
  bool operator==(const Error&) const = default;
};

// A merge patch that sets annotations, and removes those whose value is empty. With a `uid`, it is
// refused by any other object of the same name.
std::string annotation_patch(const std::string& uid,
                             const std::map<std::string, std::string>& annotations);

// The error for an answer of `status` with the server's own `message`.
Error explain(const Request& request, int status, const std::string& message);

}  // namespace rouse::kube
