#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "activator/gate/endpoint_snapshot.h"
#include "activator/gate/health.h"
#include "activator/gate/usage.h"
#include "base/non_copyable.h"
#include "base/text/stable_hash.h"
#include "config/model/protocol.h"

namespace rouse::activator {

// A backend as one worker sees it. It lasts while it is in the snapshot or has a request.
class Backend : NonCopyable {
 public:
  // What the proxy keeps for a backend, and loses with it.
  class Connections : NonCopyable {
   public:
    virtual ~Connections() = default;
  };

  explicit Backend(ReadyBackend identity)
      : identity_(std::move(identity)), replica_hash_(stable_hash(identity_.replica)) {}

  [[nodiscard]] const ReadyBackend& identity() const { return identity_; }
  [[nodiscard]] const SocketAddress& address() const { return identity_.address; }
  [[nodiscard]] config::Protocol protocol() const { return identity_.protocol; }
  [[nodiscard]] uint32_t replica_hash() const { return replica_hash_; }
  std::unique_ptr<Connections>& connections() { return connections_; }
  Health& health() { return health_; }
  [[nodiscard]] size_t in_flight() const { return in_flight_; }

 private:
  friend class Balancer;
  ReadyBackend identity_;
  uint32_t replica_hash_;
  std::unique_ptr<Connections> connections_;
  size_t in_flight_ = 0;
  size_t inherited_ = 0;  // In flight on the same endpoint, as it was dialled before.
  size_t reserved_ = 0;   // Slots that another process uses.
  size_t quiet_ = 0;      // Requests that only keep this object alive.
  std::optional<Instant> last_end_;
  bool in_snapshot_ = true;
  Health health_;
};

// What a request asks of the choice of its backend.
struct Preference {
  bool repeatable = true;  // It comes to no harm on a backend that fails it.
  // The one to have, if that can take it: by its replica_hash(), or above that by its id.
  uint32_t replica = 0;
  std::string_view backend;
};

// Chooses among a service's backends.
class Balancer {
 public:
  void update(const std::vector<ReadyBackend>& ready, std::optional<unsigned> limit = std::nullopt);
  // Leaves so many slots of each backend in the snapshot, in its order, to another process.
  void reserve(const std::vector<size_t>& slots);

  // A slot on the backend with the fewest in flight, ties in turn. Null if there is none.
  Backend* take_slot(Instant now, const Preference& preference = {});
  // A slot on the backend that another balancer has chosen, which this one may not have heard of.
  Backend& take_slot_on(const ReadyBackend& identity);
  void return_slot(Backend& backend, Instant now);

  // Its place in the snapshot, which is also its turn.
  [[nodiscard]] std::optional<size_t> find_preferred(const Preference& preference) const;
  // Whether nothing but the limit keeps a request from the backend that it prefers.
  [[nodiscard]] bool preferred_is_full(const Preference& preference) const;

  // For quiet requests, which no choice and no count takes note of. Consecutive turns give
  // different backends, reachable or not. The snapshot must not be empty.
  [[nodiscard]] Backend& at_turn(size_t turn) const { return *snapshot_[turn % snapshot_.size()]; }
  static void add_quiet(Backend& backend) { ++backend.quiet_; }
  void remove_quiet(Backend& backend);
  static void note_use(Backend& backend, Instant now) { backend.last_end_ = now; }
  // Whether it is out of the snapshot, and not merely dialled by other settings now.
  [[nodiscard]] bool has_left(const Backend& backend) const;
  [[nodiscard]] size_t quiet_left_behind() const;  // On backends that have left.

  // When take_slot() could next succeed without news of a backend.
  [[nodiscard]] Instant next_trial(const Preference& preference = {}) const;
  [[nodiscard]] size_t size() const { return snapshot_.size(); }
  void count_into(Usage& usage) const;

 private:
  [[nodiscard]] bool has_room(const Backend& backend) const {
    return backend.in_flight_ + backend.inherited_ + backend.reserved_ < limit_;
  }
  [[nodiscard]] Instant usable_from(const Backend& backend, const Preference& preference) const;
  Backend* least_loaded(Instant now, const Preference& preference);
  void count_inherited();
  void forget_unused();

  std::list<Backend> backends_;
  std::vector<Backend*> snapshot_;
  size_t turn_ = 0;
  size_t limit_ = 0;
  std::optional<Instant> last_end_forgotten_;
};

}  // namespace rouse::activator
