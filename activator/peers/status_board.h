#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "activator/status/sight.h"
#include "base/event/clock.h"
#include "base/event/lifeline.h"
#include "base/time/backoff.h"
#include "kube/request.h"

namespace rouse::activator {

// Tells those who have rights only in their own namespace how its workloads stand, in one ConfigMap
// there. Nothing applies or mounts that object, so writing it starts no rollout and undoes nobody's
// change. Only the leader writes, and only what has changed.
class StatusBoard : NonCopyable {
 public:
  static constexpr const char* object_name = "rouse.status";
  static constexpr size_t most_workloads = 1000;  // In one namespace.
  static constexpr size_t longest_text = 500;
  static constexpr Duration namespace_pause = 5s;
  static constexpr Duration write_pause = 100ms;

  struct Io {
    std::function<void(const Look&, std::function<void(Sight)>)> look;
    // Letting go of the result cancels the call.
    std::function<std::shared_ptr<void>(kube::Request,
                                        std::function<void(std::optional<kube::Error>)>)>
        send;
  };

  // `manager` tells this installation's keys from those of another in the same ConfigMap.
  StatusBoard(Clock& clock, std::string manager, Io io);

  // One that begins to lead must note() every service again.
  void set_leading(bool leading);
  // The service may have changed, or gone. It only schedules work.
  void note(const config::Service& service, State state);

 private:
  struct Line {
    std::string key;
    std::string text;
    State state = State::asleep;
    Instant looked_at;
    Instant due = end_of_time;
  };

  struct Page {
    std::map<std::string, Line> lines;  // By service.
    size_t written = 0;                 // The hash of what was last sent, or 0.
    Instant rests_until;
    Backoff refusal_pauses{30s, 30min};
    bool queued = false;  // In `due_writes_`.

    // That of its ConfigMap.
    [[nodiscard]] std::map<std::string, std::string> data() const;
  };

  using Place = std::pair<std::string, std::string>;  // A namespace and a service.

  void look_by(Instant time, const Place& place, Line& line);
  void look();
  void take(const Place& place, const Status* status);
  void queue(const std::string& name, Page& page);
  void write();
  void on_written(const std::string& name, const std::optional<kube::Error>& error);
  void set_timers();

  Clock& clock_;
  std::string manager_;
  Io io_;
  bool leading_ = false;
  std::map<std::string, Page> pages_;  // By namespace.
  std::set<std::pair<Instant, Place>> due_looks_;
  std::set<std::pair<Instant, std::string>> due_writes_;
  // The namespaces with no news but that workloads are asleep. A new leader has thousands, and they
  // are written when no other is due.
  std::set<std::string> backlog_;
  bool looking_ = false;
  std::shared_ptr<void> writing_;
  Instant rests_until_;
  Backoff error_pauses_{write_pause, 30s};
  bool warned_ = false;
  Timer look_timer_;
  Timer write_timer_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
