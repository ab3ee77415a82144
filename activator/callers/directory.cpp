#include "activator/callers/directory.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/non_copyable.h"
#include "base/text/text.h"

namespace rouse::activator::callers {
namespace {

using Standing = CallerCheck::Standing;

// Every namespace has a label with its name, so that much is known even of one that is not listed.
class NamespaceLabels : NonCopyable {
 public:
  NamespaceLabels(const NamespaceIndex& index, const std::string& name)
      : listed_(index.labels_of(name)), implied_{{"kubernetes.io/metadata.name", name}} {}

  [[nodiscard]] KnownLabels known() const {
    return {.labels = listed_ != nullptr ? listed_ : &implied_, .complete = listed_ != nullptr};
  }

 private:
  const kube::Labels* listed_;
  kube::Labels implied_;
};

// A Service's target port on one kind of pod.
struct ResolvedPort {
  ResolvedPort(const std::string& target, const PodProfile& pod)
      : number(parse_number<uint16_t>(target)) {
    if (const auto named = pod.ports.find(target); named != pod.ports.end()) {
      number = named->second;
    } else if (!number) {
      names.emplace_back(target);
    }
    for (const auto& [name, its_number] : pod.ports) {
      if (its_number == number) {
        names.emplace_back(name);
      }
    }
  }

