#pragma once

#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "kube/client.h"
#include "kube/objects.h"
#include "kube/store.h"

namespace rouse::activator {

// One watch for each kind and namespace in use, begun when a driver first asks for it.
class Watches : Pinned {
 public:
  Watches(Loop& loop, HttpClient& http, const kube::Access& access) : client_(loop, http, access) {}

  kube::Client& client() { return client_; }

  template <typename Object>
  kube::Store<Object>& store(const kube::Resource& resource, const std::string& namespace_name) {
    return std::get<Stores<Object>>(stores_)
        .try_emplace({resource.text(), namespace_name}, client_, resource, namespace_name)
        .first->second;
  }

 private:
  template <typename Object>
  using Stores = std::map<std::pair<std::string, std::string>, kube::Store<Object>>;

  kube::Client client_;
  std::tuple<Stores<kube::Service>, Stores<kube::EndpointSlice>, Stores<kube::Pod>,
             Stores<kube::Workload>>
      stores_;
};

}  // namespace rouse::activator
