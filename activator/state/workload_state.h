#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/scale_target.h"
#include "activator/members/members.h"
#include "activator/members/peer_group.h"
#include "activator/scaler/scaler.h"
#include "activator/state/environment_terms.h"
#include "activator/state/keep_awake.h"
#include "activator/state/lifecycle.h"
#include "activator/state/policy.h"
#include "activator/state/starts.h"
#include "base/event/clock.h"
#include "base/log/log.h"

namespace rouse::activator {

// What the parts of one workload share.
struct WorkloadState {
  Clock& clock;
  std::string name;  // Empty if it belongs to one service of one rouse.
  PeerGroup* peers = nullptr;
  // Null while nothing can be sized. It is const here, since only the Workload may resize.
  std::shared_ptr<const ScaleTarget> target;

  Members members;
  WorkloadPolicy policy;
  lifecycle::State lifecycle;
  Scaler scaler;
  Starts starts;
  KeepAwake keep_awake;
  // When it last counted as used without a request.
  std::optional<Instant> wanted_at;
  // A request may have ended then on any replica, by a service or a peer that is no longer there.
  std::optional<Instant> untraced_end;
  // Someone has asked for a wake that has yet to end.
  std::optional<WakeCause> wake_order;
  std::optional<EnvironmentTerms> environment;
  bool terminating = false;  // Its namespace is being deleted, so it must not be started.
  Instant may_doze_from = end_of_time;  // As far as its settings and its replicas go.
  // These three are set while it dozes.
  std::optional<DozeRecord> doze;
  WorkloadPolicy::Settings paused_by;  // The service whose `doze` counts for that, if known.
  bool resumes_before_stop = false;

  [[nodiscard]] Instant now() const { return clock.now(); }
  [[nodiscard]] Log log() const;
  [[nodiscard]] bool leading() const { return peers == nullptr || peers->leading(); }

  [[nodiscard]] const ObservedScale& observed() const;
  [[nodiscard]] ScaleTarget::Traits traits() const;
  [[nodiscard]] unsigned size() const { return observed().size.value_or(0); }
  [[nodiscard]] bool vacant() const;
  [[nodiscard]] bool synced() const;
  [[nodiscard]] bool stale() const;
  [[nodiscard]] config::Resources resources() const;  // Of one replica.

  [[nodiscard]] bool waking() const { return lifecycle::attempt_of(lifecycle) != nullptr; }
  [[nodiscard]] bool dozing() const { return std::holds_alternative<lifecycle::Dozing>(lifecycle); }
  // Whether an order to doze would be tried now.
  [[nodiscard]] bool can_doze() const { return now() >= may_doze_from; }
  // It dozes, and holds no more than its `doze.resources`.
  [[nodiscard]] bool paused() const {
    return lifecycle::dozing_at<lifecycle::Dozing::Paused, lifecycle::Dozing::Waiting>(lifecycle);
  }
  // It is paused, and waits to be resumed.
  [[nodiscard]] bool awaits_resume() const {
    return lifecycle::dozing_at<lifecycle::Dozing::Waiting>(lifecycle);
  }
  // A resume is being announced, or has been sent.
  [[nodiscard]] bool resuming() const {
    return lifecycle::dozing_at<lifecycle::Dozing::Announcing, lifecycle::Dozing::Resuming>(
        lifecycle);
  }
  // The place of a waiting resume in the order of wakes.
  [[nodiscard]] Instant resume_seniority() const;
  // When it has been idle for long enough to doze, going by that scaler.
  [[nodiscard]] Instant dozes_at(const Scaler& by) const;
  // Whether that replica is part of its doze, or of one that is stored and has yet to be taken up.
  [[nodiscard]] bool dozes(const std::string& replica) const;
  [[nodiscard]] bool has_dozers() const;
  [[nodiscard]] bool has_strangers() const;  // Replicas that run beside those.
  // Its replicas may be paused, so they get no request, probe or busy check.
  [[nodiscard]] bool sealed() const;
  // Whether a stop may go ahead, as far as a doze goes. Otherwise it waits for a resume.
  [[nodiscard]] bool stoppable() const;
  [[nodiscard]] bool any_ready() const;
  // That of the service which has most of it left.
  [[nodiscard]] Tenure tenure() const;
  // Whether its replicas must go for new settings.
  [[nodiscard]] bool outdated() const;
  // The need that a start must wait for, as a clause. Empty if none.
  [[nodiscard]] std::string needs_obstacle() const;

  // What only the workload knows of its use, and the same with that of all its services here.
  [[nodiscard]] Usage own_usage() const;
  void poll_usage(std::function<void(const Usage&)> callback) const;
};

}  // namespace rouse::activator
