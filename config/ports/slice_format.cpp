#include "config/ports/slice_format.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "kube/json_text.h"
#include "kube/watches.h"

namespace rouse::config::ports {
namespace {

// No Service's name has a dot, and so none of the slices that Kubernetes names after one.
constexpr std::string_view own_slice_suffix = ".rouse";

std::string slice_annotation(const kube::EndpointSlice& slice, std::string_view key) {
  const auto found = slice.annotations.find(key);
  return found == slice.annotations.end() ? "" : found->second;
}

nlohmann::json slice_metadata(const SliceChange& change, const std::string& installation,
                              const View::Owner& owner) {
  const Slice& slice = *change.content;
  nlohmann::json metadata{
      {"name", slice_name_for(change.service.name)},
      {"resourceVersion", change.version},
      {"labels",
       {{kube::EndpointSlice::service_label, change.service.name},
        {kube::EndpointSlice::manager_label, kube::EndpointSlice::own_manager}}},
      {"annotations",
       {{"rouse/installation", installation}, {"rouse/service-uid", slice.service_uid}}}};
  if (owner.kind != View::Owner::Kind::gone) {
    const bool is_role = owner.kind == View::Owner::Kind::cluster_role;
    metadata["ownerReferences"].push_back(
        {{"apiVersion", is_role ? "rbac.authorization.k8s.io/v1" : "v1"},
         {"kind", is_role ? "ClusterRole" : "Service"},
         {"name", is_role ? owner.name : change.service.name},
         {"uid", slice.owner_uid}});
  }
  return metadata;
}

// Without topology hints, kube-proxy uses every endpoint from every zone.
nlohmann::json slice_body(const Slice& slice, nlohmann::json metadata) {
  nlohmann::json body{{"metadata", std::move(metadata)},
                      {"addressType", slice.family == kube::IpFamily::v4 ? "IPv4" : "IPv6"},
                      {"ports", nlohmann::json::array()},
                      {"endpoints", nlohmann::json::array()}};
  for (const kube::Port& port : slice.ports) {
    nlohmann::json entry{{"name", port.name}, {"port", port.number}, {"protocol", "TCP"}};
    if (!port.app_protocol.empty()) {
      entry["appProtocol"] = port.app_protocol;
    }
    body["ports"].push_back(std::move(entry));
  }
  const auto add = [&](const Ip& address, const nlohmann::json& conditions) {
    nlohmann::json endpoint{{"addresses", nlohmann::json::array({address.text()})},
                            {"conditions", conditions}};
    if (const auto node = slice.nodes.find(address); node != slice.nodes.end()) {
      endpoint["nodeName"] = node->second;
    }
    body["endpoints"].push_back(std::move(endpoint));
  };
  for (const Ip& address : slice.addresses) {
    add(address, {{"ready", true}});
  }
  for (const Ip& address : slice.terminating) {
    add(address, {{"ready", false}, {"serving", true}, {"terminating", true}});
  }
  return body;
}

}  // namespace

std::string slice_name_for(const std::string& service) {
  return service + std::string(own_slice_suffix);
}

std::string service_of_slice(const std::string& slice_name) {
  return slice_name.ends_with(own_slice_suffix)
             ? slice_name.substr(0, slice_name.size() - own_slice_suffix.size())
             : "";
}

std::string installation_of(const kube::EndpointSlice& slice) {
  return slice_annotation(slice, "installation");
}

View::FoundSlice read_slice(const kube::EndpointSlice& slice) {
  View::FoundSlice found{
      .content = {.service_uid = slice_annotation(slice, "service-uid"),
                  .owner_uid = slice.owners.size() == 1 ? slice.owners.front() : "",
                  .family = slice.family,
                  .ports = slice.ports},
      .version = slice.version,
      .tampered =
          !slice.own || installation_of(slice).empty() ||
          slice.labels.at(kube::EndpointSlice::service_label) != service_of_slice(slice.name)};
  std::ranges::sort(found.content.ports, {}, &kube::Port::name);
  for (const kube::EndpointSlice::Endpoint& endpoint : slice.endpoints) {
    Slice& content = found.content;
    (endpoint.terminating ? content.terminating : content.addresses).insert(endpoint.ip);
    if (!endpoint.node.empty()) {
      content.nodes.emplace(endpoint.ip, endpoint.node);
    }
    found.tampered = found.tampered || (!endpoint.ready && !endpoint.terminating);
  }
  return found;
}

kube::Request request_for(const SliceChange& change, const std::string& installation,
                          const View::Owner& owner) {
  using enum kube::Request::Verb;
  kube::Request request{.resource = kube::resources::endpoint_slices,
                        .namespace_name = change.service.namespace_name,
                        .name = change.version.empty() ? "" : slice_name_for(change.service.name)};
  if (change.content) {
    request.verb = change.version.empty() ? create : patch;
    request.body =
        kube::json_text(slice_body(*change.content, slice_metadata(change, installation, owner)));
  } else {
    request.verb = erase;
    request.body = kube::json_text({{"preconditions", {{"resourceVersion", change.version}}}});
  }
  return request;
}

}  // namespace rouse::config::ports
