#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/cli/admin_client.h"

// Which services the user means.
namespace rouse::app {

// The service that is called so, perhaps but for its port. Throws AdminClient::Refusal unless
// there is exactly one.
std::string full_name_of(std::string_view name, std::span<const ServiceView> services);

// A service must meet each part that is given.
struct ServiceFilter {
  // Each stands for a service, for all the ports of one, or for the members of an environment.
  std::vector<std::string> names;
  std::optional<std::string> namespace_name;
  std::optional<std::string> state;

  [[nodiscard]] bool admits_all() const { return names.empty() && !namespace_name && !state; }
  [[nodiscard]] bool admits(const ServiceView& service) const;
  // Throws AdminClient::Refusal if a name stands for none of them.
  void check_names(std::span<const ServiceView> services) const;
};

}  // namespace rouse::app
