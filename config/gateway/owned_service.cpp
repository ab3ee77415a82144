#include "config/gateway/owned_service.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <nlohmann/json.hpp>

#include "base/text/stable_hash.h"
#include "config/formats/formats.h"
#include "kube/json_text.h"
#include "kube/objects.h"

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
  if (!uid.empty()) {
    metadata["uid"] = uid;  // So that it is applied to no other of the same name.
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

}  // namespace rouse::config::gateway
