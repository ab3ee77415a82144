#include "conformance/cluster/plan.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "conformance/support/harness/programs.h"

namespace rouse::conformance {
namespace {

// In the order in which they start.
enum class Turn : uint8_t {
  first,     // Slow cases cannot start until it has ended.
  early,     // It is slow, and the run should not end with waiting for it.
  ordinary,  // It keeps to its namespace, or to cluster-wide objects named after that.
  alone,     // Its whole suite shares one process, and nothing else runs meanwhile.
  last,      // The same, and the cluster is slow for a while afterwards.
};

struct Mark {
  std::string_view prefix;  // Of "Suite.Case". The first that matches counts.
  Turn turn = Turn::ordinary;
  bool release_only = false;  // It is slow, and a sanitizer would have nothing new to see.
  Batch::Claim claim = Batch::Claim::none;
};

constexpr auto every_namespace = Batch::Claim::every_namespace;
constexpr auto classless_objects = Batch::Claim::classless_objects;

constexpr std::array marks{
    Mark{.prefix = "ClusterBusy.APodThatBurnsCpu", .turn = Turn::early, .release_only = true},
    Mark{.prefix = "ClusterBusyByDefault.", .turn = Turn::early, .release_only = true},
    Mark{.prefix = "ClusterCallers.TheChart",
         .turn = Turn::early,
         .release_only = true,
         .claim = classless_objects},
    Mark{.prefix = "ClusterCallers.", .claim = classless_objects},
    Mark{.prefix = "ClusterChart.ServesTheCluster",
         .turn = Turn::first,
         .release_only = true,
         .claim = every_namespace},
    Mark{.prefix = "ClusterChart.StaysWhile",
         .turn = Turn::early,
         .release_only = true,
         .claim = classless_objects},
    Mark{.prefix = "ClusterChart.", .turn = Turn::early, .release_only = true},
    Mark{.prefix = "ClusterCronJobs.", .claim = classless_objects},
    Mark{.prefix = "ClusterEnvironment.",
         .turn = Turn::early,
         .release_only = true,
         .claim = classless_objects},
    Mark{.prefix = "ClusterSlices.TheChart",
         .turn = Turn::early,
         .release_only = true,
         .claim = classless_objects},
    Mark{.prefix = "ClusterSlices.", .claim = classless_objects},
    Mark{.prefix = "ClusterGateway.TheChart", .turn = Turn::early, .release_only = true},
    Mark{.prefix = "ClusterKubelet.", .turn = Turn::early},
    Mark{.prefix = "ClusterMetrics.", .turn = Turn::early},
    Mark{.prefix = "ClusterOutage.", .turn = Turn::last},
    Mark{.prefix = "ClusterPodEndpoints.AnIntercepted", .claim = classless_objects},
    Mark{.prefix = "ClusterReadiness.PodsThatCannotRun", .turn = Turn::early},
    Mark{.prefix = "ClusterSafety.ARollout", .turn = Turn::early},
    Mark{.prefix = "ClusterScaling.NoRequestIsLost", .turn = Turn::early},
    Mark{.prefix = "ClusterSizing.OfThreePods", .turn = Turn::early},
    Mark{.prefix = "ClusterSizing.WavesOfLoad", .turn = Turn::early},
    Mark{.prefix = "ClusterSoak.",
         .turn = Turn::early,
         .release_only = true,
         .claim = classless_objects},
    Mark{.prefix = "ClusterTutorial.",
         .turn = Turn::first,
         .release_only = true,
         .claim = every_namespace},
};

Mark mark_of(std::string_view name) {
  const auto* found =
      std::ranges::find_if(marks, [&](const Mark& mark) { return name.starts_with(mark.prefix); });
  return found == marks.end() ? Mark{} : *found;
}

}  // namespace

std::vector<Batch> plan_batches(const std::vector<std::string>& cases) {
  std::vector<std::string> ordered = cases;
  std::erase_if(ordered, [](const std::string& name) {
    return mark_of(name).release_only && is_sanitized();
  });
  std::ranges::sort(ordered, {},
                    [](const std::string& name) { return std::pair(mark_of(name).turn, name); });

  std::vector<Batch> batches;
  for (const std::string& name : ordered) {
    const std::string suite = name.substr(0, name.find('.')) + ".*";
    if (mark_of(name).turn < Turn::alone) {
      batches.push_back({.name = name, .filter = name, .claim = mark_of(name).claim});
    } else if (batches.empty() || batches.back().name != suite) {
      batches.push_back({.name = suite, .filter = name, .alone = true});
    } else {
      batches.back().filter += ":" + name;
    }
  }
  return batches;
}

}  // namespace rouse::conformance
