#include "config/cluster/workloads/environments.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <tuple>

#include "config/cluster/annotation_keys.h"
#include "config/diagnostics.h"

namespace rouse::config {

void take_shared_settings(Service& service, const Service& from) {
  service.scale.min = from.scale.min;
  service.scale.retention = from.scale.retention;
  service.scale.last_retention = from.scale.last_retention;
  service.scale.preempt_after = from.scale.preempt_after;
  service.busy.cpu = from.busy.cpu;
  service.busy.memory = from.busy.memory;
  service.busy.gpu = from.busy.gpu;
  service.busy.interval = from.busy.interval;
  service.busy.off = from.busy.off;
  service.ready.timeout = from.ready.timeout;
  service.ready.direct = from.ready.direct;
  service.hold = from.hold;
  service.timeouts = from.timeouts;
  service.quiet = from.quiet;
  service.awake = from.awake;
  service.tenancy = from.tenancy;
}

bool describes_workload(const kube::Service& service) {
  return std::ranges::any_of(service.annotations, [](const auto& annotation) {
    return annotation.first != "intercept" && !is_route_option(annotation.first, annotation.second);
  });
}

Environments::Environments(const Snapshot& snapshot, const Round& round)
    : snapshot_(snapshot), round_(round) {
  for (const NamespaceOutline* outline : snapshot.namespaces) {
    if (outline->terminating) {
      terminating_.insert(outline->name);
    }
    if (asks_to_sleep(*outline)) {
      add(*outline);
    }
  }
  for (const kube::Service* service : snapshot.services) {
    if (contains(service->namespace_name) && says_not_to_scale(service->annotations)) {
      for (const WorkloadOutline* workload : possibly_behind(*service)) {
        leave_out(*workload);
      }
    }
  }
}

bool Environments::is_vital(std::string_view namespace_name) const {
  return namespace_name == "kube-system" || namespace_name == snapshot_.home;
}

bool Environments::is_terminating(std::string_view namespace_name) const {
  return terminating_.contains(namespace_name);
}

bool Environments::contains(std::string_view namespace_name) const {
  return annotations_.contains(namespace_name);
}

bool Environments::is_member(const WorkloadOutline& workload) const {
  return members_.contains(&workload);
}

std::vector<const WorkloadOutline*> Environments::members() const {
  std::vector<const WorkloadOutline*> all;
  for (const auto& [name, annotations] : annotations_) {
    for (const WorkloadOutline& workload : round_.workloads.inventory_of(name)->workloads) {
      if (is_member(workload)) {
        all.push_back(&workload);
      }
    }
  }
  return all;
}

std::set<std::string> Environments::left_out() const {
  std::set<std::string> names;
  for (const auto& [name, annotations] : annotations_) {
    for (const WorkloadOutline& workload : round_.workloads.inventory_of(name)->workloads) {
      if (!is_member(workload)) {
        names.insert(fmt::format("{}/{}/{}", name, workload.object.kind, workload.object.name));
      }
    }
  }
  return names;
}

const std::vector<Choice>& Environments::annotations_of(std::string_view environment) const {
  return annotations_.at(environment);
}

std::vector<const kube::Service*> Environments::annotated_services() const {
  std::vector<const kube::Service*> found;
  for (const kube::Service* service : snapshot_.services) {
    if (contains(service->namespace_name) && !service->ports.empty() &&
        service->type != kube::Service::Type::external_name && describes_workload(*service)) {
      found.push_back(service);
    }
  }
  // Replicas must agree on which are over a limit.
  std::ranges::sort(found, {}, [](const kube::Service* each) {
    return std::tie(each->created, each->namespace_name, each->name);
  });
  return found;
}

void Environments::leave_out_if_unclear(const kube::Service& service) {
  const auto selected = round_.workloads.selected_by(service);
  if (selected.size() == 1) {
    return;
  }
  for (const WorkloadOutline* workload : possibly_behind(service)) {
    if (members_.erase(workload) > 0) {
      round_.problems.add(
          workload->object, "LeftOut",
          fmt::format("it does not sleep with its namespace, because the Service {} {}; name its "
                      "workload in that Service's rouse/kubernetes.workload",
                      quote(service.name),
                      selected.empty() ? "may select its pods by a label that the template lacks"
                                       : "selects other workloads too"));
    }
  }
}

std::span<const WorkloadOutline* const> Environments::possibly_behind(
    const kube::Service& service) const {
  const auto selected = round_.workloads.selected_by(service);
  return selected.empty() ? round_.workloads.suspected_behind(service) : selected;
}

void Environments::add(const NamespaceOutline& outline) {
  const auto refuse = [&](std::string_view why) {
    round_.problems.add(outline.object, "NoEffect",
                        fmt::format("this namespace does not sleep, because {}", why));
  };
  if (is_vital(outline.name)) {
    refuse(outline.name == snapshot_.home ? "rouse itself runs in it" : "the cluster needs it");
    return;
  }
  if (round_.siblings.serve_in(outline.name)) {
    // If this installation serves nothing there, the environment is simply the other's.
    if (round_.targeter.has_any_in(outline.name)) {
      refuse("two installations of rouse serve it, and neither sees the other's requests");
    }
    return;
  }
  const Inventory* inventory = round_.workloads.inventory_of(outline.name);
  if (inventory == nullptr) {
    return;
  }
  if (!inventory->refusal.empty()) {
    refuse("rouse cannot list its workloads: " + inventory->refusal);
    return;
  }
  if (round_.workloads.is_over_limit(outline.name)) {
    refuse(fmt::format("each label in some Service's selector is on over {} workloads",
                       Workloads::most_candidates));
    return;
  }
  annotations_[outline.name] = choose_shared(outline);
  for (const WorkloadOutline& workload : inventory->workloads) {
    const ScaleSwitch wish = scale_switch_of(workload.annotations);
    // An operator would undo the size, or take the missing pods for a failure.
    if (wish == ScaleSwitch::unset && !workload.manager.empty()) {
      round_.problems.add(
          workload.object, "LeftOut",
          fmt::format(R"(it does not sleep with its namespace, because a {} manages it; set )"
                      R"(rouse/scale to "true" if that lets it be scaled, or else to "false")",
                      workload.manager));
    } else if (!is_switched_off(workload.annotations) && !workload.is_rouse()) {
      members_.insert(&workload);
    }
  }
}

// A faulty annotation is kept, since it must keep the members from being stopped.
std::vector<Choice> Environments::choose_shared(const NamespaceOutline& outline) {
  std::vector<Choice> choices;
  const Service& usual = round_.readings.of_defaults().service;
  for (const auto& [key, value] : outline.annotations) {
    if (choices.size() > AnnotationReader::most_annotations) {
      break;
    }
    if (key == "scale" && scale_switch_of(outline.annotations) == ScaleSwitch::on) {
      continue;
    }
    if (is_route_option(key, value)) {
      round_.problems.add(
          outline.object, "NoEffect",
          fmt::format("rouse/{}: has no effect on a Namespace; put it on an Ingress", key));
      continue;
    }
    const Choice choice{.key = key, .value = value, .owner = &outline.object};
    const Service alone = round_.readings.read({choice}).service.whole();
    Service shared = usual;
    take_shared_settings(shared, alone);
    if (shared != alone) {
      round_.problems.add(outline.object, "NoEffect",
                          fmt::format("rouse/{}: sets something that describes one app, which has "
                                      "no effect on a Namespace; put it on that app's Service",
                                      key));
      shared.tenancy = usual.tenancy;
      if (shared == usual) {
        continue;
      }
    }
    choices.push_back(choice);
  }
  return choices;
}

}  // namespace rouse::config
