#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "config/cluster/snapshot.h"
#include "kube/store.h"

namespace rouse::config {

// Follows the Namespaces, for their annotations, their labels and their deletion.
class NamespaceWatch : NonCopyable {
 public:
  // An empty scope is every namespace. `on_change` must only schedule work.
  NamespaceWatch(kube::Client& client, const std::set<std::string>& scopes,
                 const std::function<void()>& on_change);

  // Whether every watch has listed or been refused.
  bool answered();
  // Adds those that may be environments, or are being deleted.
  void fill(Snapshot& snapshot) const;
  // By name. They are valid until the loop next runs.
  [[nodiscard]] std::map<std::string_view, const kube::Labels*> labels() const;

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
