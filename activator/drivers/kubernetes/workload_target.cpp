#include "activator/drivers/kubernetes/workload_target.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "activator/drivers/kubernetes/doze_store.h"
#include "activator/drivers/kubernetes/replicas.h"
#include "activator/drivers/kubernetes/resizer.h"
#include "activator/drivers/kubernetes/restraints.h"
#include "activator/drivers/kubernetes/state_store.h"
#include "activator/drivers/kubernetes/troubles.h"
#include "activator/drivers/kubernetes/workload_watch.h"
#include "base/log/log.h"
#include "kube/cluster.h"

namespace rouse::activator {
namespace {

// Each of a controller's watches backs off by itself, for up to a minute each after a refused
// connection, a 410 and a 429. Then it has to list.
constexpr Duration controller_recovery = 4min;

class WorkloadTarget final : public ScaleTarget {
 public:
  WorkloadTarget(kube::Cluster& cluster, const WorkloadName& name,
                 const kube::Resource& watched_resource, const std::string& service,
                 std::optional<Instant> last_outage)
      : cluster_(cluster),
        watch_(cluster.watches, name, watched_resource, service, on_news_),
        controller_lags_until_(last_outage ? *last_outage + controller_recovery : Instant{}) {
    on_news_();
  }
  ~WorkloadTarget() override {
    if (!departing_.empty()) {
      cluster_.departures.announce(name().full_title(), {});
    }
  }

  [[nodiscard]] Traits traits() const override { return {.keeps_doze = true}; }

  void resize(unsigned from, unsigned to, const std::vector<std::string>& victims) override {
    // The victims were chosen by the last observation, and a watch may have had news since.
    const Premises plan = Premises::of(observed());
    refresh();
    const ObservedScale& latest = observed();
    const bool may_shrink = !latest.stale && !latest.shrink_ban && Premises::of(latest) == plan;
    const bool may_grow = from > 0 || wake_ban_.empty();
    if (object_ && (to > from ? may_grow : may_shrink)) {
      const WorkloadView view = observe();
      written_while_stale_ = view.health.stale;
      object_->resizer.resize(view, latest, from, to, victims);
      refresh();
    }
  }

  // What has been watched stays so, since the wake at an opt-out needs it.
  void set_scaled(bool scaled) override {
    if (!scaled || autoscalers_) {
      return;
    }
    stored_.emplace(cluster_.workload_states(), name().full_title(), on_news_);
    dozes_.emplace(cluster_.workload_states(), name().full_title(), on_news_);
    autoscalers_.emplace(
        autoscalers_in(cluster_.watches, name().namespace_name), name().namespace_name,
        kube::HorizontalPodAutoscaler::for_target(name().resource.kind, name().name), on_news_);
    on_news_();
  }

  void preflight(const std::function<void(std::optional<Failure>)>& callback) override {
    callback(wake_ban_.empty() ? std::nullopt : std::optional(Failure{.cause = wake_ban_}));
  }

  void store(const StoredState& state) override {
    set_scaled(true);
    stored_->store(state);
    // No refresh here, which would hide news from the check in a resize() that follows.
    ObservedScale next = observed();
    next.stored = stored_->state();
    publish(std::move(next));
  }
  void store_doze(const std::optional<DozeRecord>& record) override {
    set_scaled(true);
    if (dozes_) {
      dozes_->store(record);
    }
    ObservedScale next = observed();
    add_doze(next);
    publish(std::move(next));
  }
  [[nodiscard]] bool delays_exit() const override { return stored_ && stored_->writing(); }

  void record(const Event& event) override {
    if (object_) {
      cluster_.events.record(
          {.api_version = name().resource.api_version(),
           .kind = name().resource.kind,
           .namespace_name = name().namespace_name,
           .name = name().name,
           .uid = object_->resizer.scale().uid()},
          {.warning = event.warning, .reason = event.reason, .message = event.message});
    }
  }

