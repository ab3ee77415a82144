#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rouse::conformance {

// The cases that one process runs.
struct Batch {
  // An intercepted Service or an environment names no class, so a rouse that serves every namespace
  // would take it from the case that made it.
  enum class Claim : uint8_t { none, every_namespace, classless_objects };

  std::string name;
  std::string filter;  // For --gtest_filter.
  bool alone = false;
  Claim claim = Claim::none;

  [[nodiscard]] bool may_run_beside(const Batch& other) const {
    return !alone && !other.alone &&
           (claim == Claim::none || other.claim == Claim::none || claim == other.claim);
  }
};

// Deals out the cases, each given as "Suite.Case", in the order in which they should start.
std::vector<Batch> plan_batches(const std::vector<std::string>& cases);

}  // namespace rouse::conformance
