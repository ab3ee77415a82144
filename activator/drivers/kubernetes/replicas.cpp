#include "activator/drivers/kubernetes/replicas.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

#include "base/text/text.h"

namespace rouse::activator {
namespace {

// Unset if the pod is not one of the StatefulSet's.
std::optional<unsigned> ordinal_of(const kube::Pod& pod, const kube::Workload& set) {
  const std::string prefix = set.name + "-";
  const auto number = pod.name.starts_with(prefix)
                          ? parse_number<unsigned>(std::string_view(pod.name).substr(prefix.size()))
                          : std::nullopt;
  if (!number) {
    return std::nullopt;
  }
  return *number >= set.first_ordinal ? *number - set.first_ordinal
                                      : std::numeric_limits<unsigned>::max();
}

// With several ReplicaSets, a Deployment shares a change of size out among them.
bool in_mid_rollout(const kube::Workload& deployment, const std::vector<const kube::Pod*>& pods) {
  std::set<std::string> templates;
  for (const kube::Pod* pod : pods) {
    const auto hash = pod->labels.find("pod-template-hash");
    if (pod->live()) {
      templates.insert(hash == pod->labels.end() ? "" : hash->second);
    }
  }
  return !deployment.observed || deployment.replacing || templates.size() > 1;
}

// A partition or OnDelete leaves old pods for good, so those are no rollout in progress.
bool stateful_set_rolls_out(const WorkloadView& view, unsigned size) {
  const kube::Workload::Rollout& rollout = view.workload->rollout;
  return (rollout.partition == 0 && rollout.unfinished) ||
         std::ranges::any_of(view.pods, [&](const kube::Pod* pod) {
           const auto ordinal = ordinal_of(*pod, *view.workload);
           const auto revision = pod->labels.find("controller-revision-hash");
           return ordinal >= rollout.partition && ordinal < size && !rollout.revision.empty() &&
                  revision != pod->labels.end() && revision->second != rollout.revision;
         });
}

bool rolls_out(const WorkloadView& view, unsigned size) {
  const kube::Workload::Rollout& rollout = view.workload->rollout;
  if (size == 0 || rollout.paused) {
    return false;
  }
  if (view.name.is_stateful_set()) {
    return stateful_set_rolls_out(view, size);
  }
  if (view.name.is_deployment()) {
    return rollout.unfinished || view.workload->replacing;
  }
  return rollout.partition == 0 && rollout.unfinished;
}

std::map<std::string, double> cpu_limits_of(const kube::Pod& pod) {
  std::map<std::string, double> limits;
  if (pod.cpu_limit > 0) {
    limits[""] = pod.cpu_limit;
  }
  for (const kube::Container& container : pod.containers) {
    if (container.role != kube::Container::Role::init && container.cpu_limit > 0) {
      limits[container.name] = container.cpu_limit;
    }
  }
  return limits;
}

// An init container that fails is tried again, as part of the same start.
bool start_is_over(const kube::Pod& pod) {
  return pod.ready || (pod.runs() && pod.unready_since_starting()) ||
         std::ranges::any_of(pod.containers, [](const kube::Container& container) {
           return container.role == kube::Container::Role::main && container.last_exit;
         });
}

// With several containers, the one that has restarted need not be the one that was paused.
std::string run_of(const kube::Pod& pod) {
  constexpr auto main = kube::Container::Role::main;
  return std::ranges::count(pod.containers, main, &kube::Container::role) == 1
             ? std::to_string(
                   std::ranges::find(pod.containers, main, &kube::Container::role)->restarts)
             : "";
}

}  // namespace

void ReplicaLister::add(const WorkloadView& view, Instant now, ObservedScale& scale) {
  const auto size = scale.size.value_or(0);
  scale.rolling_out = rolls_out(view, size);
  if (view.bare_endpoints) {
    condemned_ = {};
    for (const kube::EndpointSlice::Endpoint* endpoint : *view.bare_endpoints) {
      scale.replicas.push_back(
          {.key = endpoint->key(), .name = endpoint->ip.text(), .running = true, .started = true});
    }
    return;
  }
  if (view.name.is_stateful_set()) {
    sync_condemned(view, now, scale);
  }
  add_pods(view, scale);
  count_restarts(view, scale);
  if (view.workload->replica_failure.find("exceeded quota") != std::string::npos &&
      size > scale.replicas.size()) {
    scale.unschedulable += size - static_cast<unsigned>(scale.replicas.size());
  }
  scale.steerable = view.name.is_deployment();
  if (scale.steerable && in_mid_rollout(*view.workload, view.pods)) {
    scale.why_frozen = view.name.title() + " is in mid-rollout";
  }
}

void ReplicaLister::add_pods(const WorkloadView& view, ObservedScale& scale) {
  std::set<std::string> started;
  for (const kube::Pod* pod : view.pods) {
    if (started_.contains(pod->uid) || start_is_over(*pod)) {
      started.insert(pod->uid);
    }
    if (pod->terminating || condemned_.contains(pod->uid)) {
      ++scale.stopping;
    } else if (pod->live()) {
      scale.unschedulable += pod->unschedulable ? 1U : 0U;
      scale.replicas.push_back(
          {.key = pod->uid,
           .name = pod->name,
           .running = std::ranges::any_of(pod->containers, &kube::Container::runs),
           .started = started.contains(pod->uid),
           .ordinal = view.name.is_stateful_set() ? ordinal_of(*pod, *view.workload) : std::nullopt,
           .goes_first = view.name.is_deployment() && !pod->ready,
           .node = pod->node,
           .node_ip = pod->node_ip,
           .cpu_limits = cpu_limits_of(*pod),
           .has_gpu = pod->has_gpu,
           .run = run_of(*pod)});
    }
  }
  started_ = std::move(started);
}

// Those from before a pod was first seen have no known time, and do not count.
void ReplicaLister::count_restarts(const WorkloadView& view, ObservedScale& scale) {
  const std::map<std::string, unsigned> before = std::exchange(known_restarts_, {});
  for (const kube::Pod* pod : view.pods) {
    for (const kube::Container& container : pod->containers) {
      const std::string key = pod->uid + container.name;
      known_restarts_[key] = container.restarts;
      const auto known = before.find(key);
      if (known != before.end() && known->second < container.restarts && container.last_exit) {
        ++restarts_;
        last_restart_ =
            fmt::format("container {} of pod {} exited with status {} ({})", container.name,
                        pod->name, container.last_exit->code, container.last_exit->reason);
      }
    }
  }
  scale.restarts = restarts_;
  scale.last_restart = last_restart_;
}

// A StatefulSet may stop one pod at a time, and the others look as good as ever meanwhile.
void ReplicaLister::sync_condemned(const WorkloadView& view, Instant now,
                                   const ObservedScale& scale) {
  std::set<std::string> within;
  std::set<std::string> beyond;
  for (const kube::Pod* pod : view.pods) {
    if (const auto ordinal = ordinal_of(*pod, *view.workload); ordinal && pod->live()) {
      (scale.size && *ordinal >= *scale.size ? beyond : within).insert(pod->uid);
    }
  }
  // The answer to a write tells of a size before the watch does.
  const bool observed =
      view.workload->observed && !scale.stale && view.workload->replicas.value_or(0) == scale.size;
  condemned_.sync(now, within, observed);
  for (const std::string& uid : beyond) {
    condemned_.add(uid);
  }
}

}  // namespace rouse::activator
