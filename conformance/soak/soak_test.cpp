#include "conformance/soak/soak.h"

#include "conformance/support/harness/reloading.h"

namespace rouse::conformance {
namespace {

TEST(LocalSoak, ProcessesLoseAndDoubleNoCall) {
  // Longer than the default busy checks take, so that calls can be aimed at the moment of sleep.
  constexpr auto retention = 500ms;
  const Folder journals;
  const Certificates certificates;
  issue_soak_certificates(certificates, journals.path());

  // A new `header_bytes` turns every connection over, and a new `env` replaces the backends.
  size_t header_bytes = 60'000;
  Tally versions;
  const auto driver_of = [&](const std::string& service) {
    return fmt::format("process: {{command: {}, env: {{VERSION: '{}'}}}}",
                       yaml_list({SOAK_BACKEND, "--journal", journals.path() / service}),
                       versions[service]);
  };
  const auto file = [&] {
    return whole_file(
        fmt::format(R"(
listeners:
  - {{address: '127.0.0.1:0'}}
  - {{address: '127.0.0.1:0', {}}}
  - {{address: '127.0.0.1:0', tcp: db}}
limits: {{header_bytes: {}}}
defaults: {{scale: {{retention: {}ms}}}}
services: {})",
                    certificates.listener({"front"}), header_bytes, retention.count(),
                    soak_services_yaml(driver_of, certificates.cert("ca"), retention, "")));
  };
  Rouse rouse(file());

  const std::string reloading = "reload";
  const std::string replacing = "reload that replaces backends";
  Soak soak({.name = "local",
             .addresses = {rouse.address(0), rouse.address(1), rouse.address(2)},
             .journals = journals.path(),
             .retention = retention,
             .fewest_waves = 2,
             .replicas =
                 [&] {
                   return std::vector<Soak::Replica>{{"rouse", rouse.pid(), rouse.admin_address()}};
                 },
             .process_of = [](const SoakBackend& backend) { return backend.pid; },
             .faults = {reloading, replacing}},
            certificates);

  const auto turn_over = [&] {
    ++header_bytes;
    EXPECT_TRUE(reload(rouse, file()));
  };
  const auto replace = [&] {
    ++versions[soak.any_service()];
    EXPECT_TRUE(reload(rouse, file()));
  };
  while (soak.goes_on()) {
    const size_t turn = 2 * (soak.waves() % 2);
    soak.wave({soak.kill(soak_services.at(turn)),
               soak.kill(soak_services.at(turn + 1)),
               soak.lull(soak.any_service()),
               {reloading, turn_over},
               {replacing, replace}});
  }
  soak.report();
}

}  // namespace
}  // namespace rouse::conformance
