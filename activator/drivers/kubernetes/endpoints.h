#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "activator/drivers/endpoint_source.h"
#include "base/memory/shared_value.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"
#include "kube/objects.h"

namespace rouse::activator {

// Decides which of a Service's endpoints may be given requests, and after which probe.
class EndpointLister {
 public:
  explicit EndpointLister(const config::Service& service) { configure(service); }

  void configure(const config::Service& service);

  // The Service port's appProtocol, which counts unless the service has a `protocol` of its own.
  void set_app_protocol(std::string_view app_protocol);

  // Without a Service, a pod takes no requests: Ready is all that can be known of it.
  void set_probed(bool probed) { probed_ = probed; }

  // The UIDs of pods that may be unready only because of a doze. They are probed as if they
  // started.
  void set_paused(std::set<std::string> pods) { paused_ = std::move(pods); }

  // `pods` is null for a Service without a selector, whose endpoints are taken at their word.
  std::vector<Endpoint> list(const std::string& port_name,
                             const std::vector<const kube::EndpointSlice*>& slices,
                             const std::vector<const kube::Pod*>* pods);
  // As in ObservedEndpoints, of the last list().
  [[nodiscard]] const std::map<std::string, SocketAddress>& lapsed() const { return lapsed_; }

 private:
  // A pod in all the slices that list it.
  struct Listing {
    std::vector<SocketAddress> addresses;
    std::string replica;
    bool ready = false;
    bool terminating = false;
  };

  [[nodiscard]] std::optional<Probe> probe_when_ready(const kube::Pod& pod, uint16_t port) const;
  [[nodiscard]] std::optional<Probe> probe_before_ready(const kube::Pod& pod, uint16_t port) const;
  // By the pod's UID, or by address where there is no pod.
  [[nodiscard]] std::map<std::string, Listing> join_slices(
      const std::string& port_name, const std::vector<const kube::EndpointSlice*>& slices) const;
  std::optional<Endpoint> endpoint_of(const kube::Pod& pod, const Listing& listing,
                                      std::set<std::string>& been_ready) const;

  SharedValue<Probe> own_probe_;  // Most are the default, which takes no memory.
  std::optional<config::Protocol> own_protocol_;
  config::Protocol protocol_ = config::Protocol::http1;
  bool probed_ = true;
  bool has_ready_path_ = false;
  bool probes_early_ = false;
  bool from_tenant_ = false;
  std::set<std::string> paused_;
  std::set<std::string> been_ready_;  // Endpoint ids.
  std::map<std::string, SocketAddress> lapsed_;
};

}  // namespace rouse::activator
