// What a doze does to the processes and commands of a backend on this machine.

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "conformance/support/harness/daemon.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// Such as "T (stopped)" for "State".
std::string line_of_status(pid_t process, const std::string& key) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key + ":\t")) {
      return line.substr(key.size() + 2);
    }
  }
  return {};
}

bool stands_frozen(pid_t process) { return line_of_status(process, "State").starts_with('T'); }

pid_t answering_process(const Rouse& rouse) {
  return std::stoi(rouse.fetch().headers.get("X-Pid").value_or("0"));
}

// On SIGTERM the command asks its worker to save, and waits for that. The worker is in a session of
// its own, and no signal of the stop reaches it while the command lives.
class FrozenFamily : public testing::Test {
 protected:
  static constexpr const char* script = R"(
    setsid sh -c 'trap ": > saved; exit" USR1; sleep 1000 & echo $$ $! >> pids; wait' &
    worker=$!
    trap 'kill -USR1 $worker; wait $worker; exit' TERM
    until [ -s pids ]; do sleep 0.01; done
    sh -c 'echo $PPID $$ >> pids; exec "$0"' "$1" & wait)";

  void SetUp() override {
    backend = answering_process(rouse);
    std::istringstream text(rouse.folder().read("pids"));
    family.assign(std::istream_iterator<pid_t>(text), {});
    ASSERT_TRUE(freezes());
  }

  [[nodiscard]] bool freezes() const {
    return rouse.becomes("dozing") &&
           eventually([this] { return std::ranges::all_of(family, stands_frozen); });
  }

  [[nodiscard]] bool saves_and_ends() const {
    return eventually([this] { return std::ranges::none_of(family, is_alive); }) &&
           exists(rouse.folder().path() / "saved");
  }

  Rouse rouse{one_service(fmt::format("process: {{command: {}, stop_timeout: 1h}}",
                                      yaml_list({"sh", "family", backend_program()})),
                          "doze: {after: 50ms}, busy: false"),
              {.files = {{"family", script}}}};
  pid_t backend = 0;
  std::vector<pid_t> family;
};

TEST_F(FrozenFamily, IsThawedForARequestAndBeforeAStop) {
  Connection download = rouse.send({.target = "/stream?count=1000&ms=1000"});
  EXPECT_EQ(download.read_response_head().headers.get("X-Pid"), std::to_string(backend));
  EXPECT_TRUE(std::ranges::none_of(family, stands_frozen));
  download.reset();
  ASSERT_TRUE(freezes());
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  EXPECT_TRUE(saves_and_ends());
}

TEST_F(FrozenFamily, IsThawedBeforeItsStopWhenRouseIsKilled) {
  rouse.signal(SIGKILL);
  EXPECT_EQ(rouse.wait(), 128 + SIGKILL);
  EXPECT_TRUE(saves_and_ends());
}

TEST_F(FrozenFamily, StaysFrozenThroughAnUpgrade) {
  ASSERT_EQ(rouse.admin({.method = "POST", .target = "/v1/upgrade"}).status, 200);
  EXPECT_EQ(rouse.service().state, "dozing");
  EXPECT_TRUE(throughout(a_moment, [this] { return std::ranges::all_of(family, stands_frozen); }));
  EXPECT_EQ(answering_process(rouse), backend);
  ASSERT_TRUE(freezes());
  rouse.signal(SIGTERM);
  EXPECT_TRUE(saves_and_ends());
}

