#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "activator/status/history.h"
#include "activator/status/status.h"

namespace rouse::activator {

struct RefusedReload {
  Instant time;
  std::vector<std::string> errors;
};

// One rouse, as people are shown it.
struct PeerStatus {
  std::string name;  // Of its host, or its address if it could not be heard.
  bool leading = false;
  std::string started;  // RFC 3339. It is compared as text, and so is not converted between clocks.
  std::optional<RefusedReload> refused_reload;
  std::string error;  // Why it could not be heard.
};

// What someone wants to see.
struct Look {
  std::vector<std::string> services;
  std::vector<std::string> environments;
  Audience audience = Audience::person;
  bool with_history = false;  // Of the first service.
};

// The answer of one peer, or of all together. It leaves out the names that are not known.
struct Sight {
  std::vector<PeerStatus> peers;  // The first is the one that answers.
  std::map<std::string, Status> services;
  std::map<std::string, Status> environments;
  History history;
};

}  // namespace rouse::activator
