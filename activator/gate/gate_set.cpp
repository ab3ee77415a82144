#include "activator/gate/gate_set.h"

#include <utility>

#include "config/model/service.h"

namespace rouse::activator {

GateSet::GateSet(const Host& host, EndpointSnapshot first,
                 std::function<Gate::Callbacks()> make_callbacks)
    : name_(first.settings->name),
      workers_(host.workers),
      make_callbacks_(std::move(make_callbacks)),
      shared_state_{
          .held_bytes = Quota::Party(host.held_bytes),
          .held_connections = Quota::Party(host.held_connections),
          .backend_connections = std::make_shared<Quota::Party>(host.backend_connections)},
      published_(std::make_shared<const EndpointSnapshot>(std::move(first))) {
  shared_state_.held_requests.set_limit(published_->settings->hold.requests);
}

Gate& GateSet::open(size_t worker) {
  const std::scoped_lock lock(mutex_);
  if (!used_) {
    gates_.resize(workers_.size());
    used_ = true;
  }
  std::unique_ptr<Gate>& gate = gates_[worker];
  gate = std::make_unique<Gate>(*workers_[worker], published_, shared_state_, make_callbacks_());
  gate->apply(published_);
  return *gate;
}

void GateSet::close(size_t worker) {
  std::unique_ptr<Gate> gate;  // It calls its requests as it goes, which is done without the lock.
  if (const std::scoped_lock lock(mutex_); used_) {
    gate = std::move(gates_[worker]);
  }
}

void GateSet::publish(EndpointSnapshot snapshot) {
  shared_state_.held_requests.set_limit(snapshot.settings->hold.requests);
  const auto latest = std::make_shared<const EndpointSnapshot>(std::move(snapshot));
  const std::scoped_lock lock(mutex_);
  published_ = latest;
  for (const auto& gate : gates_) {
    if (gate) {
      gate->worker().post([&open_gate = *gate, latest] { open_gate.apply(latest); });
    }
  }
}

std::vector<size_t> GateSet::workers_with_gates() const {
  std::vector<size_t> found;
  const std::scoped_lock lock(mutex_);
  for (size_t worker = 0; worker < gates_.size(); ++worker) {
    if (gates_[worker]) {
      found.push_back(worker);
    }
  }
  return found;
}

}  // namespace rouse::activator
