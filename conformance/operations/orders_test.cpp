#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include "conformance/support/harness/daemon.h"
#include "conformance/support/harness/load.h"
#include "conformance/support/harness/reloading.h"

// rouse logs, reload and restart, and who may give orders.
namespace rouse::conformance {
namespace {

Outcome tell_rouse(const Rouse& rouse, Arguments words) {
  words.insert(words.begin(), rouse_program());
  return run(words, {{"ROUSE_ADMIN", rouse.admin_address().text()}});
}

// A service whose backend runs `script` before it serves.
std::string printing_service(const std::string& script) {
  return one_service(
      process_driver({"sh", "-c", script + "; exec " + backend_program() + " >/dev/null 2>&1"}));
}

TEST(Logs, AreTextAndAreFollowedOnceThroughARestartAndAnUpgrade) {
  const Rouse rouse(printing_service(R"(echo >>runs; printf "run\t%s\033[2J\n" $(wc -l <runs))"));
  EXPECT_EQ(tell_rouse(rouse, {"logs", "web"}).output, "");
  EXPECT_EQ(rouse.service().state, "asleep");
  Child follower({rouse_program(), "logs", "web", "-f", "--admin", rouse.admin_address().text()});
  std::string expected;
  for (int number = 1; number <= 3; ++number) {
    if (number == 3) {
      ASSERT_EQ(tell_rouse(rouse, {"upgrade"}).status, 0);
    }
    EXPECT_THAT(tell_rouse(rouse, {"restart", "web"}).output, StartsWith("web is ready after "));
    expected += fmt::format("run\t{}\\x1b[2J\n", number);
    EXPECT_TRUE(eventually([&] { return follower.output().ends_with(expected); }));
  }
  EXPECT_EQ(tell_rouse(rouse, {"logs", "web"}).output, expected);
  follower.signal(SIGINT);
  EXPECT_EQ(follower.wait(), 0);
  EXPECT_EQ(follower.output(), expected);
}

TEST(ReloadCommand, PrintsWhatChangedOrTheErrors) {
  const std::string before = printing_service("echo first");
  const Rouse rouse(before);
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(tell_rouse(rouse, {"reload"}).output, "nothing has changed\n");

  replace_file(rouse.folder(), "rouse.yaml", whole_file(before + "\nlimit: 1\ntimeout: 2"));
  const Outcome refused = tell_rouse(rouse, {"reload"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.errors, testing::ContainsRegex("\"limits\"\\?\n.*\"timeouts\"\\?\n"));

  replace_file(rouse.folder(), "rouse.yaml",
               whole_file(printing_service("echo second") + "\ntimeouts: {drain: 7s}"));
  const std::string changes = "changed web; new settings in timeouts\n";
  EXPECT_THAT(tell_rouse(rouse, {"reload"}).output, testing::EndsWith(changes));
  EXPECT_THAT(tell_rouse(rouse, {"reload"}).output,
              testing::AllOf(StartsWith("nothing has changed since"), testing::EndsWith(changes)));
  EXPECT_TRUE(
      eventually([&] { return tell_rouse(rouse, {"logs", "web"}).output == "first\nsecond\n"; }));
}

TEST(RestartCommand, RunsTheStopAndStartCommandsWhoseOutputIsKept) {
  const Daemon daemon;
  const Rouse rouse(one_service(daemon.driver({.stop = "echo stopping; " + Daemon::halt()})));
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_THAT(tell_rouse(rouse, {"restart", "web"}).output, StartsWith("web is ready after "));
  EXPECT_EQ(daemon.calls(), "start stop start ");
  EXPECT_THAT(tell_rouse(rouse, {"logs", "web"}).output, HasSubstr("stopping\n"));
}

TEST(RestartCommand, IsNotForBackendsThatOthersRun) {
  const Served stage;
  for (const char* verb : {"restart", "logs"}) {
    const Outcome outcome = tell_rouse(stage.rouse, {verb, "web"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.errors, HasSubstr("rouse does not run its backends"));
  }
}

TEST(RestartCommand, GoesOnInTheProcessThatTakesOver) {
  const Journal journal;
  const Folder secrets;
  secrets.write("token", "a-long-enough-token");
  const std::string token = secrets.path() / "token";
  const Rouse rouse(one_service(journal.driver()) +
                    fmt::format("\nadmin: {{address: '127.0.0.1:0', token_file: {}}}", token));
  LongRequest running(rouse, journal);
  Child restart({rouse_program(), "restart", "web", "--token-file", token, "--admin",
                 rouse.admin_address().text()});
  ASSERT_TRUE(rouse.logs("POST /v1/services/web/restart"));
  Connection next = rouse.send();
  ASSERT_EQ(tell_rouse(rouse, {"upgrade", "--token-file", token}).status, 0);
  running.finish();
  EXPECT_EQ(restart.wait(), 0) << restart.errors();
  EXPECT_EQ(verdict(next.read_response()), "200");
  EXPECT_EQ(journal.count("start"), 2U);
}

TEST(OrderLog, HasEveryOrderAtAnyLevel) {
  Rouse rouse(printing_service("true"));
  replace_file(rouse.folder(), "rouse.yaml",
               whole_file(printing_service("true") + "\nlog: {level: error}"));
  ASSERT_EQ(tell_rouse(rouse, {"reload"}).status, 0);
  ASSERT_EQ(tell_rouse(rouse, {"sleep", "web"}).status, 0);
  EXPECT_TRUE(rouse.logs("POST /v1/services/web/sleep"));
  rouse.signal(SIGHUP);
  EXPECT_TRUE(rouse.logs("order by the signal SIGHUP"));
}

TEST(ProxiedOrder, IsNotTakenForThatOfTheProxysUser) {
  const std::string listeners = "listeners: [{address: '127.0.0.1:0'}";
  const Rouse rouse(listeners + "]\n" + printing_service("true"));
  const std::string driver =
      fmt::format("static: {{endpoints: ['{}']}}", rouse.admin_address().text());
  replace_file(rouse.folder(), "rouse.yaml",
               whole_file(fmt::format("{}, {{address: '127.0.0.2:0', tcp: raw}}]\nservices:\n"
                                      "  web: {{{}, routes: [{{path: /}}]}}\n  raw: {{{}}}\n",
                                      listeners, driver, driver)));
  ASSERT_EQ(tell_rouse(rouse, {"reload"}).status, 0);
  for (const SocketAddress& published : {rouse.address(0), rouse.address(1)}) {
    EXPECT_EQ(tell_rouse(rouse, {"status", "--admin", published.text()}).status, 0);
    EXPECT_THAT(tell_rouse(rouse, {"reload", "--admin", published.text()}).errors,
                HasSubstr("you are someone behind a proxy"));
  }
  for (const char* name : {"X-Forwarded-For", "Forwarded", "X-Real-IP", "Via"}) {
    EXPECT_EQ(
        rouse.admin({.method = "POST", .target = "/v1/reload", .headers = {{name, "a"}}}).status,
        403);
  }
}

TEST(CompletionScript, GivesBashThePartOfANameThatItReplaces) {
  const Served stage;
  const auto reply = [&stage](const std::string& line, const std::string& word) {
    const std::string script = R"(source <("$0" completion bash)
COMP_LINE=$1 COMP_POINT=${#1} _rouse "$0" "$2"; echo "${COMPREPLY[*]}")";
    return run({"bash", "-c", script, rouse_program(), line, word},
               {{"ROUSE_ADMIN", stage.rouse.admin_address().text()}})
        .output;
  };
  EXPECT_EQ(reply("rouse re", "re"), "reload restart\n");
  EXPECT_EQ(reply("rouse logs ", ""), "web\n");
  EXPECT_EQ(reply("rouse status --state=f", "f"), "failing\n");
}

class Orders : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) {
      GTEST_SKIP() << "only root can run a command as another user";
    }
  }

  // The body and then the status. `who` are arguments of setpriv.
  static std::string ask_as(Arguments who, const Rouse& rouse, const std::string& method,
                            const std::string& path) {
    who.insert(who.begin(), "setpriv");
    who.insert(who.end(), {"curl", "-qs", "--noproxy", "*", "-w", "%{http_code}", "-X", method,
                           "http://" + rouse.admin_address().text() + "/v1/" + path});
    return run(who).output;
  }

  // Its group is that of the user nobody, and it has one more.
  const Launch launch{.prefix = {"setpriv", "--regid=65534", "--groups=54340", "--pdeathsig=keep"}};
};

TEST_F(Orders, AreRefusedToStrangersWhoAlsoSeeNoOutput) {
  const Rouse rouse(printing_service("echo private; exit 3"), launch);
  ASSERT_EQ(tell_rouse(rouse, {"wake", "web"}).status, 1);
  EXPECT_TRUE(rouse.logs("order from root (uid 0): POST /v1/services/web/wake"));
  EXPECT_EQ(rouse.service().all.at("last_failure.output"), "private");

  const Arguments stranger{"--reuid=54331", "--regid=54340", "--clear-groups"};
  for (const std::string path : {"services/web/wake", "services/web/sleep?force=true",
                                 "services/web/restart", "reload", "upgrade"}) {
    EXPECT_THAT(ask_as(stranger, rouse, "POST", path), testing::EndsWith("403"));
    EXPECT_TRUE(rouse.logs("refused an order from uid 54331: POST /v1/" + path));
  }
  EXPECT_THAT(ask_as(stranger, rouse, "GET", "services/web/logs"), testing::EndsWith("403"));
  for (const char* path : {"services", "services/web"}) {
    EXPECT_THAT(ask_as(stranger, rouse, "GET", path),
                testing::AllOf(testing::EndsWith("200"), Not(HasSubstr("private"))));
  }
}

TEST_F(Orders, StrangersAreNotToldWhatAReadyCommandPrints) {
  const Rouse rouse(one_service(process_driver({backend_program()}),
                                "ready: {command: 'echo private; exit 3', timeout: 1s}"));
  Child waking({rouse_program(), "wake", "web", "--admin", rouse.admin_address().text()});
  const auto is_told_status = [&rouse](const char* path) {
    const std::string told =
        ask_as({"--reuid=54331", "--regid=54331", "--clear-groups"}, rouse, "GET", path);
    EXPECT_THAT(told, Not(HasSubstr("private")));
    return told.find("ready.command exited with status 3") != std::string::npos;
  };
  EXPECT_TRUE(eventually([&] { return is_told_status("services"); }));
  EXPECT_EQ(waking.wait(), 1);
  EXPECT_TRUE(is_told_status("services/web"));
  EXPECT_THAT(waking.errors(), HasSubstr("status 3: private"));
}

TEST_F(Orders, AreRefusedToUsersFromOutsideRousesUserNamespace) {
  if (run({"unshare", "--map-user=65534", "true"}).status != 0) {
    GTEST_SKIP() << "this machine allows no user namespace";
  }
  const Rouse rouse(printing_service("true"), {.prefix = {"unshare", "--map-user=65534"}});
  EXPECT_THAT(ask_as({"--reuid=54331"}, rouse, "POST", "reload"), testing::EndsWith("403"));
}

TEST_F(Orders, AreTakenFromRousesGroupAsListedOrAsHeld) {
  const Rouse rouse(printing_service("true"), launch);
  for (const Arguments& member : {Arguments{"--reuid=65534", "--regid=54332", "--clear-groups"},
                                  Arguments{"--reuid=54332", "--regid=54332", "--groups=65534"},
                                  Arguments{"--reuid=54333", "--regid=65534", "--clear-groups"}}) {
    EXPECT_THAT(ask_as(member, rouse, "POST", "services/web/sleep"), testing::EndsWith("200"));
  }
  EXPECT_THAT(ask_as({"--reuid=54334", "--rgid=54334", "--egid=65534", "--clear-groups"}, rouse,
                     "POST", "reload"),
              testing::EndsWith("403"));
  EXPECT_TRUE(rouse.logs("order from nobody (uid 65534): POST /v1/services/web/sleep"));
}

}  // namespace
}  // namespace rouse::conformance