// As under the systemd unit.
TEST(RightToPageOut, GoesToTheNextRouseAndToNoBackend) {
  if (::geteuid() != 0) {
    GTEST_SKIP() << "only root can give capabilities";
  }
  const Rouse rouse(one_service("process: {command: [./backend]}", "busy: false"),
                    {.prefix = {"sh", "-c", R"(
    cp "$0" rouse; cp "$BACKEND" backend; chmod -R a+rX .; rights=+net_bind_service,+sys_nice
    exec setpriv --reuid=54320 --regid=54320 --clear-groups --inh-caps=$rights \
        --ambient-caps=$rights ./rouse "$@")"},
                     .environment = {{"BACKEND", backend_program()}}});
  const Response upgrade = rouse.admin({.method = "POST", .target = "/v1/upgrade"});
  ASSERT_EQ(upgrade.status, 200) << upgrade.body;
  EXPECT_EQ(line_of_status(std::stoi(parse_json(upgrade.body).at("pid")), "CapEff"),
            "0000000000800400");
  EXPECT_EQ(line_of_status(answering_process(rouse), "CapPrm"), "0000000000000400");
}

// Like a container: `status` denies that a paused backend runs, and `start` then fails.
TEST(PausedByCommands, IsResumedByTheRouseThatComesAfterACrash) {
  const Daemon daemon;
  const std::string file =
      one_service(daemon.driver({.start = std::string("[ ! -e paused ] || exit; ") + Daemon::launch,
                                 .status = std::string("[ ! -e paused ] && ") + Daemon::alive}),
                  "doze: {after: 50ms, pause: {command: ': > paused; kill -STOP $(cat pid)'}, "
                  "resume: {command: 'rm paused && kill -CONT $(cat pid)'}}");
  Rouse first(file);
  const pid_t backend = answering_process(first);
  ASSERT_TRUE(eventually([backend] { return stands_frozen(backend); }));
  first.signal(SIGKILL);
  EXPECT_EQ(first.wait(), 128 + SIGKILL);
  const Rouse second(file);
  EXPECT_EQ(answering_process(second), backend);
  EXPECT_EQ(daemon.calls(), "start ");
}

TEST(PausedByCommands, InAPoolIsLeftPausedByTheNextRouseUntilItHasRoom) {
  const Daemon daemon;
  const Journal journal;
  const Folder state;
  const std::string file = fmt::format(
      R"(pools: {{one: {{capacity: {{backends: 1}}}}}}
defaults: {{pool: one, busy: false, scale: {{preempt_after: 0}}}}
services:
  other: {{routes: [{{path: /other}}], {}}}
  web: {{{}, doze: {{pause: {{command: 'printf pause, >> calls'}}, resources: {{}},
                   resume: {{command: 'printf resume, >> calls'}}}}}})",
      journal.driver(), daemon.driver());
  const Launch launch{.environment = {{"XDG_STATE_HOME", state.path()}}};
  for (const char* calls : {"start pause,", "start pause,resume,pause,"}) {
    const Rouse rouse(file, launch);
    EXPECT_TRUE(daemon.calls().empty() || rouse.becomes("dozing"));
    EXPECT_EQ(verdict(rouse.fetch()), "200");
    EXPECT_EQ(verdict(rouse.get("/other")), "200");
    EXPECT_EQ(daemon.calls(), calls);
  }
}

TEST(PausedByCommands, AnUpgradeWaitsForAStepAndRunsNoneTwice) {
  const Journal journal;
  const Rouse rouse(one_service(
      journal.driver(),
      "busy: false, doze: {after: 50ms, resume: {command: 'printf resume >> steps'}, pause: "
      "{command: 'printf begin, >> steps; until [ -e go ]; do sleep 0.01; done; printf end, >> "
      "steps'}}"));
  const pid_t backend = answering_process(rouse);
  ASSERT_TRUE(eventually([&] { return rouse.folder().read("steps") == "begin,"; }));
  Connection order = connect_to(rouse.admin_address());
  order.send(Request{.method = "POST", .target = "/v1/upgrade"});
  ASSERT_TRUE(rouse.logs("upgrading to"));
  EXPECT_TRUE(order.silent_for(3 * a_moment));
  rouse.folder().write("go", "");
  EXPECT_EQ(order.read_response().status, 200);
  EXPECT_EQ(answering_process(rouse), backend);
  EXPECT_THAT(rouse.folder().read("steps"), StartsWith("begin,end,resume"));
}

}  // namespace
}  // namespace rouse::conformance
