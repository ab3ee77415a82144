#include "config/gateway/owned_service.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <nlohmann/json.hpp>

#include "base/text/stable_hash.h"
#include "config/formats/formats.h"
#include "kube/json_text.h"

namespace rouse::config::gateway {
namespace {

constexpr size_t longest_label_value = 63;

}  // namespace

// A Gateway's name may have dots, begin with a digit and be four times as long as a Service's.
std::string OwnedService::name_for(const std::string& gateway_name) {
  std::string text = "rouse-" + gateway_name;
  if (format::KubernetesLabel::matches(text)) {
    return text;
  }
  std::ranges::replace(text, '.', '-');
  return fmt::format("{:.54}-{:08x}", text, stable_hash(gateway_name));
}

std::string OwnedService::manifest() const {
  static constexpr std::array types{"LoadBalancer", "NodePort", "ClusterIP"};
  const nlohmann::json owner{{"apiVersion", gateway.api_version},
                             {"kind", gateway.kind},
                             {"name", gateway.name},
                             {"uid", gateway.uid},
                             {"controller", true}};
  nlohmann::json metadata{{"name", name.name},
                          {"namespace", name.namespace_name},
                          {"labels", labels},
                          {"annotations", annotations},
                          {"ownerReferences", nlohmann::json::array({owner})}};
  // Either keeps it from being applied to a stranger's Service of the same name: the API server
  // ignores the version when it creates one. After a POST, no apply could take a port away again.
  if (uid.empty()) {
    metadata["resourceVersion"] = "1";
  } else {
    metadata["uid"] = uid;
  }
  metadata["annotations"][kube::Service::gateway_annotation] = controller;
  metadata["labels"]["app.kubernetes.io/managed-by"] = "rouse";
  if (gateway.name.size() <= longest_label_value) {
    metadata["labels"]["gateway.networking.k8s.io/gateway-name"] = gateway.name;
  }
  nlohmann::json entries = nlohmann::json::array();
  for (const uint16_t port : ports) {
    entries.push_back({{"name", name_of_port(port)}, {"port", port}, {"protocol", "TCP"}});
  }
  return kube::json_text(
      {{"apiVersion", "v1"},
       {"kind", "Service"},
       {"metadata", metadata},
       {"spec", {{"type", types.at(static_cast<size_t>(type))}, {"ports", entries}}}});
}

bool OwnedService::differs_from(const kube::Service& present) const {
  using enum kube::Service::Type;
  static constexpr std::array types{load_balancer, node_port, cluster_ip};
  return present.type != types.at(static_cast<size_t>(type)) ||
         std::ranges::any_of(ports, [&present](uint16_t port) {
           const auto found = std::ranges::find(present.ports, port, &kube::Port::number);
           return found == present.ports.end() || found->name != name_of_port(port);
         });
}

}  // namespace rouse::config::gateway
