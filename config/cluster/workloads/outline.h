#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/model/driver.h"
#include "kube/annotations.h"
#include "kube/events.h"
#include "kube/json.h"
#include "kube/labels.h"

// What a translation reads of Namespaces and workloads. It leaves out their sizes and status, so
// that a wake does not cause a new translation.
namespace rouse::config {

struct NamespaceOutline {
  std::string name;
  // With its own name as the namespace, so that its Events are listed there.
  kube::Reference object;
  kube::Annotations annotations;
  bool terminating = false;
  kube::Labels own_labels{};  // By which a Gateway may admit its routes.

  static NamespaceOutline parse(const kube::Json& json);
  bool operator==(const NamespaceOutline&) const = default;
};

struct WorkloadOutline {
  kube::Reference object;
  std::string created;
  kube::Labels labels;            // Of its pods.
  kube::Annotations annotations;  // Without those in which rouse keeps its state.
  std::string manager;            // The kind of the object that owns it, if one does.

  // Of a Deployment or a StatefulSet.
  [[nodiscard]] Workload name() const;
  // Whether it runs an installation of rouse, this one or another, as the chart labels it.
  [[nodiscard]] bool is_rouse() const;
  bool operator==(const WorkloadOutline&) const = default;
};

// What runs in one namespace.
struct Inventory {
  std::vector<WorkloadOutline> workloads;  // Deployments and then StatefulSets, each by name.
  std::vector<WorkloadOutline> cron_jobs;  // Only in an environment, and only annotated ones.
  std::string refusal;                     // Why the workloads cannot be listed.

  bool operator==(const Inventory&) const = default;
};

// `rouse/scale` with a word in place of settings. One that is not a boolean counts as off.
enum class ScaleSwitch : uint8_t { unset, on, off, misspelt };

ScaleSwitch scale_switch_of(const kube::Annotations& annotations);

inline bool is_switched_off(const kube::Annotations& annotations) {
  return scale_switch_of(annotations) >= ScaleSwitch::off;
}

// For a Service or an Ingress, on which any other word is a faulty annotation.
inline bool says_not_to_scale(const kube::Annotations& annotations) {
  return scale_switch_of(annotations) == ScaleSwitch::off;
}

// Whether its annotations ask for it to be an environment.
bool asks_to_sleep(const NamespaceOutline& outline);

}  // namespace rouse::config
