#pragma once

#include <deque>
#include <map>
#include <string>

#include "kube/client.h"

namespace rouse::kube {

// Names the object that an Event is about. `kubectl describe` finds it by the uid.
struct Reference {
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string uid;

  bool operator==(const Reference&) const = default;
};

struct Event {
  bool warning = false;
  std::string reason;  // One word in PascalCase.
  std::string message;
};

// Writes Events, one at a time so that a flood of them cannot get in the way of a wake. One that
// cannot be written is dropped.
class EventRecorder : NonCopyable {
 public:
  static constexpr size_t longest_message = 1000;
  static constexpr size_t longest_queue = 1000;
  // An object gets this many at once, and then one for each pause.
  static constexpr int burst = 20;
  static constexpr Duration pause = 15s;

  explicit EventRecorder(Client& client) : client_(client) {}

  void record(const Reference& object, const Event& event);

 private:
  bool may_record(const std::string& uid);
  void send_next();

  Client& client_;
  std::deque<Request> queue_;
  Client::Call call_;
  std::map<std::string, Instant> rested_at_;  // By uid: when it has its whole burst again.
  size_t sweep_at_ = 0;
  bool warned_ = false;
};

}  // namespace rouse::kube
