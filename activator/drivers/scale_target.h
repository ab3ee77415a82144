#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/devices.h"
#include "activator/drivers/observable.h"
#include "activator/drivers/replica.h"
#include "base/time/time.h"
#include "config/model/fwd.h"
#include "config/model/pool.h"

namespace rouse::activator {

struct Failure {
  std::string cause;   // A clause for people: "the command exited with status 1".
  std::string output;  // The last lines that the backend printed, if known.

  bool operator==(const Failure&) const = default;
};

// What a platform keeps for rouse, so that a restart or a peer finds it.
struct StoredState {
  std::optional<unsigned> last_size;  // Before the last sleep.
  std::optional<WallTime> pinned_until;

  bool operator==(const StoredState&) const = default;
};

// Which replicas doze. It is kept from before their pause begins until their resume has ended.
struct DozeRecord {
  std::string id;  // Differs from one doze to the next.
  // Every one is paused. Otherwise a pause or a resume is under way, or was cut short.
  bool complete = false;
  std::map<std::string, std::string> replicas;  // Replica::run by Replica::key.

  bool operator==(const DozeRecord&) const = default;
};

// For the platform's own record of events.
struct Event {
  bool warning = false;
  std::string reason;  // One word in PascalCase.
  std::string message;

  bool operator==(const Event&) const = default;
};

struct ObservedScale {
  // The first observation is complete, whatever it found. This never becomes false again.
  bool synced = false;
  // What follows may be out of date, so nothing may be stopped because of it.
  bool stale = false;
  // The number of replicas that are meant to run, whoever asked for them, if known.
  std::optional<unsigned> size;
  // A resize() is under way. A shrink lasts until its victims have left `replicas`.
  bool resizing = false;
  std::vector<Replica> replicas;  // Those that are not stopping.
  unsigned unschedulable = 0;     // Those for which there is no room.
  bool rolling_out = false;       // The platform is replacing them with a new version.
  config::Resources resources;    // What one of them asks for.
  HeldDevices devices;

  // Replicas that have been told to stop and have not yet gone.
  unsigned stopping = 0;
  unsigned stop_failures = 0;  // In a row. They may never go.
  // No stop is under way for them, and the next start would take their place rather than add to it.
  bool resumable = false;
  // They are resumable but do not answer. They may be at work, so their stop is put off.
  bool out_of_reach = false;

  // What is being waited for, as a clause: "pod web-6f9 is unschedulable: insufficient cpu".
  std::string obstacle;
  // Waiting is of no use. With a size of 0 it is why the last replica ended or could not be asked
  // for, and the next resize() clears it.
  std::optional<Failure> failure;
  // How often the size has fallen because a replica ended, and the last such end.
  uint64_t exits = 0;
  std::optional<Failure> last_exit;
  Duration exit_lag{};  // How long that end may have gone unnoticed.
  // How often its platform has been seen to restart a part of a replica, and why it last did.
  unsigned restarts = 0;
  std::string last_restart;

  // Whether resize() stops the very replicas that it is asked to, beside those that go first.
  bool steerable = false;
  std::string why_not_steerable;  // If that is a fault.
  std::string why_frozen;         // Why it can shrink only to 0 for now, if so.
  // Set if rouse must not shrink it at all, as when that would delete its volumes. It is still
  // woken. The message is a clause: "statefulsets.apps/db deletes its volumes when it shrinks".
  std::optional<Event> shrink_ban;

  // The size was last set by a peer, or by a writer that left no name.
  bool may_be_sized_by_rouse = false;
  std::string autoscaler;  // Another that sizes the workload: "HorizontalPodAutoscaler web".
  std::optional<unsigned> autoscaler_min;
  std::string conflicting_manager;  // Who keeps undoing rouse's sizes.
  StoredState stored;
  // With Traits::keeps_doze: what any rouse last gave to store_doze(). This one's own shows at
  // once. It is known by the time that `synced` or `size` is set.
  std::optional<DozeRecord> doze;
  bool storing_doze = false;  // This one's own has yet to reach the store.

  bool operator==(const ObservedScale&) const = default;
};

// Observes a workload's size and replicas, and carries out a size. It decides nothing, lives on the
// control loop, and may outlive the EndpointSource that opened it.
class ScaleTarget : public Observable<ObservedScale> {
 public:
  struct Traits {
    // No platform watches over its replicas, so only rouse would ever stop or replace them.
    bool owned = false;
    // Its replicas are rouse's children: they are stopped when their service or rouse ends.
    bool ends_with_rouse = false;
    bool keeps_doze = false;  // store_doze() reaches peers, and a rouse that starts later.
  };

  virtual ~ScaleTarget() = default;

  [[nodiscard]] virtual Traits traits() const = 0;

  // One attempt to change the size from `from` to `to`. If the size turns out not to be `from`, it
  // is left alone and reported. On return observed() has either `resizing` or the outcome. Never
  // called while `resizing`. A shrink stops only replicas whose keys are in `victims`, the first
  // ones if it has the choice.
  virtual void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) = 0;

  // For each replica that the resize() which follows at once adds. Empty if its pool has none.
  virtual void assign_devices(const std::vector<Devices>& /*of_each*/) {}

  // Whether rouse sizes it, which it does not at first. Until then, what only a scaler must know
  // need not be watched.
  virtual void set_scaled(bool /*scaled*/) {}

  // Finds out, without starting anything, whether a start is bound to fail. Calls back once,
  // perhaps at once, unless this is destroyed or called again first.
  virtual void preflight(const std::function<void(std::optional<Failure>)>& callback) {
    callback(std::nullopt);
  }

  // Tells of settings that wait for the present replicas to go, as they may mend how those are
  // stopped. It holds until it is called again, or the source is configured.
  virtual void anticipate(const config::Service& /*next*/) {}

  // Each on a platform that has a place for it.
  virtual void store(const StoredState& /*state*/) {}
  virtual void record(const Event& /*event*/) {}
  virtual void store_doze(const std::optional<DozeRecord>& /*record*/) {}

  // Whether its replicas may be paused, in whichever way. Meanwhile the driver sends them nothing,
  // and does not take their silence for a fault. It may still be asked to stop them.
  virtual void set_dozing(bool /*dozing*/) {}
  // Stops every process of a replica, and calls back once, perhaps at once. It then pages their
  // memory out, and tells of that in Replica::paged_out. A stop thaws the replica first.
  virtual void freeze(const std::string& /*replica*/,
                      const std::function<void(std::optional<Failure>)>& callback) {
    callback(Failure{.cause = "only a process can be frozen"});
  }
  // Undoes that at once, however far it has got, even if it has failed or never began. A request
  // follows on return. The callback of freeze() may still come.
  virtual void thaw(const std::string& /*replica*/) {}

  // What is starting will not become ready. An owned target stops it, and reports a size of 0 with
  // this failure.
  virtual void give_up(const std::string& /*cause*/) {}

  // rouse is about to exit. What must not outlive it is stopped, and counted in `stopping`.
  // It may be called again.
  virtual void shut_down() {}
  // Whether rouse's exit must still wait for it.
  [[nodiscard]] virtual bool delays_exit() const { return false; }
};

}  // namespace rouse::activator
