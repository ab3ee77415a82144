#include "kube/objects.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/text/text.h"
#include "kube/values.h"

namespace rouse::kube {
namespace {

std::optional<uint16_t> port_number(const Json& json) {
  const unsigned number = json.number().value_or(0);
  return number > 0 && number <= std::numeric_limits<uint16_t>::max()
             ? std::optional(static_cast<uint16_t>(number))
             : std::nullopt;
}

bool is_tcp_port(const Json& port) { return !port["protocol"] || port["protocol"].text() == "TCP"; }

std::vector<Port> tcp_ports(const Json& list, std::string_view number_key) {
  std::vector<Port> ports;
  for (const Json& port : list.items()) {
    const auto number = port_number(port[number_key]);
    if (number && is_tcp_port(port)) {
      const auto target = port_number(port["targetPort"]);
      ports.push_back({.name = port["name"].text(),
                       .number = *number,
                       .app_protocol = port["appProtocol"].text(),
                       .target = target ? std::to_string(*target) : port["targetPort"].text()});
    }
  }
  return ports;
}

Json item_with(const Json& list, std::string_view key, std::string_view value) {
  for (const Json& item : list.items()) {
    if (item[key].text() == value) {
      return item;
    }
  }
  return {};
}

Json condition(const Json& object, std::string_view type) {
  return item_with(object["status"]["conditions"], "type", type);
}

ReadinessProbe parse_probe(const Json& json, const std::vector<Port>& ports) {
  ReadinessProbe probe{.initial_delay = json["initialDelaySeconds"].number() > 0U,
                       .success_threshold = json["successThreshold"].number().value_or(1)};
  const Json action = json["httpGet"] ? json["httpGet"] : json["tcpSocket"];
  if (!action) {
    return probe;
  }
  probe.kind = json["httpGet"] ? ReadinessProbe::Kind::http_get : ReadinessProbe::Kind::tcp_socket;
  probe.port = port_number(action["port"]);
  if (const std::string name = action["port"].text(); !name.empty()) {
    if (const auto port = std::ranges::find(ports, name, &Port::name); port != ports.end()) {
      probe.port = port->number;
    }
  }
  probe.host = action["host"].text();
  probe.path = action["path"].text();
  probe.https = action["scheme"].text() == "HTTPS";
  for (const Json& header : action["httpHeaders"].items()) {
    probe.headers.push_back(header["name"].text() + ": " + header["value"].text());
  }
  return probe;
}

double cpu_limit_of(const Json& spec) {
  return parse_quantity(spec["resources"]["limits"]["cpu"].text()).value_or(0);
}

Container parse_container(const Json& spec, const Json& statuses, Container::Role role) {
  const Json status = item_with(statuses, "name", spec["name"].text());
  const Json state = status["state"];
  Container container{.name = spec["name"].text(),
                      .role = role,
                      .ports = tcp_ports(spec["ports"], "containerPort"),
                      .startup_probe = static_cast<bool>(spec["startupProbe"]),
                      .cpu_limit = cpu_limit_of(spec),
                      .restarts = status["restartCount"].number().value_or(0),
                      .running_since = state["running"]["startedAt"].text(),
                      .waiting_reason = state["waiting"]["reason"].text(),
                      .waiting_message = state["waiting"]["message"].text()};
  if (const Json probe = spec["readinessProbe"]) {
    container.readiness = parse_probe(probe, container.ports);
  }
  if (const Json exit = (state["terminated"] ? state : status["lastState"])["terminated"]) {
    container.last_exit = {.code = exit["exitCode"].number().value_or(0),
                           .reason = exit["reason"].text(),
                           .message = exit["message"].text()};
  }
  return container;
}

// A limit without a request is the request, as it is for every extended resource.
std::map<std::string, double> requests_of(const Json& container) {
  auto quantities = container["resources"]["requests"].text_members();
  quantities.merge(container["resources"]["limits"].text_members());
  std::map<std::string, double> requests;
  for (const auto& [resource, quantity] : quantities) {
    requests[resource] = parse_quantity(quantity).value_or(0);
  }
  return requests;
}

// As the scheduler counts: all that runs together, or an init container if that takes more.
std::map<std::string, double> pod_requests(const Json& spec) {
  std::map<std::string, double> together;
  std::map<std::string, double> highest;
  const auto add = [&](const Json& container, bool stays) {
    for (const auto& [resource, amount] : requests_of(container)) {
      highest[resource] = std::max(highest[resource], together[resource] + amount);
      together[resource] += stays ? amount : 0;
    }
  };
  for (const Json& container : spec["initContainers"].items()) {
    add(container, container["restartPolicy"].text() == "Always");
  }
  for (const Json& container : spec["containers"].items()) {
    add(container, true);
  }
  // The pod's own request replaces its containers', and its limit stands in where there is neither.
  for (const auto& [resource, amount] : requests_of(spec)) {
    if (spec["resources"]["requests"][resource] || !highest.contains(resource)) {
      highest[resource] = amount;
    }
  }
  return highest;
}

bool asks_for_gpu(const Json& spec) {
  return !spec["resourceClaims"].items().empty() ||
         std::ranges::any_of(pod_requests(spec), [](const auto& request) {
           return request.first.starts_with("nvidia.com/") && request.second > 0;
         });
}

Controller controller_of(const Json& metadata) {
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].flag().value_or(false)) {
      return {.kind = owner["kind"].text(), .name = owner["name"].text()};
    }
  }
  return {};
}

