#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster/round.h"
#include "config/cluster/snapshot.h"

namespace rouse::config {

// Copies the settings that a Namespace can give its members. The others describe one app.
void take_shared_settings(Service& service, const Service& from);

// Whether it has an annotation that is about the workload behind it, and not about routes.
bool describes_workload(const kube::Service& service);

// Which namespaces sleep as a whole, with which settings and members. It lives for one round.
class Environments {
 public:
  Environments(const Snapshot& snapshot, const Round& round);

  // Without them, nothing could be woken again.
  [[nodiscard]] bool is_vital(std::string_view namespace_name) const;
  [[nodiscard]] bool is_terminating(std::string_view namespace_name) const;
  [[nodiscard]] bool contains(std::string_view namespace_name) const;
  [[nodiscard]] bool is_member(const WorkloadOutline& workload) const;
  // By namespace, kind and name.
  [[nodiscard]] std::vector<const WorkloadOutline*> members() const;
  [[nodiscard]] std::set<std::string> left_out() const;  // As in RouteSet.
  // Those of an environment's Namespace that have an effect.
  [[nodiscard]] const std::vector<Choice>& annotations_of(std::string_view environment) const;

  // The Services of environments whose annotations may be about a member.
  [[nodiscard]] std::vector<const kube::Service*> annotated_services() const;

  void leave_out(const WorkloadOutline& workload) { members_.erase(&workload); }
  // Unless the Service selects exactly one workload, its requests would neither wake nor keep it,
  // and its annotations would not protect it.
  void leave_out_if_unclear(const kube::Service& service);

 private:
  [[nodiscard]] std::span<const WorkloadOutline* const> possibly_behind(
      const kube::Service& service) const;
  void add(const NamespaceOutline& outline);
  std::vector<Choice> choose_shared(const NamespaceOutline& outline);

  const Snapshot& snapshot_;
  const Round& round_;
  std::map<std::string_view, std::vector<Choice>> annotations_;  // By environment.
  std::set<std::string_view> terminating_;
  std::set<const WorkloadOutline*> members_;
};

}  // namespace rouse::config
