#include "config/controller/ingress_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/log/log.h"
#include "config/controller/watch_health.h"

namespace rouse::config {

IngressWatch::Scope::Scope(IngressWatch& owner, std::string name)
    : namespace_name(std::move(name)),
      ingresses(
          owner.cluster_.watches.store<kube::Ingress>(kube::resources::ingresses, namespace_name),
          namespace_name, kube::everything(), owner.on_change_) {}

IngressWatch::IngressWatch(kube::Cluster& cluster, const Cluster& settings,
                           const std::set<std::string>& scopes, std::function<void()> on_change)
    : cluster_(cluster),
      settings_(settings),
      on_change_(std::move(on_change)),
      classes_(cluster.watches.store<kube::IngressClass>(kube::resources::ingress_classes, ""),
               kube::everything(), on_change_),
      record_(cluster.client, settings, on_change_),
      status_(cluster.client) {
  for (const std::string& name : scopes) {
    scopes_.emplace_back(*this, name);
  }
  watch_own_service();
}

void IngressWatch::configure(const Cluster& settings) {
  if (std::exchange(settings_, settings).publish != settings.publish) {
    watch_own_service();
  }
}

void IngressWatch::watch_own_service() {
  own_service_.reset();
  if (settings_.publish && settings_.publish->service) {
    const auto& [namespace_name, name] = *settings_.publish->service;
    own_service_.emplace(
        cluster_.watches.store<kube::Service>(kube::resources::services, namespace_name),
        namespace_name, kube::named(name), on_change_);
  }
}

bool IngressWatch::fill(Snapshot& snapshot) {
  if (is_news(class_refusal_, refusal_of(classes_.watch()))) {
    Log().info("Ingresses that name no class are not served: {}", class_refusal_);
  }
  if (is_news(record_refusal_, refusal_of(record_.watch()))) {
    Log().warn("the owners of hosts are not recorded, so a restart may change them: {}",
               record_refusal_);
  }
  find_own_addresses();
  snapshot.classes = classes_.objects();
  snapshot.is_default_class = std::ranges::any_of(snapshot.classes, [this](const auto* each) {
    return each->is_default && each->name == settings_.ingress_class;
  });
  snapshot.recorded = record_.read();
  bool all_answered = has_answered(classes_.watch()) && has_answered(record_.watch());
  for (Scope& scope : scopes_) {
    const kube::Watch& watch = scope.ingresses.watch();
    if (is_news(scope.refusal, refusal_of(watch))) {
      Log().error("cannot follow Ingresses: {}", scope.refusal);
    }
    all_answered = all_answered && has_answered(watch);
    if (!watch.health().listed) {
      snapshot.unlisted.insert(scope.namespace_name);
    }
    std::ranges::copy(scope.ingresses.objects(), std::back_inserter(snapshot.ingresses));
  }
  return all_answered;
}

void IngressWatch::write(const Snapshot& snapshot, const Translation& translation) {
  // A watch that lags could miss an Ingress, whose host would then be struck from the record.
  const auto lags = [](const Scope& scope) {
    const kube::Watch::Health& health = scope.ingresses.watch().health();
    return health.error && !health.refused;
  };
  if (!record_.watch().health().error && std::ranges::none_of(scopes_, lags)) {
    record_.update(translation.owners);
  } else {
    record_.stop();
  }
  if (own_addresses_) {
    status_.update(*own_addresses_, translation.standings, snapshot.ingresses);
  } else {
    status_.stop();
  }
}

void IngressWatch::stop_writing() {
  status_.stop();
  record_.stop();
}

void IngressWatch::find_own_addresses() {
  if (!own_service_) {
    own_addresses_ =
        settings_.publish ? std::optional(std::vector{*settings_.publish->address}) : std::nullopt;
    return;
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
  own_addresses_ = found.empty() ? std::nullopt : std::optional(found.front()->addresses);
}

}  // namespace rouse::config