std::string size_manager(const Json& metadata) {
  std::pair<std::string, std::string> latest;
  for (const Json& entry : metadata["managedFields"].items()) {
    if (entry["fieldsV1"]["f:spec"]["f:replicas"] || entry["subresource"].text() == "scale") {
      latest = std::max(latest, std::pair(entry["time"].text(), entry["manager"].text()));
    }
  }
  return latest.second;
}

// kubectl's other commands that change an annotation each write under a name of their own.
Workload::Pin pin_of(const Json& metadata) {
  constexpr size_t longest = 100;
  Workload::Pin pin{
      .text = metadata["annotations"][Workload::pin_annotation].text().substr(0, longest)};
  for (const Json& entry :
       pin.text.empty() ? std::vector<Json>() : metadata["managedFields"].items()) {
    if (entry["fieldsV1"]["f:metadata"]["f:annotations"]
             [std::string("f:") + Workload::pin_annotation]) {
      pin.rolled_back =
          entry["manager"].text() == "kubectl" && entry["operation"].text() == "Update";
      if (!pin.rolled_back) {
        break;
      }
    }
  }
  return pin;
}

std::vector<std::string> service_addresses(const Json& service) {
  std::vector<std::string> addresses;
  const auto add_if_none = [&addresses](const Json& list) {
    for (const Json& item : addresses.empty() ? list.items() : std::vector<Json>()) {
      std::string address = item.text() + item["ip"].text();
      address = address.empty() ? item["hostname"].text() : address;
      if (!address.empty() && address != "None") {
        addresses.push_back(std::move(address));
      }
    }
  };
  add_if_none(service["status"]["loadBalancer"]["ingress"]);
  add_if_none(service["spec"]["externalIPs"]);
  if (service["spec"]["type"].text() != "LoadBalancer") {
    add_if_none(service["spec"]["clusterIPs"]);
  }
  return addresses;
}

Service::Type service_type(std::string_view name) {
  using enum Service::Type;
  if (name == "NodePort") {
    return node_port;
  }
  if (name == "LoadBalancer") {
    return load_balancer;
  }
  return name == "ExternalName" ? external_name : cluster_ip;
}

std::vector<Ip> pod_ips(const Json& status) {
  std::vector<Ip> ips;
  for (const Json& entry : status["podIPs"].items()) {
    if (const auto ip = Ip::parse(entry["ip"].text())) {
      ips.push_back(*ip);
    }
  }
  if (const auto only = Ip::parse(status["podIP"].text()); only && ips.empty()) {
    ips.push_back(*only);
  }
  return ips;
}

// Custom kinds mostly borrow a Deployment's or a StatefulSet's words for this.
Workload::Rollout rollout_of(const Json& workload) {
  const Json spec = workload["spec"];
  const Json status = workload["status"];
  const Json strategy = spec["updateStrategy"];
  const auto differ = [&status](std::string_view one, std::string_view other) {
    return status[one] && status[other] && status[one].text() != status[other].text();
  };
  Workload::Rollout rollout{
      .paused = spec["paused"].flag() == true || strategy["paused"].flag() == true ||
                strategy["rollingUpdate"]["paused"].flag() == true ||
                strategy["type"].text() == "OnDelete" || status["abort"].flag() == true ||
                !status["pauseConditions"].items().empty(),
      .partition = strategy["rollingUpdate"]["partition"].number().value_or(
          strategy["partition"].number().value_or(strategy["partition"] ? 1 : 0)),
      .revision = status["updateRevision"].text()};
  if (status["updateRevision"]) {
    rollout.unfinished = differ("updateRevision", "currentRevision");
  } else if (status["currentPodHash"]) {
    rollout.unfinished = differ("currentPodHash", "stableRS");
  } else {
    // A mere change of size leaves this reason at NewReplicaSetAvailable.
    const std::string reason = condition(workload, "Progressing")["reason"].text();
    rollout.unfinished = reason == "NewReplicaSetCreated" || reason == "FoundNewReplicaSet" ||
                         reason == "ReplicaSetUpdated" ||
                         (status["updatedReplicas"] &&
                          status["updatedReplicas"].number() < status["replicas"].number());
  }
  return rollout;
}

}  // namespace

