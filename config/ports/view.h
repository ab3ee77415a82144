#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/model/cluster.h"
#include "kube/objects.h"

namespace rouse::config::ports {

// What an EndpointSlice of rouse's says.
struct Slice {
  std::string service_uid;
  std::string owner_uid;
  kube::IpFamily family = kube::IpFamily::v4;
  std::vector<kube::Port> ports;  // By name.
  std::set<Ip> addresses;
  // These two are for a Gateway, whose Service may have externalTrafficPolicy: Local. A node then
  // uses only its own replicas, and one that is leaving until the load balancer has noticed.
  std::set<Ip> terminating;
  std::map<Ip, std::string> nodes;

  bool operator==(const Slice&) const = default;
};

// The cluster, as far as it bears on private ports. Services and slices are by the Service's name.
struct View {
  struct Service {
    std::string uid;
    std::vector<kube::Port> ports;  // Without numbers.
    bool handed_back = false;       // It has opted out, and needs rouse's slice no more.
    bool of_gateway = false;
  };

  struct FoundSlice {
    Slice content;
    std::string version;
    bool tampered = false;   // It has something that rouse would not write.
    bool abandoned = false;  // Its Service has had no private port for a while.
  };

  // What Kubernetes deletes the slices with.
  struct Owner {
    enum class Kind : uint8_t { each_service, cluster_role, gone };

    Kind kind = Kind::each_service;
    std::string name;
    std::string uid;
  };

  std::map<ObjectName, Service> services;
  std::map<ObjectName, FoundSlice> slices;   // This installation's.
  std::set<std::string> unknown_namespaces;  // They could not be listed. An empty name is all.
  std::map<Ip, std::string> nodes;           // Of the replicas that are pods.
  Owner owner;
  kube::IpFamily family = kube::IpFamily::v4;

  [[nodiscard]] bool knows(const std::string& namespace_name) const {
    return !unknown_namespaces.contains("") && !unknown_namespaces.contains(namespace_name);
  }
};

}  // namespace rouse::config::ports
