#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/model.h"

namespace rouse::proxy {

// Finds a request's service, in a time that does not grow with the number of routes.
class RouteTable {
 public:
  explicit RouteTable(const std::vector<config::Service>& services);

  // The service's index. `path` is as normalize_path() gives it.
  [[nodiscard]] std::optional<size_t> find(std::string_view authority, std::string_view path) const;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <typename Value>
  using Map = std::unordered_map<std::string, Value, Hash, std::equal_to<>>;

  struct Paths {
    Map<size_t> exact;
    Map<size_t> prefixes;  // Without a final slash, so "/" is "".
    size_t longest_prefix = 0;

    [[nodiscard]] std::optional<size_t> find(std::string_view path) const;
  };

  [[nodiscard]] const Paths& paths_of(std::string_view authority) const;

  Map<Paths> hosts_;
  Map<Paths> wildcards_;  // "*.a.test" is under ".a.test".
  Paths any_host_;
};

}  // namespace rouse::proxy
