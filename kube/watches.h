#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <typeindex>

#include "kube/client.h"
#include "kube/store.h"

namespace rouse::kube {

// One watch for each kind and namespace in use, begun when someone first asks for it.
class Watches : NonCopyable {
 public:
  enum class Scope : uint8_t {
    each_namespace,  // Needs only Roles.
    cluster,         // One watch of a kind serves every namespace.
  };

  Watches(Client& client, Scope scope) : client_(client), scope_(scope) {}

  // It may hold other namespaces too, so name the namespace again in each Selection. An empty name
  // stands for all, or for a kind that has none.
  template <typename Object>
  Store<Object>& store(const Resource& resource, const std::string& namespace_name) {
    // A right to another kind than Kubernetes' own is likely to be given where it is used.
    const bool widened = scope_ == Scope::cluster && !resource.version.empty();
    const std::string watched = widened ? "" : namespace_name;
    Entry& entry = watches_[{watched, resource.text(), resource.fields, typeid(Object)}];
    if (!entry.watch) {
      auto made = std::make_unique<Store<Object>>(client_, resource, watched);
      if (resource.version.empty()) {
        made->on_unselected = [this] { sweep_.start_soon(); };
        entry.wanted = [&selections = *made] { return selections.selected(); };
      }
      entry.watch = std::move(made);
    }
    return static_cast<Store<Object>&>(*entry.watch);
  }

  // Tenants name kinds that have yet to be discovered, so those are watched only while they are
  // selected, and only this many in a namespace.
  static constexpr size_t most_other_kinds = 16;
  [[nodiscard]] bool has_room_for(const Resource& resource,
                                  const std::string& namespace_name) const {
    size_t others = 0;
    for (const auto& [key, entry] : watches_) {
      if (entry.wanted && std::get<0>(key) == namespace_name &&
          std::get<1>(key) != resource.text()) {
        others += entry.wanted() ? 1U : 0U;
      }
    }
    return others < most_other_kinds;
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string, std::type_index>;
  struct Entry {
    std::unique_ptr<Watch> watch;
    std::function<bool()> wanted;  // Unset if it stays.
  };

  Client& client_;
  Scope scope_;
  std::map<Key, Entry> watches_;
  Timer sweep_{client_.loop(), [this] {
                 std::erase_if(watches_, [](const auto& entry) {
                   return entry.second.wanted && !entry.second.wanted();
                 });
               }};
};

// The kinds that several parts watch.
namespace resources {
inline const Resource services{.version = "v1", .plural = "services"};
inline const Resource pods{.version = "v1", .plural = "pods"};
inline const Resource endpoint_slices{
    .group = "discovery.k8s.io", .version = "v1", .plural = "endpointslices"};
}  // namespace resources

}  // namespace rouse::kube
