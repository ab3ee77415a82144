#include "config/read/defaults.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <utility>

#include "config/schema/schema.h"

namespace rouse::config {
namespace {

void drop_other_choices(Node& inherited, const Node& own, std::span<const std::string_view> keys) {
  if (std::ranges::any_of(keys, [&own](auto key) { return own.entries.contains(key); })) {
    std::erase_if(inherited.entries, [&](const auto& entry) {
      return std::ranges::count(keys, entry.first) > 0 && own.find(entry.first) == nullptr;
    });
  }
}

}  // namespace

Tree Defaults::for_ingresses() const {
  Node inherited = *settings;
  std::erase_if(inherited.entries, [](const auto& entry) {
    return entry.first == "routes" || entry.first == "needs" || entry.first == "split" ||
           entry.first == "mirror" || std::ranges::count(driver_keys, entry.first) > 0;
  });
  return make_tree(std::move(inherited));
}

Tree inherit(const Node& defaults, const Tree& service) {
  Node inherited = defaults;
  drop_other_choices(inherited, *service, driver_keys);
  if (service->find("split") != nullptr) {
    inherited.entries.erase("split");
  }
  if (const Node* own = service->find("auth"); own != nullptr && defaults.find("auth") != nullptr) {
    Node auth = *defaults.find("auth");
    drop_other_choices(auth, *own, auth_keys);
    inherited.entries.at("auth").value = make_tree(std::move(auth));
  }
  if (const Node* own = service->find("doze"); own != nullptr && defaults.find("doze") != nullptr) {
    // A step is replaced whole, as a list of them is.
    Node doze = *defaults.find("doze");
    std::erase_if(doze.entries, [own](const auto& entry) {
      return (entry.first == "pause" || entry.first == "resume") &&
             own->entries.contains(entry.first);
    });
    inherited.entries.at("doze").value = make_tree(std::move(doze));
  }
  return overlay(make_tree(std::move(inherited)), service);
}

}  // namespace rouse::config
