#include "config/cluster/secrets/secret_finder.h"

#include <fmt/core.h>

#include <string>

#include "config/diagnostics.h"

namespace rouse::config {

Standing SecretFinder::fill(Contents& contents, SecretUse::Purpose purpose,
                            const kube::Reference& owner) {
  if (!contents.secret) {
    return Standing::served;
  }
  const SecretUse use{
      .namespace_name = owner.namespace_name, .name = *contents.secret, .purpose = purpose};
  needed_.insert(use);
  const auto found = states_.find(use);
  if (found == states_.end() || !found->second.is_known()) {
    return Standing::pending;
  }
  const SecretState& state = found->second;
  if (!state.text) {
    problems_.add(owner, "BadSecret",
                  fmt::format("the Secret {} {}, so the routes that need it {}", quote(use.name),
                              state.fault, state.refused ? "get 503" : "are closed"));
    return state.refused ? Standing::pending : Standing::not_served;
  }
  for (const std::string& warning : state.warnings) {
    problems_.add(owner, "BadSecret", fmt::format("the Secret {} {}", quote(use.name), warning));
  }
  contents.text = *state.text;
  return Standing::served;
}

}  // namespace rouse::config
