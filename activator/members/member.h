#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/endpoint_source.h"
#include "activator/gate/usage.h"
#include "activator/scaler/load.h"
#include "activator/status/status.h"
#include "activator/status/wake_recorder.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

namespace rouse::activator {

// How far a service is on its way out.
enum class Tenure : uint8_t {
  current,
  retiring,  // The configuration no longer names it, but it is still woken for its last requests.
  ending,    // It has none left. What must not outlive it is stopped once that is not busy.
  closed,    // The same, since rouse is exiting. Its workers have stopped.
  killed,    // The same, busy or not.
  gone,      // Its retirement is over, and its gates are being destroyed.
};

// What a service's ties to others mean for its workload.
struct ObservedNeeds {
  // The claim of a dependant that has started. That of one that waits is when its wake began.
  static constexpr Instant firm{};
  // That of one that dozes. Its connections must outlive that, but the need may doze too.
  static constexpr Instant dozing = end_of_time;

  Instant needed_since = end_of_time;  // The earliest claim on it.
  // The name of a service that has such a claim. One of its own environment only orders their
  // starts and stops, and is not named.
  std::string dependant;
  std::string dozing_dependant;

  std::string obstacle;                 // The need that its start must wait for, as a clause.
  std::optional<DatedFailure> failure;  // The latest failed wake of a need.
  bool waits_for_room = false;          // A need does, in a pool.

  [[nodiscard]] bool needed() const { return needed_since != end_of_time; }
};

// What a service tells its workload.
struct MemberState {
  struct Listing {
    SocketAddress address;
    bool ready = false;
    bool unresponsive = false;  // It was ready, and has stopped answering.
  };

  std::shared_ptr<const config::Service> settings;
  // Settings that wait for the present replicas to go.
  std::shared_ptr<const config::Service> next_settings;
  Tenure tenure = Tenure::current;

  bool synced = false;  // These three are as in ObservedEndpoints.
  bool stale = false;
  std::optional<Failure> failure;
  std::string obstacle;  // Why it has fewer endpoints ready than it might, as a clause.
  std::map<std::string, Listing> listings;      // By Replica::key.
  std::map<std::string, SocketAddress> lapsed;  // As in ObservedEndpoints.
  unsigned ready = 0;
  bool serving = false;  // Calls to its own address reach a ready replica. Only in an environment.
  config::Protocol protocol = config::Protocol::http1;  // Of its latest endpoints.

  std::optional<Visit> demand;  // A request that is held under the current snapshot.
  ObservedNeeds needs;
  std::optional<Instant> scheduled_until;

  // Where a busy check can ask that replica.
  [[nodiscard]] std::optional<SocketAddress> address_of(const std::string& replica) const {
    if (const auto listing = listings.find(replica); listing != listings.end()) {
      return listing->second.address;
    }
    const auto former = lapsed.find(replica);
    return former == lapsed.end() ? std::nullopt : std::optional(former->second);
  }

  [[nodiscard]] bool has_ready(const std::string& replica) const {
    const auto listing = listings.find(replica);
    return listing != listings.end() && listing->second.ready;
  }
};

// A service, as its workload sees it.
class Member : NonCopyable {
 public:
  [[nodiscard]] const MemberState& state() const { return state_; }

  // Brings state() up to date, and tells its gates and its dependants what has changed.
  virtual void sync() = 0;
  virtual void record(const WakeEvent& event) = 0;
  virtual void record(const Event& event) = 0;
  [[nodiscard]] virtual Load load() const = 0;
  virtual void forget_load() = 0;
  // Mail is read in order, so each answer also confirms every snapshot published before.
  virtual void poll_usage(std::function<void(const Usage&)> callback) = 0;

 protected:
  ~Member() = default;
  MemberState& own_state() { return state_; }

 private:
  MemberState state_;
};

}  // namespace rouse::activator
