#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "activator/gate/balancer.h"

namespace rouse::activator {

// The slots of a service with a `limit`, and the one queue for them. All threads share it. A
// request gets its turn and its slot in one step, so it never has to queue again.
class Slots : NonCopyable {
 public:
  struct Slot {
    Backend* backend = nullptr;  // Outside this class, only its identity may be read.
    bool trial = false;          // It is unreachable or failing.
    bool overflow = false;       // The backend that the request prefers had no free slot.
  };

  class Recipient {
   public:
    // Comes on any thread, under the lock. The slot must be given back even if it is not used.
    virtual void grant(uint64_t number, Slot slot) = 0;

   protected:
    ~Recipient() = default;
  };

  struct Place {
    Instant arrival;
    uint64_t number = 0;
    Recipient* recipient = nullptr;

    auto operator<=>(const Place&) const = default;
  };

  // Once this returns, every slot on a backend that has left has been granted. `reserved` is as in
  // Balancer::reserve().
  void update(const std::vector<ReadyBackend>& ready, std::optional<unsigned> limit, Instant now,
              const std::vector<size_t>& reserved = {});

  // A slot at once, if one is free and nobody has waited longer.
  std::optional<Slot> take(const Place& place, Instant now, const Preference& preference = {});
  void wait(const Place& place, Instant now, const Preference& preference = {});
  // A slot may be on its way all the same.
  void leave(const Place& place);
  void give_back(const Slot& slot, Instant now);

  // Calls `change` with the slot's backend, whose health it may change.
  void update_health(const Slot& slot, Instant now, const std::function<void(Backend&)>& change);
  // Grants the trials that are due, and tells when to ask again.
  Instant retry(Instant now);

  // One more than it has, if a request has found no slot for over a second. Otherwise 0.
  [[nodiscard]] unsigned backends_lacked(Instant now) const;

 private:
  std::optional<Slot> take_any(Instant now, const Preference& preference);
  void serve(Instant now);

  mutable std::mutex mutex_;
  Balancer balancer_;
  std::map<Place, Preference> queue_;
  Instant offered_since_;  // A wait for a wake is not one for a slot.
};

}  // namespace rouse::activator
