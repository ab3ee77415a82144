#include "config/cluster/services/needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"

namespace rouse::config {
namespace {

// KIND/NAME looks like NAMESPACE/SERVICE, which only the dependant's own namespace can be.
std::optional<Workload> as_workload(std::string_view need, std::string_view namespace_name) {
  std::string_view name = need;
  if (take_until(name, '/') == namespace_name || name.empty()) {
    return std::nullopt;
  }
  try {
    Workload workload = format::WorkloadName::parse(need);
    return workload.group.empty() ? std::nullopt : std::optional(std::move(workload));
  } catch (const format::BadValue&) {
    return std::nullopt;
  }
}

// Services of one workload have the same. Failing the workload's name, the selector must do.
using WorkloadKey = std::tuple<std::string_view, std::string, kube::Labels>;

WorkloadKey key_of_workload(const ServiceDraft& draft, Workloads& workloads) {
  const Target& target = *draft.target;
  const WorkloadOutline* outline = workload_behind(draft, workloads);
  if (const auto name = outline != nullptr ? outline->name() : *draft.settings->workload) {
    return {target.namespace_name(), format::WorkloadName::print(*name), {}};
  }
  const kube::Labels& selector = target.service->selector;
  return {target.namespace_name(), selector.empty() ? target.name : "", selector};
}

}  // namespace

const WorkloadOutline* workload_behind(const ServiceDraft& draft, Workloads& workloads) {
  const Target& target = *draft.target;
  if (target.service == nullptr) {
    return target.workload;
  }
  if (const auto& named = *draft.settings->workload) {
    return workloads.find(target.namespace_name(), *named);
  }
  const auto selected = workloads.selected_by(*target.service);
  return selected.size() == 1 ? selected.front() : nullptr;
}

void Needs::add(const ServiceDraft& draft) {
  for (const std::string& need : draft.settings->needs) {
    if (const Target* found = find(*draft.target, need)) {
      std::vector<std::string>& names = graph_[draft.target->name];
      if (std::ranges::count(names, found->name) == 0) {
        names.push_back(found->name);
      }
    }
  }
}

const Target* Needs::find(const Target& dependant, const std::string& need) {
  if (as_workload(need, dependant.namespace_name())) {
    return find_workload(dependant, need);
  }
  const Targeter::Found found = round_.targeter.add_need(dependant, need);
  if (const auto* fault = std::get_if<std::string>(&found)) {
    report(dependant, fmt::format("the Service {} {}", quote(need), *fault));
    return nullptr;
  }
  return std::get<Target*>(found);
}

const Target* Needs::find_workload(const Target& dependant, const std::string& need) {
  const auto fail = [&](std::string_view fault) {
    report(dependant, fmt::format("the workload {} {}", quote(need), fault));
    return nullptr;
  };
  const Workload name = format::WorkloadName::parse(need);
  if (name.group != "apps") {
    return fail("is not a Deployment or a StatefulSet, and so must be named by its Service");
  }
  const Inventory* inventory = round_.workloads.inventory_of(dependant.namespace_name());
  if (inventory == nullptr) {
    return nullptr;
  }
  const WorkloadOutline* outline = round_.workloads.find(dependant.namespace_name(), name);
  if (outline == nullptr) {
    return fail(inventory->refusal.empty()
                    ? "does not exist"
                    : fmt::format("cannot be read ({})", inventory->refusal));
  }
  const Targeter::Found found = round_.targeter.add_workload(*outline);
  const auto* fault = std::get_if<std::string>(&found);
  return fault != nullptr ? fail(*fault) : std::get<Target*>(found);
}

void Needs::drop_cycles(const ServiceDrafts& drafts) {
  for (const Cycle& cycle : break_cycles(graph_)) {
    report(*drafts.at(cycle.service).target, "there is a cycle: " + cycle.text);
  }
  drop_cycles_of_workloads(drafts);
}

// Services of one workload are up together, so a cycle may enter by one and leave by another.
void Needs::drop_cycles_of_workloads(const ServiceDrafts& drafts) {
  std::map<WorkloadKey, std::string> firsts;
  const auto stand_in = [&](const std::string& name) -> const std::string& {
    return firsts.try_emplace(key_of_workload(drafts.at(name), round_.workloads), name)
        .first->second;
  };
  NeedGraph joined;
  for (const auto& [name, own] : graph_) {
    for (const std::string& need : own) {
      if (const std::string& from = stand_in(name); from != stand_in(need)) {
        joined[from].push_back(stand_in(need));
      }
    }
  }
  break_cycles(joined);
  for (auto& entry : graph_) {
    const std::string& from = stand_in(entry.first);
    std::erase_if(entry.second, [&](const std::string& need) {
      // A port may need another of the same pods, but pods cannot wait for themselves.
      if (from == stand_in(need) ? drafts.at(need).target->service != nullptr
                                 : std::ranges::count(joined.at(from), stand_in(need)) > 0) {
        return false;
      }
      report(
          *drafts.at(entry.first).target,
          fmt::format("there is a cycle: {} leads back to this Service's workload", quote(need)));
      return true;
    });
  }
}

// One that a Service selects may have callers that rouse does not see.
std::set<std::string_view> Needs::followers(const ServiceDrafts& drafts,
                                            const Environments& environments) const {
  const auto may_follow = [&](const WorkloadOutline* workload) {
    return workload != nullptr && workload->manager.empty() &&
           !is_switched_off(workload->annotations) && !round_.workloads.has_service(*workload) &&
           !environments.is_vital(workload->object.namespace_name);
  };
  std::vector<const std::vector<std::string>*> pending;
  for (const auto& [name, own] : graph_) {
    if (drafts.at(name).settings->scaled) {
      pending.push_back(&own);
    }
  }
  std::set<std::string_view> found;
  while (!pending.empty()) {
    const std::vector<std::string>& own = *pending.back();
    pending.pop_back();
    for (const std::string& need : own) {
      const Target& target = *drafts.at(need).target;
      if (const auto next = graph_.find(need);
          may_follow(target.workload) && found.insert(target.name).second && next != graph_.end()) {
        pending.push_back(&next->second);
      }
    }
  }
  return found;
}

std::vector<std::string> Needs::take(const std::string& service) {
  const auto found = graph_.find(service);
  return found == graph_.end() ? std::vector<std::string>() : std::move(found->second);
}

void Needs::report(const Target& dependant, std::string_view fault) {
  round_.problems.add(dependant.owner_of("needs"), "BadAnnotation",
                      fmt::format("rouse/needs: {}, so that need is left out", fault));
}

}  // namespace rouse::config
