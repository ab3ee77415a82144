#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/gate/gate_set.h"
#include "activator/service/context.h"
#include "activator/service/remote_gates.h"
#include "base/memory/shared_value.h"

namespace rouse::activator {

// A service's gates as the control loop sees them. All that passes between the two is mail.
class Gates : NonCopyable {
 public:
  // Each comes on the control loop.
  struct Callbacks {
    std::function<void()> on_demand = [] {};
    std::function<void(const LoadStep&)> on_load = [](const LoadStep&) {};
    std::function<void(const std::string& endpoint)> on_trouble = [](const std::string&) {};
  };

  Gates(const Context& context, EndpointSnapshot first);
  ~Gates();

  void report_to(Callbacks callbacks);

  // It is kept here, since a dormant service too has requests to tell of: those that were refused.
  Journal& journal() { return journal_; }
  GateSet& set() { return set_; }
  SharedState& shared_state() { return set_.shared_state(); }
  [[nodiscard]] const SharedState& shared_state() const { return set_.shared_state(); }

  // Posts it to every gate, unless it is the same as the last. Its serial is set here.
  void publish(EndpointSnapshot snapshot);
  [[nodiscard]] const EndpointSnapshot& published() const { return set_.published(); }
  // A request that is held, or was at some time since the last snapshot.
  [[nodiscard]] const std::optional<Visit>& demand() const { return *demand_; }
  // Has the gates say afresh whether they hold any.
  void renew_demand() { post(published()); }

  // Adds the usage of all to `own`. Their latest samples come before that.
  void poll_usage(const Usage& own, std::function<void(const Usage&)> callback);
  [[nodiscard]] bool may_have_usage() const;
  // While the service has no routes, a poll also asks each worker that has no gate. One that has
  // yet to read its new router could still open one.
  void set_routed(bool routed) { routed_ = routed; }
  // Destroys each on its worker. Calls back after all else that they have posted.
  void close(std::function<void()> on_done);

  // After an upgrade, in the new process: those gates count as these do. Null once they have gone.
  void include(RemoteGates* remote);
  // What a gate says, here or there.
  void take_demand(uint64_t serial, const Visit& visit);
  void take_load(const LoadStep& step) const { callbacks_.on_load(step); }
  void take_trouble(const std::string& endpoint) const { callbacks_.on_trouble(endpoint); }
  // RemoteGates::slots_taken() may have changed.
  void update_slots();
  // When gates that have gone were last used.
  void note_departed(const Usage& usage);
  [[nodiscard]] const Usage& departed() const { return *departed_; }

  // In the old process: they now report to the new one, whose snapshots are posted as they come.
  // From then on report_to() and publish() do nothing.
  void redirect(Callbacks callbacks);
  void post(EndpointSnapshot snapshot);

 private:
  [[nodiscard]] Gate::Callbacks by_mail(Executor& bookkeeper);
  [[nodiscard]] std::vector<size_t> workers_to_poll() const;

  Executor& control_;
  Journal journal_;
  Callbacks callbacks_;
  SharedValue<std::optional<Visit>> demand_;
  RemoteGates* remote_ = nullptr;
  SharedValue<Usage> departed_;
  bool routed_ = true;
  bool redirected_ = false;
  GateSet set_;
};

}  // namespace rouse::activator
