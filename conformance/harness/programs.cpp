#include "conformance/harness/programs.h"

#include <cstdlib>

#include "conformance/harness/child.h"

namespace rouse::conformance {

std::string rouse_program() { return ROUSE_PROGRAM; }
std::string backend_program() { return BACKEND_PROGRAM; }

bool is_installed(const std::string& tool) {
  return run({"sh", "-c", "command -v \"$0\"", tool}).status == 0;
}

void cannot_run(const std::string& reason) {
  if (const char* ci = ::secure_getenv("CI"); ci != nullptr && std::string_view(ci) == "true") {
    FAIL() << reason;
  }
  GTEST_SKIP() << reason;
}

}  // namespace rouse::conformance
