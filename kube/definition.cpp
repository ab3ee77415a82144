#include "kube/definition.h"

#include <algorithm>
#include <utility>

namespace rouse::kube {

DefinitionWatch::Definition DefinitionWatch::Definition::parse(const Json& json) {
  Definition definition{.name = json["metadata"]["name"].text()};
  const bool established =
      std::ranges::any_of(json["status"]["conditions"].items(), [](const Json& condition) {
        return condition["type"].text() == "Established" && condition["status"].text() == "True";
      });
  for (const Json& version : json["spec"]["versions"].items()) {
    if (established && version["served"].flag().value_or(false)) {
      definition.versions.insert(version["name"].text());
    }
  }
  return definition;
}

// The field selector keeps out the other definitions, which are large, and lets a ClusterRole name
// this one.
DefinitionWatch::DefinitionWatch(Client& client, const Resource& resource,
                                 std::function<void()> on_change)
    : name_(resource.text()),
      store_(client, resources::definitions.named(name_), ""),
      all_(store_, everything(), std::move(on_change)) {}

bool DefinitionWatch::serves(const std::string& version) const {
  const Definition* definition = store_.find("", name_);
  return definition != nullptr && definition->versions.contains(version);
}

}  // namespace rouse::kube
