#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "kube/annotations.h"
#include "kube/json.h"
#include "kube/labels.h"

// The parts of Kubernetes' objects that rouse uses. Ports are TCP ports alone.
namespace rouse::kube {

struct Port {
  std::string name;
  uint16_t number = 0;
  std::string app_protocol;
  std::string target;  // Of a Service's: the name or number of the pods' port.

  bool operator==(const Port&) const = default;
};

// The owner that manages an object.
struct Controller {
  std::string kind;  // Empty if it has none.
  std::string name;

  bool operator==(const Controller&) const = default;
};

enum class IpFamily : uint8_t { v4, v6 };

inline IpFamily family_of(const Ip& ip) { return ip.is_v4() ? IpFamily::v4 : IpFamily::v6; }

struct Service {
  // As a key of the selector, it makes Kubernetes list no pod, so that rouse can list itself.
  static constexpr const char* intercept_key = "rouse/intercept";

  // On the Service of a Gateway, it names the controller that has made it.
  static constexpr const char* gateway_annotation = "gateway.rouse/controller";

  enum class Type : uint8_t { cluster_ip, node_port, load_balancer, external_name };

  std::string name;
  Labels labels;
  std::string namespace_name;
  std::string uid;
  std::string created;      // RFC 3339 in UTC.
  Annotations annotations;  // rouse's own, without their prefix.

  bool terminating = false;

  Type type = Type::cluster_ip;
  bool headless = false;
  bool has_external_ips = false;
  bool node_local = false;         // Its internalTrafficPolicy is Local.
  std::vector<IpFamily> families;  // The primary first. Empty if it does not say.
  bool intercepted = false;        // Its selector has the key, with the value "true".
  Labels selector;                 // Without the key if it is intercepted.
  std::vector<Port> ports;
  std::vector<std::string> other_ports;  // Those that are not TCP: "53/UDP".
  // Its load balancer's, or else its external IPs, or else its cluster IPs. A load balancer that is
  // still pending is not stood in for by a cluster IP.
  std::vector<std::string> addresses;
  // Both are empty unless some installation of rouse has made it for a Gateway.
  std::string gateway_controller;
  std::string gateway_uid;

  static Service parse(const Json& json);
  bool operator==(const Service&) const = default;
};

struct EndpointSlice {
  static constexpr const char* service_label = "kubernetes.io/service-name";
  static constexpr const char* manager_label = "endpointslice.kubernetes.io/managed-by";
  static constexpr const char* own_manager = "rouse";

  struct Endpoint {
    Ip ip;
    std::string pod_uid;  // Empty if it is not a pod.
    bool ready = false;   // Truly, whatever publishNotReadyAddresses says.
    bool terminating = false;
    std::string node;

    // The same in every slice that lists it.
    [[nodiscard]] std::string key() const { return pod_uid.empty() ? ip.text() : pod_uid; }
    bool operator==(const Endpoint&) const = default;
  };

  std::string name;
  Labels labels;  // Only the two above, and the second only if it is rouse's.
  std::string namespace_name;
  std::string uid;
  std::string version;
  Annotations annotations;          // rouse's own, without their prefix.
  std::vector<std::string> owners;  // Their uids.
  IpFamily family = IpFamily::v4;
  bool own = false;         // It is rouse's, and lists replicas of rouse.
  std::vector<Port> ports;  // Named as the Service's, numbered as the pods'.
  std::vector<Endpoint> endpoints;

  // Kubernetes keeps one without endpoints for each Service that sleeps, which says no more than
  // having none.
  bool is_placeholder = false;

  static EndpointSlice parse(const Json& json);
  bool operator==(const EndpointSlice&) const = default;
};

struct ReadinessProbe {
  enum class Kind : uint8_t { http_get, tcp_socket, other };

  Kind kind = Kind::other;
  std::optional<uint16_t> port;  // Unset if it names a port that the container does not have.
  std::string host;
  std::string path;
  bool https = false;
  std::vector<std::string> headers;  // "Name: value".
  bool initial_delay = false;
  unsigned success_threshold = 1;

  bool operator==(const ReadinessProbe&) const = default;
};

struct Container {
  enum class Role : uint8_t { main, sidecar, init };

  struct Exit {
    unsigned code = 0;
    std::string reason;
    std::string message;

    bool operator==(const Exit&) const = default;
  };

  std::string name;
  Role role = Role::main;
  std::vector<Port> ports;
  std::optional<ReadinessProbe> readiness;
  bool startup_probe = false;
  double cpu_limit = 0;  // In cores. 0: none.

  unsigned restarts = 0;
  std::string running_since;  // RFC 3339 in UTC, or empty if it is not running.
  std::string waiting_reason;
  std::string waiting_message;
  std::optional<Exit> last_exit;

