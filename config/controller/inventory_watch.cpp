#include "config/controller/inventory_watch.h"

#include <string_view>
#include <utility>

#include "config/controller/watch_health.h"
#include "kube/workload_kinds.h"

namespace rouse::config {
namespace {

// A wake changes its workload several times, and is more urgent than this.
constexpr Duration inventory_delay = 20ms;

kube::Annotations without_state(kube::Annotations annotations) {
  for (const std::string_view key :
       {kube::Workload::last_size_annotation, kube::Workload::pin_annotation,
        kube::CronJob::mark_annotation}) {
    annotations.erase(std::string(key.substr(key.find('/') + 1)));
  }
  return annotations;
}

kube::Reference reference_in(const kube::Resource& resource, const auto& object) {
  return {.api_version = resource.api_version(),
          .kind = resource.kind,
          .namespace_name = object.namespace_name,
          .name = object.name,
          .uid = object.uid};
}

WorkloadOutline outline_of(const kube::Resource& resource, const kube::Workload& workload) {
  return {.object = reference_in(resource, workload),
          .created = workload.created,
          .labels = workload.labels,
          .annotations = without_state(workload.annotations),
          .manager = workload.controller.kind};
}

size_t digest_of_inventory(const Inventory& inventory) {
  std::string all;
  const auto add = [&all](const auto&... texts) {
    (all.append(std::to_string(texts.size())).append(":").append(texts), ...);
  };
  const auto add_map = [&](const auto& map) {
    for (const auto& [key, value] : map) {
      add(key, value);
    }
    all += ';';
  };
  // These do not compile if they leave a member out.
  const auto& [workloads, cron_jobs, refusal] = inventory;
  add(refusal);
  for (const auto* outlines : {&workloads, &cron_jobs}) {
    for (const auto& [object, created, labels, annotations, manager] : *outlines) {
      add(object.kind, object.name, object.uid, created, manager);
      add_map(labels);
      add_map(annotations);
    }
  }
  return std::hash<std::string>()(all);
}

}  // namespace

InventoryWatch::Scope::Scope(InventoryWatch& owner, const std::string& name)
    : on_change([&owner, name] {
        owner.changed_.insert(name);
        if (!owner.timer_.running()) {
          owner.timer_.start(inventory_delay);
        }
      }),
      deployments(owner.cluster_.watches.store<kube::Workload>(kube::resources::deployments, name),
                  name, kube::everything(), on_change),
      stateful_sets(
          owner.cluster_.watches.store<kube::Workload>(kube::resources::stateful_sets, name), name,
          kube::everything(), on_change) {}

InventoryWatch::InventoryWatch(kube::Cluster& cluster, std::function<void()> on_change)
    : cluster_(cluster),
      on_change_(std::move(on_change)),
      timer_(cluster.client.loop(), [this] { on_timer(); }) {}

bool InventoryWatch::fill(const std::set<std::string>& namespaces, Snapshot& snapshot) {
  std::erase_if(scopes_, [&](const auto& each) { return !namespaces.contains(each.first); });
  for (const std::string& name : namespaces) {
    scopes_.try_emplace(name, *this, name);
  }
  std::set<std::string_view> environments;
  for (const NamespaceOutline* outline : snapshot.namespaces) {
    if (asks_to_sleep(*outline)) {
      environments.insert(outline->name);
    }
  }

  bool complete = true;
  for (auto& [name, scope] : scopes_) {
    const bool is_environment = environments.contains(name);
    if (is_environment != scope.cron_jobs.has_value()) {
      changed_.insert(name);
      scope.cron_jobs.reset();
      if (is_environment) {
        scope.cron_jobs.emplace(
            cluster_.watches.store<kube::CronJob>(kube::resources::cron_jobs, name), name,
            kube::everything(), scope.on_change);
      }
    }
    if (std::optional<Inventory> inventory = take_stock(scope)) {
      if (changed_.erase(name) > 0 || !scope.digest) {
        scope.digest = digest_of_inventory(*inventory);
      }
      snapshot.inventories.emplace(name, *std::move(inventory));
    } else {
      complete = complete && !is_environment;
    }
  }
  return complete;
}

std::optional<Inventory> InventoryWatch::take_stock(Scope& scope) {
  Inventory inventory;
  for (const auto* selection : {&scope.deployments, &scope.stateful_sets}) {
    const kube::Watch& watch = selection->watch();
    if (!has_answered(watch) && !scope.digest) {
      return std::nullopt;
    }
    if (!watch.health().listed) {
      scope.refusal = watch.health().refused ? refusal_of(watch) : scope.refusal;
      inventory.refusal = scope.refusal;
    }
    for (const kube::Workload* workload : selection->objects()) {
      inventory.workloads.push_back(outline_of(watch.wanted(), *workload));
    }
  }
  if (scope.cron_jobs) {
    for (const kube::CronJob* cron_job : scope.cron_jobs->objects()) {
      if (kube::Annotations own = without_state(cron_job->annotations); !own.empty()) {
        inventory.cron_jobs.push_back(
            {.object = reference_in(kube::resources::cron_jobs, *cron_job),
             .annotations = std::move(own)});
      }
    }
  }
  return inventory;
}

void InventoryWatch::on_timer() {
  for (const std::string& name : std::exchange(changed_, {})) {
    const auto scope = scopes_.find(name);
    if (scope == scopes_.end()) {
      continue;
    }
    if (const std::optional<Inventory> inventory = take_stock(scope->second)) {
      const size_t digest = digest_of_inventory(*inventory);
      if (std::exchange(scope->second.digest, digest) != digest) {
        on_change_();
      }
    }
  }
}

}  // namespace rouse::config
