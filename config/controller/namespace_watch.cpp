#include "config/controller/namespace_watch.h"

#include <utility>

#include "base/log/log.h"
#include "config/controller/watch_health.h"

namespace rouse::config {

// The field selector lets a ClusterRole name this one Namespace.
NamespaceWatch::Scope::Scope(kube::Client& client, const std::string& name,
                             std::function<void()> on_change)
    : store(client,
            name.empty() ? kube::resources::namespaces : kube::resources::namespaces.named(name),
            ""),
      all(store, kube::everything(), std::move(on_change)) {}

NamespaceWatch::NamespaceWatch(kube::Client& client, const std::set<std::string>& scopes,
                               const std::function<void()>& on_change) {
  for (const std::string& name : scopes) {
    scopes_.emplace_back(client, name, on_change);
  }
}

bool NamespaceWatch::answered() {
  std::string refusal;
  for (const Scope& scope : scopes_) {
    if (!has_answered(scope.store)) {
      return false;
    }
    refusal = refusal.empty() ? refusal_of(scope.store) : refusal;
  }
  if (is_news(refusal_, refusal)) {
    Log().info("the annotations and labels of a Namespace have no effect: {}", refusal_);
  }
  return true;
}

void NamespaceWatch::fill(Snapshot& snapshot) const {
  for (const Scope& scope : scopes_) {
    for (const NamespaceOutline* outline : scope.all.objects()) {
      if (outline->terminating || !outline->annotations.empty()) {
        snapshot.namespaces.push_back(outline);
      }
    }
  }
}

std::map<std::string_view, const kube::Labels*> NamespaceWatch::labels() const {
  std::map<std::string_view, const kube::Labels*> by_name;
  for (const Scope& scope : scopes_) {
    for (const NamespaceOutline* outline : scope.all.objects()) {
      by_name.emplace(outline->name, &outline->own_labels);
    }
  }
  return by_name;
}

}  // namespace rouse::config