Service Service::parse(const Json& json) {
  const Json spec = json["spec"];
  const Json metadata = json["metadata"];
  Service service{.name = metadata["name"].text(),
                  .namespace_name = metadata["namespace"].text(),
                  .uid = metadata["uid"].text(),
                  .created = metadata["creationTimestamp"].text(),
                  .annotations = own_annotations_of(metadata),
                  .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
                  .type = service_type(spec["type"].text()),
                  .headless = spec["clusterIP"].text() == "None",
                  .has_external_ips = !spec["externalIPs"].items().empty(),
                  .node_local = spec["internalTrafficPolicy"].text() == "Local",
                  .selector = spec["selector"].text_members(),
                  .ports = tcp_ports(spec["ports"], "port"),
                  .addresses = service_addresses(json)};
  for (const Json& family : spec["ipFamilies"].items()) {
    service.families.push_back(family.text() == "IPv6" ? IpFamily::v6 : IpFamily::v4);
  }
  if (const std::string maker = metadata["annotations"][gateway_annotation].text();
      !maker.empty()) {
    for (const Json& owner : metadata["ownerReferences"].items()) {
      if (owner["kind"].text() == "Gateway") {
        service.gateway_controller = maker;
        service.gateway_uid = owner["uid"].text();
      }
    }
  }
  // Of its own labels only this one matters, as a mistake to be pointed out.
  if (const Json misplaced = metadata["labels"][intercept_key]) {
    service.labels[intercept_key] = misplaced.text();
  }
  if (equal_ignoring_case(spec["selector"][intercept_key].text(), "true")) {
    service.intercepted = true;
    service.selector.erase(intercept_key);
  }
  for (const Json& port : spec["ports"].items()) {
    if (!is_tcp_port(port)) {
      service.other_ports.push_back(std::to_string(port["port"].number().value_or(0)) + "/" +
                                    port["protocol"].text());
    }
  }
  return service;
}

EndpointSlice EndpointSlice::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const std::string manager = metadata["labels"][manager_label].text();
  EndpointSlice slice{.name = metadata["name"].text(),
                      .labels = {{service_label, metadata["labels"][service_label].text()}},
                      .namespace_name = metadata["namespace"].text(),
                      .uid = metadata["uid"].text(),
                      .version = metadata["resourceVersion"].text(),
                      .annotations = own_annotations_of(metadata),
                      .family = json["addressType"].text() == "IPv6" ? IpFamily::v6 : IpFamily::v4,
                      .own = manager == own_manager,
                      .ports = tcp_ports(json["ports"], "port")};
  if (slice.own) {
    slice.labels.emplace(manager_label, manager);
  }
  for (const Json& owner : metadata["ownerReferences"].items()) {
    slice.owners.push_back(owner["uid"].text());
  }
  for (const Json& endpoint : json["endpoints"].items()) {
    // The addresses of one endpoint are interchangeable.
    const std::vector<Json> addresses = endpoint["addresses"].items();
    const auto ip = addresses.empty() ? std::nullopt : Ip::parse(addresses.front().text());
    if (!ip) {
      continue;
    }
    const Json target = endpoint["targetRef"];
    const Json conditions = endpoint["conditions"];
    slice.endpoints.push_back(
        {.ip = *ip,
         .pod_uid = target["kind"].text() == "Pod" ? target["uid"].text() : "",
         .ready = conditions["ready"].flag().value_or(true) &&
                  conditions["serving"].flag().value_or(true),
         .terminating = conditions["terminating"].flag().value_or(false),
         .node = endpoint["nodeName"].text()});
  }
  slice.is_placeholder = manager == "endpointslice-controller.k8s.io" && slice.endpoints.empty() &&
                         slice.annotations.empty();
  return slice;
}

