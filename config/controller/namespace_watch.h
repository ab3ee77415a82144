#pragma once

#include <functional>
#include <list>
#include <set>
#include <string>

#include "config/cluster/snapshot.h"
#include "kube/store.h"

namespace rouse::config {

// Follows the Namespaces, for their annotations and their deletion.
class NamespaceWatch : NonCopyable {
 public:
  // An empty scope is every namespace. `on_change` must only schedule work.
  NamespaceWatch(kube::Client& client, const std::set<std::string>& scopes,
                 const std::function<void()>& on_change);

  // Adds its part. False until every watch has listed or been refused.
  bool fill(Snapshot& snapshot);

 private:
  struct Scope {
    Scope(kube::Client& client, const std::string& name, std::function<void()> on_change);

    kube::Store<NamespaceOutline> store;
    kube::Store<NamespaceOutline>::Selection all;
  };

  std::list<Scope> scopes_;
  std::string refusal_;  // As last logged.
};

}  // namespace rouse::config
