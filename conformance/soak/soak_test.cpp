#include "conformance/soak/soak.h"

#include <utility>
#include <vector>

#include "conformance/support/harness/reloading.h"

namespace rouse::conformance {
namespace {

TEST(LocalSoak, ProcessesLoseAndDoubleNoCall) {
  // Longer than the default busy checks take, so that calls can be aimed at the moment of sleep.
  constexpr auto retention = 500ms;
  const Folder journals;
  const Certificates certificates;
  const Folder secrets;
  write_soak_files(certificates, journals.path(), secrets);

  // A new `header_bytes` turns every connection over, and a new `env` replaces the backends.
  size_t header_bytes = 60'000;
  Tally versions;
  const auto driver_of = [&](const std::string& service) {
    return fmt::format("process: {{command: {}, env: {{VERSION: '{}'}}}}",
                       yaml_list({SOAK_BACKEND, "--journal", journals.path() / service}),
                       versions[service]);
  };
  const auto file = [&] {
    return whole_file(fmt::format(R"(
listeners:
  - {{address: '127.0.0.1:0'}}
  - {{address: '127.0.0.1:0', {}}}
  - {{address: '127.0.0.1:0', tcp: db}}
limits: {{header_bytes: {}}}
defaults: {{scale: {{retention: {}ms}}}}
services: {})",
                                  certificates.listener({"front"}), header_bytes, retention.count(),
                                  soak_services_yaml(driver_of, secrets.path(), retention, "")));
  };
  Rouse rouse(file());
  Soak::Replica newest{"rouse", rouse.pid(), rouse.admin_address()};

  const std::string reloading = "reload";
  const std::string replacing = "reload that replaces backends";
  const std::string upgrading = "upgrade while every service has calls";
  Soak soak({.name = "local",
             .doors = {{Door::listeners, {rouse.address(0), rouse.address(1), rouse.address(2)}}},
             .journals = journals.path(),
             .retention = retention,
             .fewest_waves = 3,
             .replicas = [&] { return std::vector{newest}; },
             .process_of = [](const SoakBackend& backend) { return backend.pid; },
             .faults = {Soak::killing, Soak::lulling, Soak::dozing, Soak::working, reloading,
                        replacing, upgrading}},
            certificates);

  const auto turn_over = [&] {
    ++header_bytes;
    EXPECT_TRUE(reload(rouse, file()));
  };
  const auto replace = [&] {
    ++versions[soak.any_service()];
    EXPECT_TRUE(reload(rouse, file()));
  };
  const auto upgrade = [&] {
    const Response response = rouse.admin({.method = "POST", .target = "/v1/upgrade"});
    ASSERT_EQ(response.status, 200) << response.body;
    newest.name = "upgraded rouse";
    const pid_t old = std::exchange(newest.pid, std::stoi(parse_json(response.body).at("pid")));
    // The first process stays, to pass signals on.
    Soak::await("the old rouse to exit", [&] { return old == rouse.pid() || !is_alive(old); });
  };
  while (soak.goes_on()) {
    const size_t turn = 2 * (soak.waves() % 2);
    std::vector<Soak::Fault> faults{soak.kill(soak_services.at(turn)),
                                    soak.kill(soak_services.at(turn + 1)),
                                    {reloading, turn_over},
                                    {replacing, replace}};
    // Only a process that lives long can show a leak, so the first half has no upgrade.
    if (soak.waves() >= 2 && soak.is_past_half()) {
      faults.insert(faults.end(), {soak.lull(soak.any_service(), upgrade),
                                   soak.doze(upgrade),
                                   soak.work(upgrade),
                                   {upgrading, upgrade}});
    } else {
      faults.insert(faults.end(),
                    {soak.lull(soak.any_service()), turn == 0 ? soak.doze() : soak.work()});
    }
    soak.wave(faults);
  }
  soak.report();
}

}  // namespace
}  // namespace rouse::conformance
