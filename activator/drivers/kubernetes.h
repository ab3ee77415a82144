#pragma once

#include <memory>

#include "activator/driver.h"
#include "base/http_client.h"
#include "base/loop.h"
#include "config/model.h"

namespace rouse::activator {

class Watches;

// The connection and the watches that all Kubernetes services share. It must outlive their drivers.
class Cluster : Pinned {
 public:
  // Throws std::runtime_error if there are no usable credentials.
  Cluster(Loop& loop, HttpClient& http, const config::Cluster& settings);
  ~Cluster();

  Watches& watches() { return *watches_; }

 private:
  std::unique_ptr<Watches> watches_;
};

std::unique_ptr<Driver> make_kubernetes_driver(Cluster& cluster, const config::Service& service);

}  // namespace rouse::activator
