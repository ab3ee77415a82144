#pragma once

#include <functional>
#include <memory>
#include <string>

#include "activator/gate/caller_check.h"
#include "base/non_copyable.h"

namespace rouse::config {
struct Cluster;
struct RouteSet;
}  // namespace rouse::config

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

// Watches what it takes to tell who may call the private ports, and reports what keeps callers out.
// It lives on the control loop, for as long as there is such a port.
class Callers : NonCopyable {
 public:
  struct Callbacks {
    std::function<bool()> leading;
    // What `rouse why` should say of that service's callers. It may be empty, and may come again.
    std::function<void(const std::string& service, const std::string& text)> on_note;
  };

  // `settings` must have `advertise`.
  static std::unique_ptr<Callers> open(kube::Cluster& cluster, const config::Cluster& settings,
                                       Callbacks callbacks);
  virtual ~Callers() = default;

  // Before the workers get these routes.
  virtual void configure(const config::RouteSet& routes) = 0;
  // For the workers, which may keep it for longer.
  [[nodiscard]] virtual std::shared_ptr<CallerCheck> check() const = 0;
  [[nodiscard]] virtual bool synced() const = 0;
};

}  // namespace rouse::activator
