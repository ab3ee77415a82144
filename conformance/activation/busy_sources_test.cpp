#include "conformance/support/harness/harness.h"

namespace rouse::conformance {
namespace {

TEST(BusySources, AGpuCheckWithoutNvmlIsAConfigurationError) {
  const Folder folder;
  folder.write("rouse.yaml", "services:\n  web: {process: {command: 'true'}, busy: {gpu: 10%}}\n");
  const auto rouse = [&folder](const std::string& command, const std::string& libraries) {
    return run({rouse_program(), command}, {{"LD_LIBRARY_PATH", libraries}}, folder.path());
  };
  EXPECT_EQ(rouse("check", nvml_folder()).status, 0);

  // It hides the real one, on a machine that has it.
  folder.write("libnvidia-ml.so.1", "");
  for (const char* command : {"check", "run"}) {
    const Outcome outcome = rouse(command, folder.path());
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.errors, HasSubstr("services.web.busy.gpu has no source"));
    EXPECT_THAT(outcome.errors, HasSubstr("libnvidia-ml.so.1"));
  }
}

}  // namespace
}  // namespace rouse::conformance
