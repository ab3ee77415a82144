#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/net/address.h"
#include "kube/json.h"
#include "kube/labels.h"

namespace rouse::activator::callers {

// What the pods of one template have in common.
struct PodProfile {
  std::string namespace_name;
  std::string workload;  // "Deployment/web", "StatefulSet/db", "Job/report", or else empty.
  kube::Labels labels;
  std::map<std::string, uint16_t> ports;  // The TCP ports that have a name.

  auto operator<=>(const PodProfile&) const = default;
};

// A cluster's pods by address. It keeps one profile for all that are alike.
class PodIndex {
  using Profiles = std::map<PodProfile, size_t>;  // With the number of pods.

 public:
  struct Pod {
    Profiles::iterator shared;
    std::vector<Ip> ips;  // Empty if it has the node's.
    uint64_t serial = 0;  // Higher for one that got its addresses later.
    bool terminating = false;
    bool starting = false;  // It is on a node, which has yet to report its address.

    [[nodiscard]] const PodProfile& profile() const { return shared->first; }
  };
  using Entry = std::pair<const std::string, Pod>;  // "namespace/name".

  PodIndex() = default;
  PodIndex(PodIndex&&) = default;
  PodIndex& operator=(PodIndex&&) = default;
  ~PodIndex() = default;

  void put(const kube::Json& json);
  void erase(const kube::Json& json);

  // Null if no pod has that address. A new pod may be given one that an old pod is still listed
  // with.
  [[nodiscard]] const Entry* find(const Ip& ip) const;
  [[nodiscard]] std::vector<const PodProfile*> selected(const std::string& namespace_name,
                                                        const kube::Labels& selector) const;
  [[nodiscard]] bool any_starting() const { return starting_ > 0; }
  // The lowest and highest address that a pod has had, of the family of `like`.
  [[nodiscard]] std::pair<Ip, Ip> span(const Ip& like) const;

 private:
  Profiles profiles_;
  std::map<std::string, Pod> pods_;
  std::multimap<Ip, const Entry*> by_ip_;
  std::map<bool, std::pair<Ip, Ip>> spans_;  // By Ip::is_v4().
  uint64_t serial_ = 0;
  size_t starting_ = 0;
};

}  // namespace rouse::activator::callers
