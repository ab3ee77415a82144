#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "config/cluster/snapshot.h"

namespace rouse::config {

// Relates a snapshot's Deployments and StatefulSets to its Services. A namespace costs nothing
// until it is asked about.
class Workloads {
 public:
  // For one selector, so that the work does not grow as Services times workloads.
  static constexpr size_t most_candidates = 256;

  explicit Workloads(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // Null if they have not been listed yet.
  [[nodiscard]] const Inventory* inventory_of(std::string_view namespace_name) const;
  // Null if there is none.
  const WorkloadOutline* find(std::string_view namespace_name, const Workload& name);
  std::span<const WorkloadOutline* const> selected_by(const kube::Service& service);
  // Of a Service that selects no workload's template: those whose pods it may select all the same,
  // by a label that they get only when they run.
  std::span<const WorkloadOutline* const> suspected_behind(const kube::Service& service);
  // Whether a Service selects its pods, or may.
  bool has_service(const WorkloadOutline& workload);
  // Whether some selector has too many candidates, so that the answers above are incomplete.
  bool is_over_limit(std::string_view namespace_name);

 private:
  using Outlines = std::vector<const WorkloadOutline*>;
  using Label = std::pair<std::string_view, std::string_view>;
  using ByLabel = std::map<Label, Outlines>;
  using ByService = std::unordered_map<const kube::Service*, Outlines>;

  struct Index {
    std::multimap<std::string_view, const WorkloadOutline*> by_name;
    ByLabel by_label;
    ByService selected;
    ByService suspected;
    std::unordered_set<const WorkloadOutline*> with_service;
    bool over_limit = false;

    void add(const kube::Service& service);
    Outlines select(const kube::Labels& selector);
    Outlines suspect(kube::Labels selector);
  };

  static std::span<const WorkloadOutline* const> entry_of(const kube::Service& service,
                                                          const ByService& all);
  const Index& index_of(std::string_view namespace_name);

  const Snapshot& snapshot_;
  std::map<std::string_view, std::vector<const kube::Service*>> services_;  // By namespace.
  std::map<std::string_view, Index> indexes_;
};

}  // namespace rouse::config
