#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "activator/gate/gate.h"

namespace rouse::activator {

enum class Refusal : uint8_t {
  hold_full,
  hold_timeout,
  wake_failed,
  no_backend,
  asleep,
  overloaded
};

// One request's claim on a service: a place in the queue or a slot on a backend. The service
// stays awake for as long as it has either. A quiet ticket claims nothing: it gets a backend that
// happens to be ready, or is refused at once, and leaves no trace in the service's usage. A
// member's ticket, for a call from within the service's own environment, waits and takes a slot as
// an ordinary one does, but wakes nothing and keeps nothing awake. It is an ordinary one for as
// long as the service is in no environment, since a pool's connection may outlast that.
class Ticket : Traffic::Link, NonCopyable {
 public:
  enum class Kind : uint8_t { ordinary, quiet, member };

  // What a request needs in order to be held.
  enum class Room : uint8_t { place, memory, connection };

  class Holder {
   public:
    virtual void on_admitted(Backend& backend) = 0;
    // The ticket is void, and may be destroyed. A quiet one must be.
    virtual void on_refused(Refusal refusal, Duration retry_after) = 0;
    // The backend of a quiet ticket is about to be stopped, and will not wait. It may come again.
    virtual void on_dismissed() = 0;
    // For people, who ask which request keeps a service awake.
    [[nodiscard]] virtual std::optional<Visit> visit() const { return std::nullopt; }

   protected:
    ~Holder() = default;
  };

  Ticket(Gate& gate, Holder& holder, Instant arrival, Kind kind = Kind::ordinary);
  ~Ticket();

  // Asks for a backend, giving up the one that it had. The holder is answered now or later.
  // `bytes` is the memory that holding the request takes, and `keeps_connection` tells whether a
  // client's connection stays open for its sake alone.
  void enter(size_t bytes, bool keeps_connection = true);
  // For the next enter(). Its text must last until that has been answered.
  void prefer(const Preference& preference) { preference_ = preference; }
  // The request takes that much more. If it is held, this may refuse it.
  void grow(size_t bytes);

  // What became of connecting to the backend. After a failure, enter() again.
  void reached_backend();
  void missed_backend(std::string_view cause);
  void lacked_resources(std::string_view cause);  // The fault is rouse's.
  // It accepted the connection, and closed it before anything was sent.
  void dropped_by_backend(std::string_view cause);

  // What became of the request. Each failure tells whether another attempt could fare better.
  void answered_by_backend();
  bool unanswered_by_backend(std::string_view cause);  // It closed a new connection.
  bool failed_by_backend(std::string_view cause);

  // The backend has done its part, so another request may have the slot. This one is still in
  // flight.
  void free_slot();
  // The request ends here as far as the service can tell, but stays on its backend, even while that
  // is frozen.
  void fall_quiet();
  // A quiet ticket counts as a request that has just ended.
  void note_use();

  [[nodiscard]] const Gate& gate() const { return gate_; }
  [[nodiscard]] bool quiet() const { return kind_ == Kind::quiet; }
  // Whether it has fallen quiet, and its backend is frozen or about to be.
  [[nodiscard]] bool parked() const;
  [[nodiscard]] bool of_member() const { return kind_ == Kind::member && gate_.in_environment(); }
  [[nodiscard]] bool held() const { return place_.taken() > 0; }
  // Whether its backend has enough requests that it might be full.
  [[nodiscard]] bool backend_is_crowded() const;
  // Whether it has its backend only because the one that it prefers is at its limit.
  [[nodiscard]] bool overflowed() const { return slot_ && slot_->overflow; }
  [[nodiscard]] Room lacked_room() const { return lacked_room_; }  // After hold_full.
  [[nodiscard]] bool waited_for_wake() const { return waited_for_wake_; }
  [[nodiscard]] Duration time_held() const { return (held() ? now() : admitted_) - arrival_; }

 private:
  friend class Gate;

  void admit(Backend& backend, Instant time);
  void admit(Slots::Slot slot, Instant time);
  bool take_room(bool needs_connection);
  void update_health(const std::function<void(Backend&)>& change);
  void note_outage(std::string_view shortage);
  bool rest_backend();
  void mark_overloaded();
  void attach_quietly(Backend& backend);
  void wait_for_slot(Instant time);
  void stop_waiting_for_slot();
  void refuse(Refusal refusal);
  void time_out();
  void end(Instant time);
  void stop_occupying(Instant time);
  void let_go(Instant time);
  void count_as_load(Instant time, Instant until);
  void count_as_held_load(Instant time);
  [[nodiscard]] Slots::Place place_in_line() const;
  [[nodiscard]] Instant now() const { return gate_.worker_.now(); }

  Gate& gate_;
  Holder& holder_;
  Instant arrival_;
  Instant admitted_;
  uint64_t number_;
  Backend* backend_ = nullptr;
  Preference preference_;
  std::optional<Pacer::Stamp> pacer_stamp_;  // Set while its backend works on it.
  std::optional<Slots::Slot> slot_;
  Instant counted_until_;  // As load. Left at its default while it does not count.
  Quota::Share place_;
  Quota::Share memory_;
  Quota::Share connection_;
  size_t bytes_ = 0;
  uint64_t quiet_key_ = 0;
  unsigned misses_ = 0;
  uint16_t wakes_at_arrival_;  // The lowest bits, which is enough to see that it has changed.
  Room lacked_room_ = Room::place;
  Kind kind_;
  bool keeps_connection_ = true;
  bool met_shortage_ = false;  // At its latest miss.
  bool waited_for_wake_ = false;
  bool counts_as_use_ = true;
  bool waits_for_slot_ = false;
  bool answered_ = false;
  bool fell_quiet_ = false;
};

}  // namespace rouse::activator
