#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/kubernetes/service_watch.h"
#include "base/time/time.h"
#include "kube/objects.h"

namespace rouse::activator {

// Where `pod` takes the calls to a Service's port. Unset if it has no port of the target's name.
std::optional<uint16_t> target_port_of(const kube::Pod& pod, const kube::Port& port);

// Lists pods as Kubernetes would, where it does not: behind an intercepted Service, or behind none.
// So a pod is the same endpoint whoever lists it.
class PodSlices {
 public:
  // A Service and its slices have a watch each, so at an opt-in or an opt-out the slices can be
  // empty while the selector has no key. A pod that has left them is still listed for this long.
  static constexpr Duration grace = 3s;

  // The slices that count: the view's own, and those that it lacks. They are valid for as long as
  // the view, or until the next call.
  std::vector<const kube::EndpointSlice*> complete(const ServiceView& view, Instant now);
  // When time alone will change them.
  [[nodiscard]] Instant review_at() const { return review_at_; }

 private:
  void add(const kube::Pod& pod, const ServiceView& view);

  std::map<uint16_t, kube::EndpointSlice> made_;  // By the pods' port.
  std::map<std::string, Instant> listed_until_;   // By uid.
  Instant review_at_ = end_of_time;
};

}  // namespace rouse::activator
