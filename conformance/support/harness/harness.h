#pragma once

// All that a suite needs.
// IWYU pragma: begin_exports
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "conformance/support/harness/backend.h"
#include "conformance/support/harness/programs.h"
#include "conformance/support/harness/rouse.h"
// IWYU pragma: end_exports

namespace rouse::conformance {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// "503 hold_full" for a response that rouse made itself, and "200" for a backend's.
inline std::string verdict(const Response& response) {
  const auto reason = response.headers.get("Rouse-Reason");
  return std::to_string(response.status) + (reason ? " " + *reason : "");
}

// A file with one service, "web". Its `settings` are in flow style: "hold: {timeout: 1s}".
inline std::string one_service(const std::string& driver, const std::string& settings = "",
                               const std::string& top_level = "") {
  return "services:\n  web: {" + driver + (settings.empty() ? "" : ", ") + settings + "}\n" +
         top_level;
}

}  // namespace rouse::conformance
