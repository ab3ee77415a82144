#pragma once

#include <gtest/gtest.h>

#include <string>

// The programs that tests run: those of this build, and tools that others wrote.
namespace rouse::conformance {

std::string rouse_program();
std::string backend_program();

[[nodiscard]] bool is_installed(const std::string& tool);

// Skips the test, or fails it if CI=true, since nobody reads a skip there. The caller must return.
void cannot_run(const std::string& reason);

}  // namespace rouse::conformance

#define REQUIRE_TOOL(tool)                                                            \
  if (!::rouse::conformance::is_installed(tool)) {                                    \
    return ::rouse::conformance::cannot_run(std::string(tool) + " is not installed"); \
  }                                                                                   \
  static_assert(true, "a semicolon follows")