  std::optional<uint16_t> number;
  std::vector<std::string_view> names;
};

}  // namespace

Directory::Verdict Directory::judge(std::string_view private_port, uint16_t number,
                                    const Ip& caller) const {
  if (std::string fault = missing_right(); !fault.empty()) {
    return {.standing = Standing::refused, .reason = std::move(fault)};
  }
  if (pending()) {
    return {.reason = "rouse has yet to list the cluster's pods and NetworkPolicies",
            .timeout = slow_news_timeout};
  }
  if (own_addresses.contains(caller)) {
    return {.standing = Standing::refused,
            .reason = "it is rouse itself, through which anyone outside the cluster could come in"};
  }
  const auto callee = callees.find(private_port);
  if (callee == callees.end()) {
    return {.reason = "rouse does not know the Service's pods", .timeout = new_pod_timeout};
  }
  if (const PodIndex::Entry* pod = pods.index.find(caller)) {
    return judge_pod(callee->second, *pod, caller);
  }
  if (nodes.index.contains(caller)) {
    return judge_node(callee->second, number, caller);
  }
  // Anyone can knock at an exposed Service, and must not get to keep a connection for long.
  const bool exposed = callee->second.exposed || detours.contains(number);
  const bool may_take_long = !exposed && (pods.behind || pods.index.any_starting());
  return {.reason = nodes.listed ? "it is not a pod or a node of this cluster"
                                 : "it is not a pod, and " + nodes.refusal,
          .timeout = may_take_long ? slow_news_timeout : new_pod_timeout};
}

bool Directory::intercepts(const Ip& address) const {
  return std::ranges::any_of(callees, [text = address.text()](const auto& callee) {
    return std::ranges::count(callee.second.addresses, text) > 0;
  });
}

Directory::Verdict Directory::judge_pod(const Callee& callee, const PodIndex::Entry& caller,
                                        const Ip& address) const {
  const auto& [name, pod] = caller;
  const PodProfile& profile = pod.profile();
  if (const std::optional<std::string> against = any_objection(callee, &profile, address)) {
    // A new pod may have its address by now.
    return {.standing = pod.terminating ? Standing::unknown : Standing::refused,
            .reason = fmt::format("it is pod {}, and {}", name, *against),
            .timeout = new_pod_timeout};
  }
  const auto environment = members.find(callee.namespace_name);
  const bool is_member = profile.namespace_name == callee.namespace_name &&
                         environment != members.end() &&
                         environment->second.contains(profile.workload);
  return {.standing = is_member ? Standing::member : Standing::admitted};
}

Directory::Verdict Directory::judge_node(const Callee& callee, uint16_t number,
                                         const Ip& address) const {
  std::optional<std::string> against;
  if (callee.exposed) {
    against = "calls from outside the cluster reach this Service through nodes";
  } else if (const auto detour = detours.find(number); detour != detours.end()) {
    against =
        fmt::format("EndpointSlice {} may bring calls from outside the cluster to port {} of rouse",
                    detour->second, number);
  } else {
    against = any_objection(callee, nullptr, address);
  }
  if (against) {
    return {.standing = Standing::refused, .reason = "it is a node, and " + *against};
  }
  return {.standing = Standing::admitted};
}

std::string Directory::obstacle(std::string_view private_port, const Ip& own_address) const {
  if (const std::string fault = missing_right(); !fault.empty()) {
    return "every call to its Service is refused, since " + fault;
  }
  const auto callee = callees.find(private_port);
  const PodIndex::Entry* own = pods.index.find(own_address);
  // Without a pod or a template, an objection may only be for lack of labels.
  if (pending() || callee == callees.end() || own == nullptr ||
      profiles_of(callee->second).empty()) {
    return "";
  }
  const auto against = objection(callee->second, &own->second.profile(), own_address);
  return against
             ? fmt::format("calls to its Service now reach port {} of its pods from rouse, but {}",
                           callee->second.port, *against)
             : "";
}

std::string Directory::missing_right() const {
  return pods.refusal.empty() ? policies.refusal : pods.refusal;
}

std::vector<const PodProfile*> Directory::profiles_of(const Callee& callee) const {
  std::vector<const PodProfile*> profiles =
      pods.index.selected(callee.namespace_name, callee.selector);
  // Other pods may have the same labels while the workload sleeps, such as those of a Job.
  const auto runs = [&profiles](const PodProfile& of_workload) {
    return std::ranges::any_of(
        profiles, [&](const PodProfile* pod) { return pod->workload == of_workload.workload; });
  };
  if (std::ranges::none_of(callee.templates, runs)) {
    for (const PodProfile& profile : callee.templates) {
      profiles.push_back(&profile);
    }
  }
  if (!parse_number<uint16_t>(callee.port)) {
    std::erase_if(profiles,
                  [&](const PodProfile* pod) { return !pod->ports.contains(callee.port); });
  }
  return profiles;
}

std::optional<std::string> Directory::any_objection(const Callee& callee, const PodProfile* caller,
                                                    const Ip& address) const {
  if (auto against = objection(callee, caller, address)) {
    return against;
  }
  for (const Callee& share : callee.shares) {
    if (const auto against = objection(share, caller, address)) {
      return *against + ", where the Service's split or mirror leads";
    }
  }
  return std::nullopt;
}

// The connection may go to any of the Service's pods, so each must allow it.
std::optional<std::string> Directory::objection(const Callee& callee, const PodProfile* caller,
                                                const Ip& address) const {
  const std::string caller_namespace = caller != nullptr ? caller->namespace_name : "";
  const PolicyIndex::OfNamespace& inward = policies.index.in(callee.namespace_name);
  const PolicyIndex::OfNamespace& outward = policies.index.in(caller_namespace);
  const size_t terms = inward.terms + outward.terms;
  if (terms == 0) {
    return std::nullopt;
  }
  std::vector<const PodProfile*> profiles = profiles_of(callee);
  const PodProfile outline{.labels = callee.selector};
  if (profiles.empty()) {
    profiles.push_back(&outline);
  }
  if (terms * profiles.size() > most_comparisons) {
    return fmt::format("the NetworkPolicies would take over {} comparisons", most_comparisons);
  }

  const NamespaceLabels of_caller(namespaces.index, caller_namespace);
  const NamespaceLabels of_callee(namespaces.index, callee.namespace_name);
  End from{.lowest = address, .highest = address};
  if (caller != nullptr) {
    from.pod = {caller_namespace, {.labels = &caller->labels}, of_caller.known()};
  }
  End to;
  std::tie(to.lowest, to.highest) = pods.index.span(address);
  for (const PodProfile* profile : profiles) {
    to.pod = {callee.namespace_name,
              {.labels = &profile->labels, .complete = profile != &outline},
              of_callee.known()};
    const ResolvedPort resolved(callee.port, *profile);
    const CalledPort port{.number = resolved.number, .names = resolved.names};
    if (const auto name = ingress_objection(inward.policies, from, to, port)) {
      return fmt::format("NetworkPolicy {}/{} does not let it in", callee.namespace_name, *name);
    }
    if (const auto name = egress_objection(outward.policies, from, to, port)) {
      return fmt::format("NetworkPolicy {}/{} does not let it out", caller_namespace, *name);
    }
  }
  return std::nullopt;
}

}  // namespace rouse::activator::callers
