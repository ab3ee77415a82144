#include "config/controller/namespace_watch.h"

#include <utility>

#include "base/log/log.h"
#include "config/controller/watch_health.h"

namespace rouse::config {

// The field selector lets a ClusterRole name this one Namespace.
NamespaceWatch::Scope::Scope(kube::Client& client, const std::string& name,
                             std::function<void()> on_change)
    : store(client,
            {.version = "v1",
             .plural = "namespaces",
             .fields = name.empty() ? "" : "metadata.name=" + name},
            ""),
      all(store, kube::everything(), std::move(on_change)) {}

NamespaceWatch::NamespaceWatch(kube::Client& client, const std::set<std::string>& scopes,
                               const std::function<void()>& on_change) {
  for (const std::string& name : scopes) {
    scopes_.emplace_back(client, name, on_change);
  }
}

bool NamespaceWatch::fill(Snapshot& snapshot) {
  bool all_answered = true;
  std::string refusal;
  for (const Scope& scope : scopes_) {
    all_answered = all_answered && has_answered(scope.store);
    refusal = refusal.empty() ? refusal_of(scope.store) : refusal;
    for (const NamespaceOutline* outline : scope.all.objects()) {
      if (outline->terminating || !outline->annotations.empty()) {
        snapshot.namespaces.push_back(outline);
      }
    }
  }
  if (all_answered && is_news(refusal_, refusal)) {
    Log().info("annotations on a Namespace have no effect: {}", refusal_);
  }
  return all_answered;
}

}  // namespace rouse::config
