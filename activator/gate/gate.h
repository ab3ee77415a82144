#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "activator/gate/balancer.h"
#include "activator/gate/endpoint_snapshot.h"
#include "activator/gate/meter.h"
#include "activator/gate/pacer.h"
#include "activator/gate/slots.h"
#include "activator/gate/traffic.h"
#include "base/event/loop.h"
#include "base/log/log.h"
#include "base/quota.h"
#include "base/time/throttle.h"
#include "config/model/fwd.h"

namespace rouse::activator {

class Ticket;

// What a service's gates share. A request that finds a backend at once touches none of it, unless
// the service has a `limit` or follows its `peak`.
struct SharedState {
  Quota::Party held_bytes;
  Quota::Party held_connections;
  // Shared with each connection, which may outlast the service.
  std::shared_ptr<Quota::Party> backend_connections;
  Quota held_requests{0};
  Slots slots;
  std::atomic<unsigned> gates_with_backlog = 0;
  std::atomic<unsigned> load = 0;
  std::atomic<Duration> mean_response_time{1s};
};

// A service's door on one worker, and used only there. It lets requests through to the backends in
// the snapshot, and holds them, oldest first, while none has room or the Pacer says to wait.
class Gate final : Slots::Recipient, NonCopyable {
 public:
  // Each comes on the worker.
  struct Callbacks {
    // Requests are held under the snapshot with that serial. It comes once for each.
    std::function<void(uint64_t serial, const Visit&)> on_demand;
    std::function<void(const LoadStep&)> on_load;
    // A request got no answer from the endpoint with that id. It comes at most once a second.
    std::function<void(const std::string& endpoint)> on_trouble = [](const std::string&) {};
    std::function<void(const Sample&)> on_sample = [](const Sample&) {};
  };

  Gate(Executor& worker, std::shared_ptr<const EndpointSnapshot> snapshot,
       SharedState& shared_state, Callbacks callbacks);
  ~Gate();

  void apply(std::shared_ptr<const EndpointSnapshot> snapshot);
  [[nodiscard]] Usage usage() const;

  void note_visit(Instant time, const Ip& client, std::string_view method, std::string_view path,
                  std::string_view user_agent);
  void note_mishap(Mishap mishap) { traffic().note_mishap(mishap, worker_.now()); }
  // Passes on what it has carried since its last sample.
  void flush_sample();

  [[nodiscard]] Executor& worker() const { return worker_; }
  // Whether a request would begin a wake, as far as this worker knows.
  [[nodiscard]] bool asleep() const {
    return down() && ordinary_held() == 0 && !snapshot_->waking_since;
  }
  // Whether requests wait for a wake that will end, rather than for a slot or a connection.
  [[nodiscard]] bool awaits_wake() const;
  // Whether requests wait for a slot under `scale.limit`, on backends that take connections.
  [[nodiscard]] bool awaits_slot() const { return limited() && balancer_.size() > 0 && !outage_; }
  // Whether the last wake has failed, lately, and no other has begun.
  [[nodiscard]] bool failing() const;

  // Each is valid until the worker's loop next reads its mail.
  [[nodiscard]] const EndpointSnapshot& snapshot() const { return *snapshot_; }
  [[nodiscard]] const config::Service& settings() const { return *snapshot_->settings; }
  RequestTally& requests() { return requests_; }
  [[nodiscard]] const std::shared_ptr<Quota::Party>& backend_connections() const {
    return shared_state_.backend_connections;
  }

 private:
  friend class Ticket;

  // A connection has failed, and none has been made since.
  struct Outage {
    Instant since;
    std::string shortage;  // Set if rouse itself lacked the means, and no backend is at fault.
  };

  class Counted : rouse::NonCopyable {
   public:
    explicit Counted(std::atomic<unsigned>& count) : count_(count) { ++count_; }
    ~Counted() { --count_; }

   private:
    std::atomic<unsigned>& count_;
  };

  Traffic& traffic() { return traffic_ ? *traffic_ : begin_traffic(); }
  Traffic& begin_traffic();
  void enter(Ticket& ticket);
  void enter_quietly(Ticket& ticket);
  void dismiss_quiet();
  void sort_by_passage();
  void refuse_held(bool wake_failed);
  bool admit_at_once(Ticket& ticket, Instant now);
  void hold(Ticket& ticket, Instant now);
  void grant(uint64_t number, Slots::Slot slot) override;
  bool admit_oldest();
  void serve_queue();
  void watch_queue();
  Instant next_queue_check();
  void tell_demand();
  [[nodiscard]] bool down() const {
    return snapshot_->scaled && (balancer_.size() == 0 || closed());
  }
  [[nodiscard]] bool closed() const {
    return snapshot_->passage != EndpointSnapshot::Passage::open;
  }
  [[nodiscard]] bool in_environment() const;
  [[nodiscard]] bool bars(const Ticket& ticket) const;
  [[nodiscard]] bool refuses_members() const;
  [[nodiscard]] bool holds_any() const { return !queue_.empty() || !barred_.empty(); }
  [[nodiscard]] size_t ordinary_held() const;
  [[nodiscard]] bool limited() const;
  [[nodiscard]] bool in_shortage() const { return outage_ && !outage_->shortage.empty(); }
  [[nodiscard]] Instant connect_deadline_of(const Ticket& ticket) const;
  [[nodiscard]] bool backing_off(const Ticket& ticket, Instant now) const;
  [[nodiscard]] Instant deadline_of(const Ticket& ticket) const;

  Executor& worker_;
  Log log_;
  SharedState& shared_state_;
  std::function<void(uint64_t, const Visit&)> on_demand_;
  std::function<void(const std::string&)> on_trouble_;
  std::function<void(const Sample&)> on_sample_;
  Throttle troubles_{1s};
  std::shared_ptr<const EndpointSnapshot> snapshot_;
  Meter meter_;
  Balancer balancer_;
  Pacer pacer_;
  // By order of arrival, so a request that is held again regains its place.
  std::map<uint64_t, Ticket*> queue_;
  // Ordinary requests wait here instead while the passage is closed, so that members' can pass
  // them.
  std::map<uint64_t, Ticket*> barred_;
  size_t members_held_ = 0;  // Both count by Ticket::Kind, in an environment or not.
  size_t members_in_flight_ = 0;
  uint64_t arrivals_ = 0;
  std::map<uint64_t, Ticket*> quiet_;  // Those on a backend, in the order that they got it.
  uint64_t next_quiet_key_ = 0;
  uint64_t quiet_arrivals_ = 0;
  Timer queue_timer_;
  std::optional<Counted> has_backlog_;
  bool demand_told_ = false;
  bool batch_posted_ = false;
  bool warned_ = false;
  Throttle warnings_{5s};  // An overloaded backend comes and goes all the time.
  std::optional<Outage> outage_;
  std::optional<Instant> last_end_;
  std::optional<Visit> last_visit_;
  std::unique_ptr<Traffic> traffic_;  // Null until it has had any.
  RequestTally requests_;
};

}  // namespace rouse::activator
