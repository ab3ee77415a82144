#pragma once

#include <cstdlib>
#include <string>

namespace rouse::app {

// Takes it out of the environment, so it comes before there are threads. Empty if it is not set.
// secure_getenv() would find nothing in a binary that `setcap` has given the low ports.
inline std::string take_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  std::string text = value != nullptr ? value : "";
  ::unsetenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text;
}

}  // namespace rouse::app
