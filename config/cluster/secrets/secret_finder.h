#pragma once

#include <set>

#include "config/cluster/problems.h"
#include "config/cluster/secrets/secret_state.h"
#include "config/cluster/standing.h"
#include "config/model/contents.h"
#include "kube/events.h"

namespace rouse::config {

// Gives settings the text of the Secrets that they name, and notes which are needed.
class SecretFinder {
 public:
  SecretFinder(const SecretStates& states, std::set<SecretUse>& needed, Problems& problems)
      : states_(states), needed_(needed), problems_(problems) {}

  // From the namespace of `owner`, which is told of faults. Gives what becomes of the routes that
  // depend on it.
  Standing fill(Contents& contents, SecretUse::Purpose purpose, const kube::Reference& owner);

 private:
  const SecretStates& states_;
  std::set<SecretUse>& needed_;
  Problems& problems_;
};

}  // namespace rouse::config