Pod Pod::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json spec = json["spec"];
  const Json status = json["status"];
  const Json ready = condition(json, "Ready");
  const std::string phase = status["phase"].text();
  Pod pod{.name = metadata["name"].text(),
          .labels = metadata["labels"].text_members(),
          .namespace_name = metadata["namespace"].text(),
          .uid = metadata["uid"].text(),
          .controller = controller_of(metadata),
          .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
          .finished = phase == "Succeeded" || phase == "Failed",
          .readiness_gates = !spec["readinessGates"].items().empty(),
          .host_network = spec["hostNetwork"].flag().value_or(false),
          .in_ambient_mesh =
              metadata["annotations"]["ambient.istio.io/redirection"].text() == "enabled",
          .has_gpu = asks_for_gpu(spec),
          .cpu_limit = cpu_limit_of(spec),
          .deletion_cost =
              parse_number<int32_t>(metadata["annotations"][deletion_cost_annotation].text())
                  .value_or(0),
          .node = spec["nodeName"].text(),
          .node_ip = Ip::parse(status["hostIP"].text()),
          .primary_ip = Ip::parse(status["podIP"].text()),
          .ips = pod_ips(status),
          .ready = ready["status"].text() == "True",
          .ready_changed = ready["lastTransitionTime"].text()};
  if (const Json scheduled = condition(json, "PodScheduled");
      scheduled["status"].text() == "False") {
    pod.unschedulable = scheduled["message"].text();
  }
  using enum Container::Role;
  for (const Json& container : spec["initContainers"].items()) {
    const bool stays = container["restartPolicy"].text() == "Always";
    pod.containers.push_back(
        parse_container(container, status["initContainerStatuses"], stays ? sidecar : init));
  }
  for (const Json& container : spec["containers"].items()) {
    pod.containers.push_back(parse_container(container, status["containerStatuses"], main));
  }
  return pod;
}

bool Pod::runs() const {
  return std::ranges::all_of(containers, [](const Container& container) {
    return container.role == Container::Role::init || container.runs();
  });
}

bool Pod::unready_since_starting() const {
  return !ready && std::ranges::all_of(containers, [this](const Container& container) {
    return container.role == Container::Role::init || ready_changed > container.running_since;
  });
}

Workload Workload::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json status = json["status"];
  Workload workload{
      .name = metadata["name"].text(),
      .labels = json["spec"]["template"]["metadata"]["labels"].text_members(),
      .selector = json["spec"]["selector"]["matchLabels"].text_members(),
      .namespace_name = metadata["namespace"].text(),
      .uid = metadata["uid"].text(),
      .version = metadata["resourceVersion"].text(),
      .created = metadata["creationTimestamp"].text(),
      .annotations = own_annotations_of(metadata),
      .controller = controller_of(metadata),
      .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
      .generation = metadata["generation"].number(),
      .replicas = json["spec"]["replicas"].number(),
      .sized_by = size_manager(metadata),
      .observed = status["observedGeneration"].number() >= metadata["generation"].number(),
      .replacing = status["updatedReplicas"].number() < status["replicas"].number(),
      .rollout = rollout_of(json),
      .status_replicas = status["replicas"].number().value_or(0),
      .has_claims = !json["spec"]["volumeClaimTemplates"].items().empty(),
      .first_ordinal = json["spec"]["ordinals"]["start"].number().value_or(0),
      .parallel = json["spec"]["podManagementPolicy"].text() == "Parallel",
      .requests = pod_requests(json["spec"]["template"]["spec"]),
      .last_size = parse_number<uint16_t>(metadata["annotations"][last_size_annotation].text()),
      .pin = pin_of(metadata)};
  if (const Json failure = condition(json, "ReplicaFailure"); failure["status"].text() == "True") {
    workload.replica_failure = failure["message"].text();
  }
  for (const char* containers : {"containers", "initContainers"}) {
    for (const Json& container : json["spec"]["template"]["spec"][containers].items()) {
      std::ranges::move(tcp_ports(container["ports"], "containerPort"),
                        std::back_inserter(workload.ports));
    }
  }
  // A kind without a template of pods may have its claims anywhere.
  workload.deletes_claims =
      json["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"].text() == "Delete" &&
      (workload.has_claims || !json["spec"]["template"]);
  return workload;
}

bool Workload::lends_template_to_argo(const std::vector<const Pod*>& pods) const {
  return std::ranges::any_of(pods, [this](const Pod* pod) {
    return pod->live() && pod->labels.contains(Pod::argo_hash_label) &&
           selects(selector, pod->labels);
  });
}

HorizontalPodAutoscaler HorizontalPodAutoscaler::parse(const Json& json) {
  const Json target = json["spec"]["scaleTargetRef"];
  return {
      .name = json["metadata"]["name"].text(),
      .labels = for_target(target["kind"].text(), target["name"].text()),
      .min_replicas = json["spec"]["minReplicas"].number().value_or(1),
      .scaled_object =
          item_with(json["metadata"]["ownerReferences"], "kind", "ScaledObject")["name"].text()};
}

}  // namespace rouse::kube
