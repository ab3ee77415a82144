// A pool's `devices`, with real processes and commands.

#include <fmt/format.h>

#include <csignal>
#include <string>

#include "conformance/support/harness/daemon.h"
#include "conformance/support/harness/reloading.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

using testing::HasSubstr;

// The processes a, b and c each lock their card until they have exited, and note its name.
std::string members_on_cards(const std::string& devices, const Journal& journal,
                             const Folder& folder, int exit_delay_ms = 100) {
  return fmt::format(
      R"(pools: {{gpus: {{capacity: {{nvidia.com/gpu: 2}}, devices: [{}]}}}}
defaults:
  pool: gpus
  resources: {{nvidia.com/gpu: 1}}
  scale: {{preempt_after: 0}}
  busy: false
  process:
    directory: '{}'
    stop_timeout: 1h
    env: {{CARD: "card${{CUDA_VISIBLE_DEVICES}}"}}
    command: >-
      echo $CUDA_VISIBLE_DEVICES >> given;
      exec flock --nonblock --no-fork $CARD {} --exit-delay {}
services: {{a: {{routes: [{{path: /a}}]}}, b: {{routes: [{{path: /b}}]}}, c: {{routes: [{{path: /c}}]}}}}
)",
      devices, folder.path().string(), fmt::join(journal.command(), " "), exit_delay_ms);
}

TEST(PoolDevices, StayWithTheirProcessesThroughAnUpgradeAndAReload) {
  const Journal journal;
  const Folder cards;
  Rouse rouse(members_on_cards("0, 1", journal, cards));
  EXPECT_EQ(verdict(rouse.get("/a")), "200");
  ASSERT_TRUE(reload(rouse, whole_file(members_on_cards("0, 2", journal, cards))));
  ASSERT_EQ(rouse.admin({.method = "POST", .target = "/v1/upgrade"}).status, 200);
  EXPECT_THAT(rouse.service("a").why, HasSubstr("; on device 0"));
  for (const char* path : {"/b", "/c", "/a"}) {
    EXPECT_EQ(verdict(rouse.get(path)), "200") << path;
  }
  EXPECT_EQ(cards.read("given"), "0\n2\n0\n2\n");
}

TEST(PoolDevices, AreNotGivenWhileAProcessOfAKilledRouseIsExiting) {
  const Journal journal;
  const Folder cards;
  Rouse killed(members_on_cards("0, 1", journal, cards, 100'000));
  const pid_t orphan = std::stoi(killed.get("/a").headers.get("X-Pid").value_or("x"));
  killed.signal(SIGKILL);
  EXPECT_EQ(killed.wait(), 128 + SIGKILL);
  journal.wait_for("term");

  const Rouse rouse(members_on_cards("0, 1", journal, cards));
  Connection client = rouse.send({.target = "/b"});
  EXPECT_TRUE(eventually(
      [&] { return rouse.service("b").why.find("a is stopping") != std::string::npos; }));
  ::kill(orphan, SIGKILL);
  EXPECT_EQ(verdict(client.read_response()), "200");
}

TEST(PoolDevices, GoToTheStartCommandAndNoneToAMemberThatAsksForNone) {
  const Daemon daemon;
  const Journal journal;
  const Rouse rouse(fmt::format(
      R"(pools: {{gpus: {{capacity: {{nvidia.com/gpu: 2, backends: 2}}, devices: [GPU-a, GPU-b]}}}}
services:
  big:
    pool: gpus
    resources: {{nvidia.com/gpu: 2}}
    commands:
      start: echo $CUDA_VISIBLE_DEVICES > big; {0} --port {1} & echo $! > pid
      stop: kill $(cat pid)
      endpoint: 127.0.0.1:{1}
  small:
    routes: [{{path: /small}}]
    pool: gpus
    process:
      command: echo "[${{CUDA_VISIBLE_DEVICES-all}}]" > small; exec {0}
)",
      fmt::join(journal.command(), " "), daemon.address.port));
  EXPECT_EQ(verdict(rouse.get("/")), "200");
  EXPECT_EQ(verdict(rouse.get("/small")), "200");
  EXPECT_EQ(rouse.folder().read("big") + rouse.folder().read("small"), "GPU-a,GPU-b\n[]\n");
  EXPECT_EQ(rouse.admin({.method = "POST", .target = "/v1/services/big/sleep"}).status, 200);
  EXPECT_TRUE(rouse.becomes("asleep", "big"));
}

}  // namespace
}  // namespace rouse::conformance
