#include "config/cluster/workloads/environments.h"

#include <fmt/core.h>

#include <string>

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

const std::vector<Choice>& Environments::annotations_of(std::string_view environment) const {
  return annotations_.at(environment);
}

void Environments::leave_out_those_behind(const kube::Service& service) {
  const auto selected = round_.workloads.selected_by(service);
  if (selected.size() < 2) {
    return;
  }
  for (const WorkloadOutline* workload : selected) {
    if (members_.erase(workload) > 0) {
      round_.problems.add(
          workload->object, "LeftOut",
          fmt::format("it does not sleep with its namespace, because the Service {} selects other "
                      "workloads too; name one in that Service's rouse/kubernetes.workload",
                      quote(service.name)));
    }
  }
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
  const Inventory* inventory = round_.workloads.inventory_of(outline.name);
  if (inventory == nullptr) {
    return;
  }
  if (!inventory->refusal.empty()) {
    refuse("rouse cannot list its workloads: " + inventory->refusal);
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
    } else if (!is_switched_off(workload.annotations)) {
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
    const Service& alone = round_.readings.read({choice}).service;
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
