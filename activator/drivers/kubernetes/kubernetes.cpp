#include "activator/drivers/kubernetes/kubernetes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/drivers/kubernetes/doze_store.h"
#include "activator/drivers/kubernetes/endpoints.h"
#include "activator/drivers/kubernetes/paused_pods.h"
#include "activator/drivers/kubernetes/pod_slices.h"
#include "activator/drivers/kubernetes/rest_watch.h"
#include "activator/drivers/kubernetes/service_watch.h"
#include "activator/drivers/kubernetes/workload_target.h"
#include "base/memory/shared_value.h"
#include "config/model/service.h"
#include "kube/cluster.h"
#include "kube/workload_kinds.h"

namespace rouse::activator {
namespace {

constexpr Duration room_retry = 2s;

// The services of Kubernetes' own kinds share one copy of it.
SharedValue<kube::Resource> shared_workload_kind(const kube::Resource& resource) {
  static const std::array usual{SharedValue(kube::resources::deployments),
                                SharedValue(kube::resources::stateful_sets)};
  for (const auto& known : usual) {
    if (*known == resource) {
      return known;
    }
  }
  return SharedValue(resource);
}

class KubernetesSource final : public EndpointSource {
 public:
  KubernetesSource(kube::Cluster& cluster, const config::Service& service)
      : cluster_(cluster), lister_(service) {
    KubernetesSource::configure(service);
  }

  void configure(const config::Service& service) override {
    const auto& wanted = std::get<config::Kubernetes>(service.driver);
    if (!watch_ || watch_->settings() != wanted) {
      watch_.emplace(cluster_.watches, wanted, [this] { refresh_timer_.start_soon(); });
    }
    lister_.configure(service);
    scaled_ = service.scaled();
    refresh_timer_.start_soon();
  }

  std::shared_ptr<ScaleTarget> open_target() override { return named_ ? open(*named_) : nullptr; }
  std::shared_ptr<ScaleTarget> open_former_target() override {
    return former_ ? open(*former_) : nullptr;
  }

 private:
  struct Named {
    std::string namespace_name;
    std::string name;
    SharedValue<kube::Resource> resource;
    SharedValue<kube::Resource> watched_resource;
    std::string service;

    [[nodiscard]] WorkloadName workload() const { return {namespace_name, *resource, name}; }
  };

  // What it must remember only while there are pods or slices.
  struct PodState {
    PodState(Clock& clock, std::function<void()> on_review)
        : review_timer(clock, std::move(on_review)) {}

    Timer review_timer;
    PodSlices slices;
    PausedPods paused;
    std::optional<kube::Departures::Listener> departures;
  };

  std::shared_ptr<ScaleTarget> open(const Named& named) {
    has_opened_ = true;
    return open_workload(cluster_, named.workload(), *named.watched_resource, named.service,
                         last_outage_);
  }

  void refresh() {
    const ServiceView view = watch_->observe();
    // New settings may need a new watch. Until that has listed, the workload has not been let go.
    if (view.health.synced) {
      sync_workload(view);
    }
    sync_pod_state(view);
    ObservedEndpoints next{.synced = observed().synced || view.health.synced,
                           .stale = view.health.stale,
                           .workload = named_ ? named_->workload().full_title() : "",
                           .obstacle = view.health.outage};
    list_endpoints(view, next);
    next.rest = rest_in(view);
    if (!view.health.outage.empty() || std::exchange(in_outage_, false)) {
      in_outage_ = !view.health.outage.empty();
      last_outage_ = cluster_.client.loop().now();
    }
    if (!view.service_problem.empty()) {
      next.failure = {.cause = view.service_problem};
    } else if (scaled_ && !view.workload_problem.empty()) {
      next.failure = {.cause = view.workload_problem};
    } else if (!next.stale) {
      next.obstacle = obstacle_in(view, next);
    }
    if (scaled_ && view.leads_to_argo_template && next.failure != observed().failure) {
      warn_on_service(view);
    }
    if (view.lacks_room) {
      refresh_timer_.start(room_retry);
    }
    publish(std::move(next));
  }

  std::optional<ObservedEndpoints::Rest> rest_in(const ServiceView& view) {
    if (has_opened_ || !scaled_ || view.workload == nullptr || dozes_->observe()) {
      rest_watch_.reset();
      return std::nullopt;
    }
    if (!rest_watch_) {
      rest_watch_.emplace(cluster_, view.workload_name, [this] { refresh_timer_.start_soon(); });
    }
    return rest_watch_->observe(view);
  }

  void sync_workload(const ServiceView& view) {
    if (view.workload == nullptr || view.workload_name.full_title() != observed().workload) {
      rest_watch_.reset();
      if (pod_state_) {
        pod_state_->departures.reset();
      }
      if (observed().rest && !former_) {
        former_ = std::make_unique<Named>(*named_);
      }
    }
    if (view.workload == nullptr) {
      named_.reset();
      dozes_.reset();
      return;
    }
    named_ = {.namespace_name = view.workload_name.namespace_name,
              .name = view.workload_name.name,
              .resource = shared_workload_kind(view.workload_name.resource),
              .watched_resource = shared_workload_kind(view.watched_resource),
              .service = view.needs_no_service ? "" : watch_->settings().service};
    const std::string title = view.workload_name.full_title();
    if (title != observed().workload) {
      dozes_.reset();
    }
    if (scaled_ && !dozes_) {
      dozes_.emplace(cluster_.workload_states(), title, [this] { refresh_timer_.start_soon(); });
    }
  }

