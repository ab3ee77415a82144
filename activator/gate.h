#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string_view>

#include "activator/balancer.h"
#include "activator/rotation.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/quota.h"
#include "config/model.h"

namespace rouse::activator {

class Ticket;

// Shared by all workers, and touched only by requests that are held.
struct HoldQuotas {
  Quota& requests;
  Quota& bytes;
};

// A service's door on one worker, and used only there. It lets requests through to the backends in
// the rotation, and holds them, oldest first, while there are none.
class Gate : Pinned {
 public:
  // Called when requests are held under the rotation with that serial, once for each.
  using OnDemand = std::function<void(uint64_t serial, const Visit&)>;

  Gate(Executor& worker, const config::Service& settings, HoldQuotas quotas, OnDemand on_demand);

  void apply(std::shared_ptr<const Rotation> rotation);
  [[nodiscard]] Usage usage() const;

  void note_visit(Instant time, const Ip& client, std::string_view method, std::string_view path,
                  std::string_view user_agent);

  [[nodiscard]] Executor& worker() const { return worker_; }
  [[nodiscard]] const config::Service& settings() const { return settings_; }

 private:
  friend class Ticket;

  void enter(Ticket& ticket);
  void hold(Ticket& ticket);
  bool admit_oldest();
  void serve_queue();
  void watch_queue();
  void tell_demand();
  [[nodiscard]] bool backing_off(Instant now) const;
  [[nodiscard]] Instant deadline_of(const Ticket& ticket) const;

  Executor& worker_;
  const config::Service& settings_;
  Log log_;
  HoldQuotas quotas_;
  OnDemand on_demand_;
  std::shared_ptr<const Rotation> rotation_ = std::make_shared<const Rotation>();
  Balancer balancer_;
  // By order of arrival, so a request that is held again regains its place.
  std::map<uint64_t, Ticket*> queue_;
  uint64_t arrivals_ = 0;
  Timer queue_timer_;
  bool demand_told_ = false;
  bool batch_posted_ = false;
  bool warned_ = false;
  Instant next_warning_;
  std::optional<Instant> last_end_;
  std::optional<Visit> last_visit_;
};

enum class Refusal : uint8_t { hold_full, hold_timeout, wake_failed, no_backend };

// One request's claim on a service: a place in the queue or a slot on a backend. The service
// stays awake for as long as it has either.
class Ticket : Pinned {
 public:
  class Holder {
   public:
    virtual void on_admitted(Backend& backend) = 0;
    // The ticket is void, and may be destroyed.
    virtual void on_refused(Refusal refusal, Duration retry_after) = 0;

   protected:
    ~Holder() = default;
  };

  Ticket(Gate& gate, Holder& holder, Instant arrival);
  ~Ticket();

  // Asks for a backend, giving up the one that it had. The holder is answered now or later.
  // `bytes` is the memory that holding the request takes.
  void enter(size_t bytes);
  // The request takes that much more. If it is held, this may refuse it.
  void grow(size_t bytes);

  // What became of connecting to the backend. After a failure, enter() again.
  void reached_backend();
  void missed_backend(std::string_view cause);

  [[nodiscard]] bool held() const { return place_.taken() > 0; }
  [[nodiscard]] bool waited_for_wake() const { return waited_for_wake_; }
  [[nodiscard]] Duration time_held() const { return (held() ? now() : admitted_) - arrival_; }

 private:
  friend class Gate;

  void admit(Backend& backend, Instant time);
  void refuse(Refusal refusal);
  void time_out();
  void let_go();
  [[nodiscard]] Instant now() const { return gate_.worker_.now(); }

  Gate& gate_;
  Holder& holder_;
  Instant arrival_;
  Instant admitted_;
  uint64_t number_;
  uint64_t wakes_at_arrival_;
  Backend* backend_ = nullptr;
  Quota::Share place_;
  Quota::Share memory_;
  size_t bytes_ = 0;
  size_t misses_ = 0;
  bool waited_for_wake_ = false;
  bool counts_as_use_ = true;
};

}  // namespace rouse::activator
