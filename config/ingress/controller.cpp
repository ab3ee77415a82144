#include "config/ingress/controller.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/log/log.h"

namespace rouse::config::ingress {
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

Controller::Scope::Scope(Controller& controller, const std::string& namespace_name)
    : ingresses(controller.cluster_.watches.store<kube::Ingress>(kube::resources::ingresses,
                                                                 namespace_name),
                namespace_name, kube::everything(), [&controller] { controller.note_change(); }),
      services(controller.cluster_.watches.store<kube::ExposedService>(kube::resources::services,
                                                                       namespace_name),
               namespace_name, kube::everything(), [&controller] { controller.note_change(); }) {}

Controller::Controller(kube::Cluster& cluster, const Config& config, const Defaults& defaults,
                       KeyPairReader read_key_pair, std::function<void(const Routing&)> on_change)
    : cluster_(cluster),
      settings_(config.cluster),
      on_change_(std::move(on_change)),
      translator_(config, defaults),
      timer_(cluster.client.loop(), [this] { refresh(); }),
      class_(cluster.watches.store<kube::IngressClass>(kube::resources::ingress_classes, ""),
             kube::named(*settings_.ingress_class), [this] { note_change(); }),
      secrets_(cluster.client, settings_.namespaces.empty(), read_key_pair,
               [this] { note_change(); }),
      status_(cluster.client) {
  for (const std::string& name :
       std::set<std::string>(settings_.namespaces.begin(), settings_.namespaces.end())) {
    scopes_.emplace_back(*this, name);
  }
  if (scopes_.empty()) {
    scopes_.emplace_back(*this, "");
  }
  follow_own_service();
}

void Controller::configure(const Config& config, const Defaults& defaults) {
  if (std::exchange(settings_, config.cluster).publish != config.cluster.publish) {
    follow_own_service();
  }
  translator_.configure(config, defaults);
  refresh();
}

void Controller::follow_own_service() {
  own_service_.reset();
  if (settings_.publish && settings_.publish->service) {
    const auto& [namespace_name, name] = *settings_.publish->service;
    own_service_.emplace(
        cluster_.watches.store<kube::ExposedService>(kube::resources::services, namespace_name),
        namespace_name, kube::named(name), [this] { note_change(); });
  }
}

void Controller::set_leading(bool leading) {
  if (std::exchange(leading_, leading) != leading) {
    status_.stop();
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
  secrets_.follow(translation.secrets);
  if (routing_ != translation.routing) {
    on_change_(routing_.emplace(std::move(translation.routing)));
  }
  synced_ = synced_ || secrets_.settled();
  report(std::move(translation.problems));
  if (std::vector<std::string> addresses = own_addresses(); leading_ && !addresses.empty()) {
    status_.update(std::move(addresses), translation.ingresses, snapshot->ingresses);
  } else {
    status_.stop();
  }
  const Instant ended = cluster_.client.loop().now();
  rested_at_ = ended + std::max<Instant::duration>(shortest_rest, rest_factor * (ended - began));
}

// None until all has been listed, since a part could give a host to the wrong namespace. A
// namespace that refuses does not hold up the others.
std::optional<Snapshot> Controller::take_snapshot() {
  Snapshot snapshot{.is_default_class = is_default_class()};
  bool all_answered = has_answered(class_.watch());
  snapshot.lists = class_.watch().health().listed ? 1 : 0;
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
    snapshot.lists += ingresses.health().listed ? 1 : 0;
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

std::vector<std::string> Controller::own_addresses() {
  if (!own_service_) {
    return settings_.publish ? std::vector{*settings_.publish->address}
                             : std::vector<std::string>();
  }
  const auto found = own_service_->objects();
  std::vector<std::string> addresses;
  std::string lack = refusal_of(own_service_->watch());
  if (!found.empty() && !found.front()->addresses.empty()) {
    addresses = found.front()->addresses;
    lack.clear();
  } else if (lack.empty() && own_service_->watch().health().synced) {
    lack = fmt::format("the Service {} {}", settings_.publish->service->text(),
                       found.empty() ? "does not exist" : "has none");
  }
  if (is_news(lack_of_address_, lack)) {
    Log().warn("there is no address for the status of Ingresses: {}", lack);
  }
  return addresses;
}

}  // namespace rouse::config::ingress
