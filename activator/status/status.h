#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/drivers/scale_target.h"
#include "activator/gate/tally.h"
#include "activator/gate/usage.h"
#include "activator/status/history.h"
#include "config/model/fwd.h"
#include "config/model/pool.h"
#include "config/model/scale.h"

namespace rouse::activator {

enum class State : uint8_t { asleep, waking, awake, stopping, failing, dozing };
inline constexpr std::array all_states{State::asleep, State::waking,   State::awake,
                                       State::dozing, State::stopping, State::failing};

// For a person the busy checks are read, in time for the next look. For a scrape they are not.
enum class Audience : uint8_t { person, machine };

struct DatedFailure {
  Instant time;
  Failure failure;

  bool operator==(const DatedFailure&) const = default;
};

struct BackendStatus {
  std::string replica;  // Replica::key.
  std::string name;
  std::optional<SocketAddress> address;
  size_t in_flight = 0;
  bool ready = false;
  bool draining = false;  // It is out of the snapshot in order to be stopped.
  bool dozing = false;
  std::string busy;         // The reading that makes it so.
  bool shows_work = false;  // That reading has found work, and is not one that failed.
  std::optional<Instant> last_busy;
};

struct DozeTally {
  uint64_t dozes = 0;
  uint64_t failed_dozes = 0;
  uint64_t resumes = 0;
  uint64_t failed_resumes = 0;
  Histogram resume_duration;  // From when it was wanted, of those that worked.
  std::optional<Duration> last_resume;
};

struct DozeStatus {
  bool enabled = false;
  std::optional<Instant> due;          // When it will doze, if it stays idle.
  bool active = false;                 // From before the pause until the resume has ended.
  bool paused = false;                 // The pause has ended, and no resume has begun.
  bool frozen = false;                 // Its way of pausing is a freeze.
  std::optional<Resources> resources;  // What one backend holds just now, if that is less.
  std::optional<PagedOut> paged_out;   // Of all backends.
  // Why the last of each failed, if it did.
  std::string pause_fault;
  std::string resume_fault;
  DozeTally tally;
};

// What keeps an environment awake for longest.
struct Keeper {
  Instant idle_at;
  std::string cause;     // A clause: "web has a request".
  bool lasts = false;    // That is no member's use, but such as a Job.
  std::string holdback;  // Why it has not begun to sleep, if that is due.
};

// A service at one moment.
struct Status {
  std::shared_ptr<const config::Service> settings;
  Instant time;
  State state = State::asleep;
  Instant since;           // Of the state.
  bool has_woken = false;  // It has been in another state than `asleep` since rouse started.
  bool scaled = false;
  bool exiting = false;                   // rouse has stopped serving, and waits for backends.
  std::optional<unsigned> workload_size;  // As it is set now, of a workload that outlives rouse.
  unsigned desired = 0;
  unsigned ready = 0;
  Usage usage;
  std::vector<BackendStatus> backends;  // Every replica, and whatever else has requests.
  unsigned stopping = 0;
  unsigned unschedulable = 0;
  unsigned placed = 0;  // The replicas that hold resources, stopping ones too.
  bool synced = true;   // Otherwise its driver has yet to find out whether anything runs.
  bool stale = false;
  std::string obstacle;
  bool out_of_reach = false;  // As in ObservedScale.
  Instant retry_at;
  std::optional<Instant> wakes_at;  // By its schedule.
  std::string change_awaits;        // Why its backends do not have its latest settings yet.
  std::string about_callers;        // What is in the way of calls to its private ports.
  std::optional<Visit> woken_by;
  std::optional<DatedFailure> last_failure;
  WakeTally wakes;
  Resources resources;  // Of one backend.
  Duration time_asleep{};
  Resources saved;  // In resource-seconds: what `wake_to` backends would have used meanwhile.
  Lately lately;
  bool has_output = false;
  std::vector<std::string> unheard;  // The addresses of the peers that this leaves out.

  // The rest is the workload's, and the same for all services that share it.
  bool first_of_workload = true;
  std::string workload;  // As in ObservedEndpoints.
  config::Scale scale;
  Duration last_retention{};  // As in Scaler.
  bool in_use = false;
  double load = 0;      // Over the last second. Measured only with `max`.
  unsigned wanted = 0;  // By the present load, before `max`.
  std::optional<Instant> shrinks_at;
  std::optional<Instant> sleeps_at;
  std::optional<Instant> pinned_until;
  std::optional<Instant> scheduled_until;
  std::string kept_up_by;              // A dependant, its schedule, or a start.
  std::string shrink_ban;              // As in ObservedScale.
  std::string faulty_annotation;       // As in Tenancy, of any of its services.
  std::optional<unsigned> pool_limit;  // The most backends that its pool could hold.
  std::vector<std::string> devices;    // Those that its pool has given to its backends.
  std::string pool_obstacle;           // Why its pool grants less than it wants.
  std::string successor;               // For which it is evicted, or last was.
  std::string holdback;
  std::string autoscaler;
  std::string conflicting_manager;
  std::optional<std::string> leader;  // Set if this peer does not lead; empty if none does.
  DozeStatus doze;
  RemovalTally removed{};
  std::vector<CheckTally> checks;
  std::vector<std::string> checks_passed_over;  // As clauses.

  // These are of its environment, if it has one.
  std::string environment;
  bool is_environment = false;   // It is the status of the whole, and of no service.
  bool parked = false;           // Its owner has it at a size of 0, so it wakes only for itself.
  std::optional<Keeper> keeper;  // Set while it is awake.
  // Its sentence. With a keeper, only what follows the part on that.
  std::string about_environment;
  std::string still_down;  // The CronJobs that rouse has suspended, as a clause.
};

struct PoolStatus {
  config::Pool settings;
  uint64_t eviction_attempts = 0;
};

std::string_view name_of(State state);

// "GET /api from 10.0.3.7 (curl/8.5.0)".
std::string summary_of(const Visit& visit);

// "256 MiB of its memory is paged out".
std::string summary_of(const PagedOut& paged_out);

std::string describe_autoscaler(const std::string& autoscaler);
std::string describe_conflicting_manager(const std::string& conflicting_manager);

// What would now refuse or delay an order to sleep. Empty if nothing is known to.
std::string obstacle_to_sleep(const Status& status);

// One sentence: why the service is in its state, and what comes next.
std::string explain(const Status& status);

}  // namespace rouse::activator