  [[nodiscard]] bool runs() const { return !running_since.empty(); }
  bool operator==(const Container&) const = default;
};

struct Pod {
  static constexpr const char* deletion_cost_annotation =
      "controller.kubernetes.io/pod-deletion-cost";
  static constexpr const char* argo_hash_label = "rollouts-pod-template-hash";

  std::string name;
  Labels labels;
  std::string namespace_name;
  std::string uid;
  Controller controller;
  bool terminating = false;
  bool finished = false;  // It has succeeded or failed, and will not run again.
  bool readiness_gates = false;
  bool host_network = false;     // Its addresses are its node's.
  bool in_ambient_mesh = false;  // Istio's.
  bool has_gpu = false;  // It asks for one of NVIDIA's, or has claims, which may be for one.
  double cpu_limit = 0;  // Of the pod as a whole.
  int32_t deletion_cost = 0;
  std::string node;
  std::optional<Ip> node_ip;
  std::vector<Container> containers;

  std::optional<Ip> primary_ip;
  std::vector<Ip> ips;  // One of each family that it has, the primary first.
  bool ready = false;
  std::string ready_changed;                 // RFC 3339 in UTC.
  std::optional<std::string> unschedulable;  // The scheduler's reason.

  static Pod parse(const Json& json);
  [[nodiscard]] bool live() const { return !terminating && !finished; }
  // Of its containers other than init containers: all run.
  [[nodiscard]] bool runs() const;
  // It has been Ready since they started, and no longer is. This holds across a restart of rouse.
  [[nodiscard]] bool unready_since_starting() const;
  bool operator==(const Pod&) const = default;
};

// An object of any kind that has a scale subresource. What it does not have is left empty.
struct Workload {
  static constexpr const char* last_size_annotation = "rouse/last-size";
  static constexpr const char* pin_annotation = "rouse/pinned-until";

  struct Pin {
    std::string text;          // Of the annotation.
    bool rolled_back = false;  // `kubectl rollout undo` has restored it with an older revision.

    bool operator==(const Pin&) const = default;
  };

  struct Rollout {
    bool unfinished = false;  // Its status says that a new template has not fully taken over.
    bool paused = false;      // It goes no further until someone acts.
    unsigned partition = 0;   // Pods that keep the old template.
    std::string revision;     // Of a StatefulSet's newest template.

    bool operator==(const Rollout&) const = default;
  };

  std::string name;
  Labels labels;    // Of its pods, so that a Service's selector finds it.
  Labels selector;  // Empty if it is not known.
  std::string namespace_name;
  std::string uid;
  std::string version;
  std::string created;      // RFC 3339 in UTC.
  Annotations annotations;  // rouse's own, without their prefix. The two above are among them.
  Controller controller;
  bool terminating = false;
  std::optional<unsigned> generation;
  std::optional<unsigned> replicas;  // spec.replicas, which need not be the size of another kind.
  std::string replica_failure;       // Why it cannot make a pod.
  std::string sized_by;              // The field manager that last set the size, if that shows.
  bool observed = true;              // Its controller has acted on its last change.
  bool replacing = false;            // It has pods of an older template.
  Rollout rollout;
  unsigned status_replicas = 0;
  bool has_claims = false;      // It makes volume claims for each pod.
  bool deletes_claims = false;  // Its policy is to delete them when it shrinks.
  unsigned first_ordinal = 0;
  bool parallel = false;                   // A StatefulSet that stops several pods at once.
  std::map<std::string, double> requests;  // Of one pod.
  std::vector<Port> ports;                 // Of its pods' containers.
  std::optional<unsigned> last_size;
  Pin pin;

  static Workload parse(const Json& json);
  // Whether some of `pods` have its labels and are an Argo Rollout's.
  [[nodiscard]] bool lends_template_to_argo(const std::vector<const Pod*>& pods) const;
  bool operator==(const Workload&) const = default;
};

struct HorizontalPodAutoscaler {
  std::string name;
  Labels labels;  // As for_target() gives them.
  unsigned min_replicas = 1;
  std::string scaled_object;  // The name of KEDA's, if one owns it.

  static Labels for_target(const std::string& kind, const std::string& name) {
    return {{"target", kind + "/" + name}};
  }
  static HorizontalPodAutoscaler parse(const Json& json);
  [[nodiscard]] std::string title() const {
    return scaled_object.empty() ? "HorizontalPodAutoscaler " + name
                                 : "KEDA's ScaledObject " + scaled_object;
  }
  bool operator==(const HorizontalPodAutoscaler&) const = default;
};

}  // namespace rouse::kube
