#include "activator/service/gates.h"

#include <utility>

#include "activator/members/gather.h"
#include "config/model/service.h"

namespace rouse::activator {

Gates::Gates(const Context& context, EndpointSnapshot first, Callbacks callbacks)
    : control_(context.control),
      callbacks_(std::move(callbacks)),
      shared_state_{
          .held_bytes = Quota::Party(context.held_bytes),
          .held_connections = Quota::Party(context.held_connections),
          .backend_connections = std::make_shared<Quota::Party>(context.backend_connections)},
      published_(std::make_shared<const EndpointSnapshot>(std::move(first))) {
  shared_state_.held_requests.set_limit(published_->settings->hold.requests);
  const Gate::Callbacks by_mail{
      .on_demand =
          [this](uint64_t serial, const Visit& visit) {
            control_.post([this, serial, visit] { take_demand(serial, visit); });
          },
      .on_load = [this](const LoadStep& step) { control_.post([this, step] { take_load(step); }); },
      .on_trouble =
          [this](const std::string& endpoint) {
            control_.post([this, endpoint] { take_trouble(endpoint); });
          }};
  for (Executor* worker : context.workers) {
    gates_.push_back(std::make_unique<Gate>(*worker, published_, shared_state_, by_mail));
  }
}

Gates::~Gates() {
  if (remote_ != nullptr) {
    remote_->forget(published_->settings->name);
  }
}

void Gates::include(RemoteGates* remote) {
  remote_ = remote;
  remote != nullptr ? renew_demand() : update_slots();
}

// A gate that still holds requests under a newer snapshot will say so again.
void Gates::take_demand(uint64_t serial, const Visit& visit) {
  if (serial == published_->serial && !demand_) {
    demand_ = visit;
    callbacks_.on_demand();
  }
}

void Gates::note_departed(const Usage& usage) {
  departed_.add({.last_end = usage.last_end,
                 .last_end_unlisted = usage.last_end,
                 .last_visit = usage.last_visit});
}

void Gates::redirect(Callbacks callbacks) {
  callbacks_ = std::move(callbacks);
  remote_ = nullptr;
  departed_ = {};
}

void Gates::publish(EndpointSnapshot snapshot) {
  snapshot.serial = published_->serial;
  if (snapshot != *published_) {
    post(std::move(snapshot));
  }
}

void Gates::post(EndpointSnapshot snapshot) {
  ++snapshot.serial;
  published_ = std::make_shared<const EndpointSnapshot>(std::move(snapshot));
  demand_.reset();
  shared_state_.held_requests.set_limit(published_->settings->hold.requests);
  for (const auto& gate : gates_) {
    gate->worker().post([&gate = *gate, published = published_] { gate.apply(published); });
  }
  if (remote_ != nullptr) {
    remote_->publish(*published_);
  }
  update_slots();
}

void Gates::update_slots() {
  shared_state_.slots.update(
      published_->backends, published_->settings->scale.limit, control_.now(),
      remote_ != nullptr ? remote_->slots_taken(*published_) : std::vector<size_t>());
}

void Gates::poll_usage(const Usage& own, std::function<void(const Usage&)> callback) {
  const auto take = gather(gates_.size() + 3, std::move(callback));
  take(own);
  take(departed_);
  remote_ != nullptr ? remote_->poll_usage(published_->settings->name, take) : take({});
  for (const auto& gate : gates_) {
    gate->worker().post([&control = control_, &gate = *gate, take] {
      control.post([take, usage = gate.usage()] { take(usage); });
    });
  }
}

void Gates::close(std::function<void()> on_done) {
  if (remote_ != nullptr) {
    std::exchange(remote_, nullptr)->forget(published_->settings->name);
  }
  const auto confirm = gather(gates_.size(), [done = std::move(on_done)](const Usage&) { done(); });
  for (auto& gate : gates_) {
    gate->worker().post([&control = control_, &gate, confirm] {
      gate.reset();
      control.post([confirm] { confirm({}); });
    });
  }
}

}  // namespace rouse::activator
