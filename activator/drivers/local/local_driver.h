#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/drivers/endpoint_source.h"
#include "activator/drivers/local/handed_backends.h"
#include "activator/drivers/local/output_history.h"
#include "activator/drivers/scale_target.h"
#include "base/event/background.h"
#include "base/process/invocation.h"
#include "config/model/driver.h"

namespace rouse::activator {

// Both halves of a driver in one object, for a workload that belongs to a single service.
class LocalDriver : public EndpointSource,
                    public ScaleTarget,
                    public std::enable_shared_from_this<LocalDriver> {
 public:
  std::shared_ptr<ScaleTarget> open_target() final { return shared_from_this(); }
  OutputHistory* output() final { return &output_; }

  // How to run a command of the user's for a replica. Unset if that has ended.
  [[nodiscard]] virtual std::optional<Invocation> invocation_for(
      const std::string& /*replica*/, const config::Command& /*command*/) const {
    return std::nullopt;
  }

  // An upgrade may fail until let_go(), so neither of these two touches a backend. take_over()
  // comes before the loop has run. Each throws std::runtime_error.
  [[nodiscard]] virtual HandedBackends hand_over() { return {}; }
  virtual void take_over(const HandedBackends& /*handed*/) {}
  // The backends are the other process's now. A command that still runs goes on to delay the exit.
  virtual void let_go() {}

 protected:
  void publish(ObservedScale scale, std::vector<Endpoint> endpoints) {
    EndpointSource::publish({.synced = scale.synced, .endpoints = std::move(endpoints)});
    ScaleTarget::publish(std::move(scale));
  }

  // For preflight(). `find_cause` runs off the loop, so it must own what it uses.
  void run_preflight(Loop& loop, std::function<std::optional<std::string>()> find_cause,
                     const std::function<void(std::optional<Failure>)>& callback) {
    preflight_.emplace(loop, std::move(find_cause), [callback](std::optional<std::string> cause) {
      callback(cause ? std::optional(Failure{.cause = std::move(*cause)}) : std::nullopt);
    });
  }

 private:
  OutputHistory output_;
  std::optional<Background<std::optional<std::string>>> preflight_;
};

}  // namespace rouse::activator
