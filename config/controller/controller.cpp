#include "config/controller/controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/log/log.h"
#include "config/model/config.h"

namespace rouse::config {
namespace {

// After a refresh, changes gather for a multiple of the time that it took. A lone change is thus
// applied at once, and a flood of them takes only a share of the loop.
constexpr int rest_factor = 3;
constexpr Duration shortest_rest = 10ms;

std::string refusal_of(const kube::Watch& watch) {
  return watch.health().refused ? watch.health().error->message : "";
}

// Being synced is not enough: a refusal may have given way to an outage before any list came.
bool has_answered(const kube::Watch& watch) {
  return watch.health().listed || watch.health().refused;
}

// Tells whether `text` says something that `last` did not.
bool is_news(std::string& last, const std::string& text) {
  return std::exchange(last, text) != text && !text.empty();
}

}  // namespace

Controller::Scope::Scope(Controller& controller, std::string name)
    : namespace_name(std::move(name)),
      ingresses(controller.cluster_.watches.store<kube::Ingress>(kube::resources::ingresses,
                                                                 namespace_name),
                namespace_name, kube::everything(), [&controller] { controller.note_change(); }),
      services(controller.cluster_.watches.store<kube::Service>(kube::resources::services,
                                                                namespace_name),
               namespace_name, kube::everything(), [&controller] { controller.note_change(); }) {}

Controller::Controller(kube::Cluster& cluster, const Config& config, const Defaults& defaults,
                       SecretReaders readers, std::function<void(const Routing&)> on_change)
    : cluster_(cluster),
      settings_(config.cluster),
      on_change_(std::move(on_change)),
      translator_(config, defaults),
      timer_(cluster.client.loop(), [this] { refresh(); }),
      class_(cluster.watches.store<kube::IngressClass>(kube::resources::ingress_classes, ""),
             kube::named(*settings_.ingress_class), [this] { note_change(); }),
      record_(cluster.client, settings_, [this] { note_change(); }),
      secrets_(cluster.client, settings_.namespaces.empty(), readers, [this] { note_change(); }),
      status_(cluster.client) {
  for (const std::string& name :
       std::set<std::string>(settings_.namespaces.begin(), settings_.namespaces.end())) {
    scopes_.emplace_back(*this, name);
  }
  if (scopes_.empty()) {
    scopes_.emplace_back(*this, "");
  }
  watch_own_service();
}

void Controller::configure(const Config& config, const Defaults& defaults) {
  if (std::exchange(settings_, config.cluster).publish != config.cluster.publish) {
    watch_own_service();
  }
  translator_.configure(config, defaults);
  refresh();
}

void Controller::watch_own_service() {
  own_service_.reset();
  if (settings_.publish && settings_.publish->service) {
    const auto& [namespace_name, name] = *settings_.publish->service;
    own_service_.emplace(
        cluster_.watches.store<kube::Service>(kube::resources::services, namespace_name),
        namespace_name, kube::named(name), [this] { note_change(); });
  }
}

void Controller::set_leading(bool leading) {
  if (std::exchange(leading_, leading) != leading) {
    status_.stop();
    record_.stop();
    note_change();
  }
}

void Controller::note_change() {
  if (!timer_.running()) {
    timer_.start_at(rested_at_);
  }
}

void Controller::refresh() {
  const Instant began = cluster_.client.loop().now();
  const std::optional<Snapshot> snapshot = take_snapshot();
  if (!snapshot) {
    return;
  }
  Translation translation = translator_.translate(*snapshot, secrets_.states());
  secrets_.select(translation.secrets);
  if (routing_ != translation.routing) {
    on_change_(routing_.emplace(std::move(translation.routing)));
  }
  synced_ = synced_ || secrets_.settled();
  report(std::move(translation.problems));
  record_owners(std::move(translation.owners));
  if (auto addresses = own_addresses(); leading_ && addresses) {
    status_.update(*std::move(addresses), translation.standings, snapshot->ingresses);
  } else {
    status_.stop();
  }
  const Instant ended = cluster_.client.loop().now();
  rested_at_ = ended + std::max<Instant::duration>(shortest_rest, rest_factor * (ended - began));
}

// None until all has been listed, since a part could give a host to the wrong namespace. A
// namespace that refuses does not hold up the others.
std::optional<Snapshot> Controller::take_snapshot() {
  Snapshot snapshot{.is_default_class = is_default_class(), .recorded = record_.read()};
  if (is_news(record_refusal_, refusal_of(record_.watch()))) {
    Log().warn("the owners of hosts are not recorded, so a restart may change them: {}",
               record_refusal_);
  }
  bool all_answered = has_answered(class_.watch()) && has_answered(record_.watch());
  bool any_listed = false;
  for (Scope& scope : scopes_) {
    const kube::Watch& ingresses = scope.ingresses.watch();
    const kube::Watch& services = scope.services.watch();
    const std::string refusal = refusal_of(ingresses.health().refused ? ingresses : services);
    if (is_news(scope.refusal, refusal)) {
      Log().error("cannot follow Ingresses: {}", refusal);
    }
    all_answered = all_answered && has_answered(ingresses) && has_answered(services);
    any_listed = any_listed || (ingresses.health().listed && services.health().listed);
    if (!ingresses.health().listed) {
      snapshot.unlisted.insert(scope.namespace_name);
    }
    std::ranges::copy(scope.ingresses.objects(), std::back_inserter(snapshot.ingresses));
    std::ranges::copy(scope.services.objects(), std::back_inserter(snapshot.services));
  }
  return routing_ || (all_answered && any_listed) ? std::optional(std::move(snapshot))
                                                  : std::nullopt;
}

bool Controller::is_default_class() {
  if (is_news(class_refusal_, refusal_of(class_.watch()))) {
    Log().info("Ingresses that name no class are not served: {}", class_refusal_);
  }
  return std::ranges::any_of(class_.objects(), &kube::IngressClass::is_default);
}

void Controller::report(Problems problems) {
  for (const auto& [uid, known] : problems.by_uid()) {
    const kube::Reference& object = known.object;
    for (const Problem& problem : known.problems) {
      if (!logged_.has(uid, problem)) {
        Log().warn("{} {}/{}: {}", object.kind, object.namespace_name, object.name,
                   problem.message);
      }
      if (leading_ && !recorded_.has(uid, problem)) {
        cluster_.events.record(
            object,
            {.warning = true, .reason = std::string(problem.reason), .message = problem.message});
      }
    }
  }
  if (leading_) {
    recorded_ = problems;
  }
  logged_ = std::move(problems);
}

// A watch that lags could miss an Ingress, whose host would then be struck from the record.
void Controller::record_owners(ingress::HostsByNamespace owners) {
  const auto lags = [](const Scope& scope) {
    const kube::Watch::Health& health = scope.ingresses.watch().health();
    return health.error && !health.refused;
  };
  if (leading_ && !record_.watch().health().error && std::ranges::none_of(scopes_, lags)) {
    record_.update(std::move(owners));
  } else {
    record_.stop();
  }
}

// Unset if they are not known. A load balancer that is pending is known to have none.
std::optional<std::vector<std::string>> Controller::own_addresses() {
  if (!own_service_) {
    return settings_.publish ? std::optional(std::vector{*settings_.publish->address})
                             : std::nullopt;
  }
  const auto found = own_service_->objects();
  std::string lack = refusal_of(own_service_->watch());
  if (!found.empty() && !found.front()->addresses.empty()) {
    lack.clear();
  } else if (lack.empty() && own_service_->watch().health().synced) {
    lack = fmt::format("the Service {} {}", settings_.publish->service->text(),
                       found.empty() ? "does not exist" : "has none yet");
  }
  if (is_news(lack_of_address_, lack)) {
    Log().warn("there is no address for the status of Ingresses: {}", lack);
  }
  return found.empty() ? std::nullopt : std::optional(found.front()->addresses);
}

}  // namespace rouse::config
