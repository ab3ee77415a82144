#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>

#include "activator/simulation/fleet.h"

namespace rouse::activator::simulation {

// One peer's view of a workload in the cluster. It is in order but late, and it can be lost.
class Watch : NonCopyable {
 public:
  Watch(World& world, Thread& control, Fleet& fleet, Duration lag);
  ~Watch() { fleet_.watchers.erase(watcher_); }

  [[nodiscard]] Fleet& fleet() const { return fleet_; }
  [[nodiscard]] const Sighting& seen() const { return seen_; }
  [[nodiscard]] bool stale() const { return stale_; }
  [[nodiscard]] bool lags() const { return stale_ || seen_.version != fleet_.version(); }

  // Nothing comes for a while, and rouse may take some of that while to notice.
  void lose();
  void tell_listeners() const;

  std::list<std::function<void()>> listeners;
  unsigned sources = 0;  // The EndpointSources that read it.

 private:
  void observe();
  void deliver();

  World& world_;
  Thread& control_;
  Fleet& fleet_;
  Duration lag_;
  std::list<Fleet::Watcher>::iterator watcher_;
  std::deque<std::pair<Instant, Sighting>> coming_;  // With the time that each is due.
  Sighting seen_;
  bool stale_ = false;
  Timer delivery_{control_, [this] { deliver(); }};
  Timer event_;
  Timer resync_;
};

using Watches = std::map<std::string, Watch>;  // By the workload's name.

}  // namespace rouse::activator::simulation
