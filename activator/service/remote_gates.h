#pragma once

#include <functional>
#include <string>
#include <vector>

#include "activator/gate/endpoint_snapshot.h"
#include "activator/gate/usage.h"

namespace rouse::activator {

// The gates of the processes from before an upgrade, which still have requests. To a service they
// are further workers: they read what it sends in order, so a poll confirms each earlier snapshot.
class RemoteGates {
 public:
  virtual void publish(const EndpointSnapshot& snapshot) = 0;
  // If one does not answer within seconds, the sum has a doubt.
  virtual void poll_usage(const std::string& service,
                          std::function<void(const Usage&)> callback) = 0;
  // What they take of the `scale.limit` of each of its backends.
  [[nodiscard]] virtual std::vector<size_t> slots_taken(const EndpointSnapshot& snapshot) const = 0;
  // The service is being destroyed.
  virtual void forget(const std::string& service) = 0;

 protected:
  ~RemoteGates() = default;
};

}  // namespace rouse::activator
