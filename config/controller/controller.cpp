#include "config/controller/controller.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "base/log/log.h"
#include "config/controller/gateway_watch.h"
#include "config/controller/watch_health.h"
#include "config/model/config.h"

namespace rouse::config {
namespace {

// A round needs some KiB for each route and service, and malloc would keep them. The delay lets a
// series of rounds use the same pages.
constexpr size_t size_worth_tidying = 500;
constexpr Duration tidy_delay = 3s;

// The namespace of a kubeconfig's context is not where rouse runs.
std::string namespace_of_rouse(const Cluster& settings, const kube::Cluster& cluster) {
  if (settings.peers) {
    return settings.peers->service.namespace_name;
  }
  return settings.kubeconfig || settings.context ? "" : cluster.home();
}

// Replaces only what lies between the first difference and the last. Tells whether there was any.
bool patch_route_entries(std::vector<RouteEntry>& kept, std::vector<RouteEntry> fresh) {
  const auto [kept_first, fresh_first] = std::ranges::mismatch(kept, fresh);
  const auto [kept_last, fresh_last] =
      std::mismatch(kept.rbegin(), std::reverse_iterator(kept_first), fresh.rbegin(),
                    std::reverse_iterator(fresh_first));
  const bool differ = kept_first != kept_last.base() || fresh_first != fresh_last.base();
  kept.insert(kept.erase(kept_first, kept_last.base()), std::move_iterator(fresh_first),
              std::move_iterator(fresh_last.base()));
  return differ;
}

}  // namespace

Controller::Scope::Scope(Controller& controller, std::string name)
    : namespace_name(std::move(name)),
      services(controller.cluster_.watches.store<kube::Service>(kube::resources::services,
                                                                namespace_name),
               namespace_name, kube::everything(), [&controller] { controller.note_change(); }) {}

Controller::Controller(kube::Cluster& cluster, const Config& config, const Defaults& defaults,
                       SecretReaders readers, std::function<void(const Routing&)> on_change)
    : cluster_(cluster),
      scope_names_(config.cluster.namespaces.begin(), config.cluster.namespaces.end()),
      home_(namespace_of_rouse(config.cluster, cluster)),
      on_change_(std::move(on_change)),
      translator_(config, defaults),
      timer_(cluster.client.loop(), [this] { refresh(); }),
      trim_(cluster.client.loop(), tidy_delay),
      inventories_(cluster, [this] { note_change(); }),
      secrets_(cluster.client, scope_names_.empty(), readers, [this] { note_change(); }),
      reporter_(cluster.client.loop(), cluster.events) {
  if (scope_names_.empty()) {
    scope_names_.insert("");
  }
  if (!config.cluster.advertise) {
    slice_holders_.emplace();
  }
  if (config.cluster.ingress_class) {
    ingresses_.emplace(cluster, config.cluster, scope_names_, [this] { note_change(); });
  }
  if (config.cluster.gateway_controller) {
    gateways_ = std::make_unique<GatewayWatch>(cluster, scope_names_, [this] { note_change(); });
  }
  for (const std::string& name : scope_names_) {
    scopes_.emplace_back(*this, name);
  }
  watch_namespaces(config.cluster.environments);
  note_change();  // Another part may have had the Services listed already.
}

Controller::~Controller() = default;

void Controller::configure(const Config& config, const Defaults& defaults) {
  if (ingresses_) {
    ingresses_->configure(config.cluster);
  }
  watch_namespaces(config.cluster.environments);
  translator_.configure(config, defaults);
  refresh();
}

void Controller::watch_namespaces(bool for_environments) {
  has_environments_ = for_environments;
  if (!for_environments && !gateways_) {
    namespaces_.reset();
  } else if (!namespaces_) {
    namespaces_.emplace(cluster_.client, scope_names_, [this] { note_change(); });
  }
}

void Controller::set_leading(bool leading) {
  if (std::exchange(leading_, leading) != leading) {
    reporter_.set_leading(leading);
    if (ingresses_) {
      ingresses_->stop_writing();
    }
    if (gateways_) {
      gateways_->stop_writing();
    }
    note_change();
  }
}

void Controller::set_slice_holders(SliceHolders holders) {
  if (holders != slice_holders_) {
    slice_holders_ = std::move(holders);
    note_change();
  }
}

void Controller::note_change() {
  if (!timer_.running()) {
    timer_.start_at(pacer_.next());
  }
}

void Controller::refresh() {
  const Instant began = cluster_.client.loop().now();
  if (std::optional<Routing> routing = run_round()) {
    // The first takes far longer than the others, and rouse is not ready until some have followed.
    const bool is_first = !routing_;
    publish(*std::move(routing));
    synced_ = synced_ || secrets_.settled();
    if (!is_first) {
      pacer_.note_round(began, cluster_.client.loop().now());
    }
  }
}

// What it writes leaves only when the loop goes on, and so after the routes.
std::optional<Routing> Controller::run_round() {
  const std::optional<Snapshot> snapshot = take_snapshot();
  if (!snapshot) {
    return std::nullopt;
  }
  Translation translation = translator_.translate(*snapshot, secrets_.states());
  secrets_.select(translation.secrets);
  reporter_.report(std::move(translation.problems), std::move(translation.unused));
  if (ingresses_ && leading_) {
    ingresses_->write(*snapshot, translation);
  }
  if (gateways_ && leading_) {
    gateways_->write(translator_.gateway_report());
  }
  return std::move(translation.routing);
}

// Whatever lasts and is allocated among a round's garbage keeps those pages from going back to the
// system. So the old entries stay, and the route table is made once the garbage has gone.
void Controller::publish(Routing routing) {
  if (routing.routes.size() + routing.services.size() >= size_worth_tidying) {
    trim_.trim_soon();
  }
  std::vector<RouteEntry> entries =
      routing_ ? std::exchange(routing_->routes, {}) : std::vector<RouteEntry>();
  const bool has_new_entries = patch_route_entries(entries, std::exchange(routing.routes, {}));
  const bool differs = has_new_entries || routing_ != routing;
  if (differs) {
    routing_ = std::move(routing);
  }
  routing_->routes = std::move(entries);
  if (differs) {
    on_change_(*routing_);
  }
}

// None until all has been listed, since a part could give a host to the wrong namespace, or show a
// member without its environment. A namespace that refuses does not hold up the others.
std::optional<Snapshot> Controller::take_snapshot() {
  if (!slice_holders_) {
    return std::nullopt;
  }
  Snapshot snapshot{.slice_holders = *slice_holders_, .home = home_};
  bool all_answered = !ingresses_ || ingresses_->fill(snapshot);
  bool any_listed = false;
  for (Scope& scope : scopes_) {
    const kube::Watch& watch = scope.services.watch();
    if (is_news(scope.refusal, refusal_of(watch))) {
      Log().error("cannot follow Services: {}", scope.refusal);
    }
    all_answered = all_answered && has_answered(watch);
    any_listed =
        any_listed || (watch.health().listed && !snapshot.unlisted.contains(scope.namespace_name));
    std::ranges::copy(scope.services.objects(), std::back_inserter(snapshot.services));
  }
  all_answered = (!namespaces_ || namespaces_->answered()) && all_answered;
  if (has_environments_) {
    namespaces_->fill(snapshot);
  }
  if (gateways_) {
    all_answered = gateways_->fill(snapshot, *namespaces_) && all_answered;
  }
  all_answered =
      inventories_.fill(translator_.namespaces_in_use(snapshot), snapshot) && all_answered;
  return routing_ || (all_answered && any_listed) ? std::optional(std::move(snapshot))
                                                  : std::nullopt;
}

}  // namespace rouse::config
