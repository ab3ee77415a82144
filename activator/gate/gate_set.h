#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "activator/gate/gate.h"

namespace rouse::activator {

// A service's gates, one for each worker that has had a request for it. A worker opens its own, so
// a service that nobody asks for costs the same with any number of workers.
class GateSet : NonCopyable {
 public:
  // What all services share. It must outlive this.
  struct Host {
    std::span<Executor* const> workers;
    Quota& held_bytes;
    Quota& held_connections;
    Quota& backend_connections;
  };

  // `make_callbacks` is called on each worker that opens its gate.
  GateSet(const Host& host, EndpointSnapshot first,
          std::function<Gate::Callbacks()> make_callbacks);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::span<Executor* const> workers() const { return workers_; }
  SharedState& shared_state() { return shared_state_; }
  [[nodiscard]] const SharedState& shared_state() const { return shared_state_; }

  // Each only on that worker.
  Gate& on(size_t worker) {
    Gate* gate = find(worker);
    return gate != nullptr ? *gate : open(worker);
  }
  [[nodiscard]] Gate* find(size_t worker) const {
    return used_.load(std::memory_order_acquire) ? gates_[worker].get() : nullptr;
  }
  void close(size_t worker);

  // Each only on the control loop. A gate that opens later begins with the latest snapshot, so mail
  // to the open ones reaches every request that an earlier snapshot may have let through.
  void publish(EndpointSnapshot snapshot);
  [[nodiscard]] const EndpointSnapshot& published() const { return *published_; }
  [[nodiscard]] std::vector<size_t> workers_with_gates() const;

 private:
  Gate& open(size_t worker);

  std::string name_;
  std::span<Executor* const> workers_;
  std::function<Gate::Callbacks()> make_callbacks_;
  SharedState shared_state_;

  // Held to change what follows, and to read what another thread may change.
  mutable std::mutex mutex_;
  std::shared_ptr<const EndpointSnapshot> published_;
  std::atomic<bool> used_ = false;  // Until then `gates_` is empty. After it, its size is fixed.
  std::vector<std::unique_ptr<Gate>> gates_;
};

}  // namespace rouse::activator