 private:
  // What ends with the object, when a workload is deleted and made again.
  struct Object {
    Object(kube::Client& client, const WorkloadView& view, std::function<void()> on_change)
        : resizer(client, view, std::move(on_change), {}) {}

    Resizer resizer;
    ReplicaLister replicas;
    Troubles troubles;
  };

  [[nodiscard]] const WorkloadName& name() const { return watch_.name(); }
  [[nodiscard]] Instant now() const { return cluster_.client.loop().now(); }

  WorkloadView observe() {
    WorkloadView view = watch_.observe();
    view.storing = stored_ && stored_->writing();
    return view;
  }

  void refresh() {
    const WorkloadView view = observe();
    ObservedScale next{.synced = view.health.synced, .stale = view.health.stale};
    sync_outage(view);
    Instant review_at = end_of_time;
    if (view.workload != nullptr) {
      review_at = add_workload(view, next);
    } else {
      object_.reset();
      wake_ban_.clear();
      next.failure = {.cause = fmt::format("there is no {} in namespace {}", name().title(),
                                           name().namespace_name)};
    }
    add_doze(next);
    add_errors(view, next);
    next.synced = observed().synced || (next.synced && (next.size || next.failure));
    review_timer_.start_at(review_at);
    if (!next.synced) {
      // A size of 0 without the size to wake to would invite a wrong wake.
      publish({.stale = true, .obstacle = std::move(next.obstacle)});
      return;
    }

    auto departing = object_ ? object_->replicas.condemned().uids() : std::set<std::string>();
    if (departing != departing_ || (observed().resizing && !next.resizing)) {
      departing_ = std::move(departing);
      cluster_.departures.announce(name().full_title(), departing_);
    }
    publish(std::move(next));
  }

  // Returns when time alone will change what it has added.
  Instant add_workload(const WorkloadView& view, ObservedScale& next) {
    if (!object_ || object_->resizer.scale().uid() != view.workload->uid) {
      object_.emplace(cluster_.client, view, on_news_);
    }
    next.resources = view.workload->requests;
    add_stored(*view.workload, next);
    const kube::HorizontalPodAutoscaler* autoscaler = add_autoscaler(next);
    object_->resizer.observe(view, next);
    object_->replicas.add(view, now(), next);
    Restraints restraints = restraints_on(view, autoscaler);
    next.shrink_ban = std::move(restraints.shrink_ban);
    wake_ban_ = std::move(restraints.wake_ban);
    const Instant thaw = freeze_after_outage(next);
    object_->resizer.reconcile(view, controller_lags_until_, next);

    const Troubles::Verdict verdict = object_->troubles.judge(view.pods, now());
    if (next.size > 0U && !next.stale) {
      const bool none = next.replicas.empty() && std::ranges::none_of(view.pods, &kube::Pod::live);
      next.obstacle = none ? lack_of_pods(view) : verdict.obstacle;
      next.failure = verdict.failure;
    } else if (next.size == 0U && !wake_ban_.empty()) {
      next.failure = {.cause = wake_ban_};
    }
    return std::min({verdict.review_at, object_->replicas.condemned().review_at(), thaw});
  }

  void sync_outage(const WorkloadView& view) {
    if (!view.health.outage.empty()) {
      controller_lags_until_ = end_of_time;
    } else if (controller_lags_until_ == end_of_time) {
      controller_lags_until_ = now() + controller_recovery;
    }
  }

  // A ReplicaSet's controller may hear of a new size before it hears of the pods again, and then
  // chooses by readiness and costs from before the outage. For a custom kind every pod would be out
  // of rotation for as long as its controller lags. Returns when that ends.
  Instant freeze_after_outage(ObservedScale& next) const {
    if (now() >= controller_lags_until_ || name().is_stateful_set() || next.size <= 1U) {
      return end_of_time;
    }
    next.why_frozen = fmt::format(
        "since the API server was away, the controller of {} may not know which pod to stop",
        name().title());
    return controller_lags_until_;
  }

