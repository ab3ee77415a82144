#pragma once

#include <functional>
#include <set>
#include <string>

#include "kube/store.h"

namespace rouse::kube {

// Follows the CustomResourceDefinition of one resource. Discovery would have to be polled.
class DefinitionWatch : NonCopyable {
 public:
  // `on_change` must only schedule work.
  DefinitionWatch(Client& client, const Resource& resource, std::function<void()> on_change);

  [[nodiscard]] const Watch& watch() const { return store_; }
  [[nodiscard]] bool serves(const std::string& version) const;

 private:
  struct Definition {
    std::string name;
    std::set<std::string> versions;  // Those that are served by now.

    static Definition parse(const Json& json);
    bool operator==(const Definition&) const = default;
  };

  std::string name_;
  Store<Definition> store_;
  Store<Definition>::Selection all_;
};

}  // namespace rouse::kube