  void sync_pod_state(const ServiceView& view) {
    if (view.pods.empty() && view.slices.empty()) {
      // A new watch that has yet to list says nothing of the pods.
      if (view.health.synced) {
        pod_state_.reset();
      }
      return;
    }
    if (!pod_state_) {
      pod_state_ = std::make_unique<PodState>(cluster_.client.loop(),
                                              [this] { refresh_timer_.start_soon(); });
    }
    if (named_ && !pod_state_->departures) {
      pod_state_->departures.emplace(cluster_.departures, named_->workload().full_title(),
                                     [this] { relist(); });
    }
  }

  // At once, so that no endpoint outlasts the shrink that has stopped it.
  void relist() {
    ObservedEndpoints next = observed();
    list_endpoints(watch_->observe(), next);
    publish(std::move(next));
  }

  void list_endpoints(const ServiceView& view, ObservedEndpoints& next) {
    if (view.port == nullptr && !view.needs_no_service) {
      next.endpoints.clear();
      next.lapsed.clear();
      return;
    }
    lister_.set_app_protocol(view.port != nullptr ? view.port->app_protocol : "");
    lister_.set_probed(!view.needs_no_service);
    const auto doze = dozes_ ? dozes_->observe() : std::optional<DozeRecord>();
    std::vector<const kube::EndpointSlice*> slices;
    if (pod_state_) {
      const Instant now = cluster_.client.loop().now();
      lister_.set_paused(pod_state_->paused.sync(now, doze, view.pods));
      slices = pod_state_->slices.complete(view, now);
      pod_state_->review_timer.start_at(
          std::min(pod_state_->slices.review_at(), pod_state_->paused.review_at()));
    }
    const bool selects_pods = view.needs_no_service || !view.service->selector.empty();
    next.endpoints = lister_.list(view.port_name(), slices, selects_pods ? &view.pods : nullptr);
    next.reach = reach_in(view);
    next.lapsed = lister_.lapsed();
    if (pod_state_ && pod_state_->departures) {
      std::erase_if(next.endpoints, [this](const Endpoint& endpoint) {
        return pod_state_->departures->includes(endpoint.replica);
      });
    }
  }

  static ObservedEndpoints::Reach reach_in(const ServiceView& view) {
    using enum ObservedEndpoints::Reach;
    if (view.service == nullptr || !view.service->intercepted) {
      return routed;
    }
    return view.lists_rouse ? all : none;
  }

  static std::string obstacle_in(const ServiceView& view, const ObservedEndpoints& next) {
    if (!next.endpoints.empty()) {
      return next.reach == ObservedEndpoints::Reach::none
                 ? fmt::format(
                       "Service {} has {} in its selector, but rouse has no EndpointSlice for it",
                       view.service->name, kube::Service::intercept_key)
                 : "";
    }
    if (misses_its_pods(view)) {
      return view.workload_name.title() +
             (view.needs_no_service ? " has no pod yet" : " has no pod behind the Service yet");
    }
    for (const kube::Pod* pod : view.pods) {
      if (view.port != nullptr && pod->live() && !target_port_of(*pod, *view.port)) {
        return fmt::format("pod {} has no port named {}, the Service's targetPort", pod->name,
                           view.port->target);
      }
    }
    return {};
  }

  static bool misses_its_pods(const ServiceView& view) {
    return view.workload != nullptr && view.workload->replicas > 0U &&
           view.workload->status_replicas > 0 && std::ranges::none_of(view.pods, &kube::Pod::live);
  }

  // There is no workload to record it on.
  void warn_on_service(const ServiceView& view) {
    if (view.service != nullptr) {
      cluster_.events.record(
          {.api_version = "v1",
           .kind = "Service",
           .namespace_name = watch_->settings().namespace_name,
           .name = view.service->name,
           .uid = view.service->uid},
          {.warning = true, .reason = "WrongWorkload", .message = view.workload_problem});
    }
  }

  kube::Cluster& cluster_;
  // Many events of one read cost one refresh.
  Timer refresh_timer_{cluster_.client.loop(), [this] { refresh(); }};
  bool scaled_ = false;
  bool has_opened_ = false;
  bool in_outage_ = false;
  std::optional<Instant> last_outage_;  // For a target that has not seen it.
  std::optional<ServiceWatch> watch_;
  std::unique_ptr<PodState> pod_state_;
  EndpointLister lister_;
  std::optional<Named> named_;
  std::unique_ptr<Named> former_;
  std::optional<RestWatch> rest_watch_;
  std::optional<DozeStore> dozes_;
};

}  // namespace

std::shared_ptr<EndpointSource> open_kubernetes(kube::Cluster& cluster,
                                                const config::Service& service) {
  return std::make_shared<KubernetesSource>(cluster, service);
}

}  // namespace rouse::activator
