#include "activator/service/gates.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "activator/members/gather.h"
#include "config/model/service.h"

namespace rouse::activator {

Gates::Gates(const Context& context, EndpointSnapshot first)
    : control_(context.control),
      journal_(context.history_room),
      set_({.workers = context.workers,
            .held_bytes = context.held_bytes,
            .held_connections = context.held_connections,
            .backend_connections = context.backend_connections},
           std::move(first), [this, &context] { return by_mail(context.bookkeeper); }) {}

Gate::Callbacks Gates::by_mail(Executor& bookkeeper) {
  return {
      .on_demand =
          [this](uint64_t serial, const Visit& visit) {
            control_.post([this, serial, visit] { take_demand(serial, visit); });
          },
      .on_load = [this](const LoadStep& step) { control_.post([this, step] { take_load(step); }); },
      .on_trouble =
          [this](const std::string& endpoint) {
            control_.post([this, endpoint] { take_trouble(endpoint); });
          },
      .on_sample =
          [this, &bookkeeper](const Sample& sample) {
            bookkeeper.post([this, sample] { journal_.add(sample); });
          }};
}

Gates::~Gates() {
  if (remote_ != nullptr) {
    remote_->forget(set_.name());
  }
}

void Gates::report_to(Callbacks callbacks) {
  if (!redirected_) {
    callbacks_ = std::move(callbacks);
  }
}

void Gates::include(RemoteGates* remote) {
  remote_ = remote;
  remote != nullptr ? renew_demand() : update_slots();
}

// A gate that still holds requests under a newer snapshot will say so again.
void Gates::take_demand(uint64_t serial, const Visit& visit) {
  if (serial == published().serial && !demand()) {
    demand_.edit() = visit;
    callbacks_.on_demand();
  }
}

void Gates::note_departed(const Usage& usage) {
  departed_.edit().add({.last_end = usage.last_end,
                        .last_end_unlisted = usage.last_end,
                        .last_visit = usage.last_visit});
}

void Gates::redirect(Callbacks callbacks) {
  callbacks_ = std::move(callbacks);
  remote_ = nullptr;
  departed_ = {};
  redirected_ = true;
}

void Gates::publish(EndpointSnapshot snapshot) {
  snapshot.serial = published().serial;
  if (!redirected_ && snapshot != published()) {
    post(std::move(snapshot));
  }
}

void Gates::post(EndpointSnapshot snapshot) {
  ++snapshot.serial;
  set_.publish(std::move(snapshot));
  demand_ = {};
  if (remote_ != nullptr) {
    remote_->publish(published());
  }
  update_slots();
}

void Gates::update_slots() {
  shared_state().slots.update(
      published().backends, published().settings->scale.limit, control_.now(),
      remote_ != nullptr ? remote_->slots_taken(published()) : std::vector<size_t>());
}

bool Gates::may_have_usage() const {
  return remote_ != nullptr || !set_.workers_with_gates().empty();
}

std::vector<size_t> Gates::workers_to_poll() const {
  if (routed_) {
    return set_.workers_with_gates();
  }
  std::vector<size_t> all(set_.workers().size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

void Gates::poll_usage(const Usage& own, std::function<void(const Usage&)> callback) {
  const std::vector<size_t> workers = workers_to_poll();
  const auto take = gather(std::max<size_t>(workers.size(), 1) + 3, std::move(callback));
  take(own);
  take(*departed_);
  remote_ != nullptr ? remote_->poll_usage(set_.name(), take) : take({});
  if (workers.empty()) {
    Usage unused;  // What a gate would say that has had no request.
    for (const ReadyBackend& backend : published().backends) {
      unused.backends[backend.replica].address = backend.address;
    }
    control_.post([take, unused] { take(unused); });
  }
  for (const size_t worker : workers) {
    set_.workers()[worker]->post([&control = control_, &set = set_, worker, take] {
      Gate* gate = set.find(worker);
      if (gate != nullptr) {
        gate->flush_sample();
      }
      control.post([take, usage = gate != nullptr ? gate->usage() : Usage{}] { take(usage); });
    });
  }
}

void Gates::close(std::function<void()> on_done) {
  if (remote_ != nullptr) {
    std::exchange(remote_, nullptr)->forget(set_.name());
  }
  const auto confirm =
      gather(set_.workers().size(), [done = std::move(on_done)](const Usage&) { done(); });
  for (size_t worker = 0; worker < set_.workers().size(); ++worker) {
    set_.workers()[worker]->post([&control = control_, &set = set_, worker, confirm] {
      set.close(worker);
      control.post([confirm] { confirm({}); });
    });
  }
}

}  // namespace rouse::activator
