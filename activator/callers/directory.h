#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "activator/callers/indexes.h"
#include "activator/callers/pod_index.h"
#include "activator/gate/caller_check.h"

namespace rouse::activator::callers {

// What a private port leads to.
struct Callee {
  std::string namespace_name;
  kube::Labels selector;
  std::string port;                   // Of the pods: a number or a name.
  std::vector<PodProfile> templates;  // For while there is no pod.
  // Its Service takes calls from outside, which a node passes on under its own address.
  bool exposed = false;
  std::vector<std::string> addresses;  // As in kube::Service.
  std::vector<Callee> shares;          // Where its split or mirror sends requests.
};

// An index, and whether a watch has filled it.
template <typename Index>
struct Watched {
  Index index;
  bool listed = false;
  bool behind = false;  // Its watch is broken.
  std::string refusal;  // Why rouse may not watch. The index is then empty.

  [[nodiscard]] bool pending() const { return !listed && refusal.empty(); }
};

// Who is who in a cluster, and who may call whom. It does no I/O.
struct Directory {
  using Verdict = CallerCheck::Verdict;

  // A kubelet reports a pod's address only after it has started the containers.
  static constexpr Duration new_pod_timeout = 10s;
  // Which includes pulling their images, while the first may already be calling.
  static constexpr Duration slow_news_timeout = 2min;
  // For one connection: the terms of the policies, times the kinds of pod behind the Service.
  static constexpr size_t most_comparisons = 250'000;

  Watched<PodIndex> pods;
  Watched<NodeIndex> nodes;
  Watched<NamespaceIndex> namespaces;
  Watched<PolicyIndex> policies;
  std::set<Ip> own_addresses;                          // rouse's and its peers'.
  std::map<std::string, Callee, std::less<>> callees;  // By private port.
  // The numbers of private ports that a slice other than rouse's leads to, with that slice's name.
  // Its Service may take calls from outside.
  std::map<uint16_t, std::string> detours;
  // For each callee's namespace, the workloads that an environment there has, as in PodProfile.
  std::map<std::string, std::set<std::string>> members;

  [[nodiscard]] Verdict judge(std::string_view private_port, uint16_t number,
                              const Ip& caller) const;
  [[nodiscard]] bool intercepts(const Ip& address) const;
  // Why no call to the port can succeed through the rouse at `own_address`. Empty if one can.
  [[nodiscard]] std::string obstacle(std::string_view private_port, const Ip& own_address) const;
  [[nodiscard]] bool pending() const {
    return pods.pending() || nodes.pending() || namespaces.pending() || policies.pending();
  }

 private:
  [[nodiscard]] std::string missing_right() const;
  [[nodiscard]] Verdict judge_pod(const Callee& callee, const PodIndex::Entry& caller,
                                  const Ip& address) const;
  [[nodiscard]] Verdict judge_node(const Callee& callee, uint16_t number, const Ip& address) const;
  [[nodiscard]] std::vector<const PodProfile*> profiles_of(const Callee& callee) const;
  // In both, `caller` is null for a node.
  [[nodiscard]] std::optional<std::string> any_objection(const Callee& callee,
                                                         const PodProfile* caller,
                                                         const Ip& address) const;
  [[nodiscard]] std::optional<std::string> objection(const Callee& callee, const PodProfile* caller,
                                                     const Ip& address) const;
};

}  // namespace rouse::activator::callers