  // rouse works on without the right to it.
  void add_optional_watch(const kube::Watch& watch, std::string_view loss, ObservedScale& next) {
    const kube::Watch::Health& health = watch.health();
    next.synced = next.synced && health.synced;
    next.stale = next.stale || !health.synced || (health.error && !health.refused);
    if (health.refused && refusals_logged_.insert(&watch).second) {
      Log(name().full_title()).warn("{}: {}", loss, health.error->message);
    }
  }

  void add_stored(const kube::Workload& workload, ObservedScale& next) {
    if (!stored_) {
      return;
    }
    add_optional_watch(stored_->watch(), "a restart would lose its pin and its last size", next);
    if (const auto warning = stored_->observe(workload)) {
      Log(name().full_title()).warn("{}", warning->message);
      record(*warning);
    }
    next.stored = stored_->state();
  }

  void add_doze(ObservedScale& next) {
    if (dozes_) {
      next.doze = dozes_->observe();
      next.storing_doze = dozes_->storing();
    }
  }

  const kube::HorizontalPodAutoscaler* add_autoscaler(ObservedScale& next) {
    if (!autoscalers_) {
      return nullptr;
    }
    add_optional_watch(autoscalers_->watch(), "an autoscaler of it would go unnoticed", next);
    const auto found = autoscalers_->objects();
    if (found.empty()) {
      return nullptr;
    }
    next.autoscaler = found.front()->title();
    next.autoscaler_min = std::max(found.front()->min_replicas, 1U);
    return found.front();
  }

  [[nodiscard]] std::string lack_of_pods(const WorkloadView& view) const {
    const std::string& reason = view.workload->replica_failure;
    return reason.empty() ? name().title() + " has no pod yet"
                          : fmt::format("{} cannot make a pod: {}", name().title(), reason);
  }

  // These say more than the state of the pods does, so they take its place.
  void add_errors(const WorkloadView& view, ObservedScale& next) const {
    const auto add = [&next](const std::optional<kube::Error>& error, bool may_pass) {
      if (error && error->refusal() && !error->unsent && !may_pass) {
        next.failure = {.cause = error->message};
      } else if (error) {
        next.obstacle = error->message;
      }
    };
    if (object_) {
      // A server that is starting refuses what it will soon allow, and what runs has not failed.
      add(object_->resizer.scale().write_error(), written_while_stale_ || next.size > 0U);
      add(object_->resizer.scale().read_error(), view.health.stale);
    }
    if (!view.health.outage.empty()) {
      next.obstacle = view.health.outage;
    }
    if (!view.health.refusals.empty()) {
      next.failure = {.cause = fmt::to_string(fmt::join(view.health.refusals, "; "))};
    }
  }

  kube::Cluster& cluster_;
  // Many events of one read cost one refresh.
  Timer refresh_timer_{cluster_.client.loop(), [this] { refresh(); }};
  Timer review_timer_{cluster_.client.loop(), [this] { refresh(); }};
  std::function<void()> on_news_ = [this] { refresh_timer_.start_soon(); };
  WorkloadWatch watch_;
  std::optional<Object> object_;
  std::set<std::string> departing_;
  std::string wake_ban_;
  Instant controller_lags_until_;
  bool written_while_stale_ = false;
  std::optional<kube::Store<kube::HorizontalPodAutoscaler>::Selection> autoscalers_;
  std::optional<StateStore> stored_;
  std::optional<DozeStore> dozes_;
  std::set<const kube::Watch*> refusals_logged_;
};

}  // namespace

std::shared_ptr<ScaleTarget> open_workload(kube::Cluster& cluster, const WorkloadName& name,
                                           const kube::Resource& watched_resource,
                                           const std::string& service,
                                           std::optional<Instant> last_outage) {
  return std::make_shared<WorkloadTarget>(cluster, name, watched_resource, service, last_outage);
}

}  // namespace rouse::activator
