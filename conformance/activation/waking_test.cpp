#include <csignal>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

TEST(Waking, AThousandRequestsCauseOneStartAndEachArrivesOnce) {
  constexpr size_t count = 1000;
  const Gated stage;
  std::vector<Connection> clients;
  clients.reserve(count);
  for (size_t id = 0; id < count; ++id) {
    clients.push_back(stage.rouse.send(numbered(id)));
  }
  ASSERT_TRUE(stage.rouse.holds(count));
  stage.open_gate();
  for (size_t id = 0; id < count; ++id) {
    ASSERT_EQ(clients[id].read_response().body, numbered(id).body);
  }
  EXPECT_EQ(stage.journal.count("start"), 1U);
  EXPECT_THAT(misdelivered(stage.journal, count), testing::IsEmpty());
  EXPECT_TRUE(eventually([&] {
    const ServiceStatus status = stage.rouse.service();
    return status.held == 0 && status.in_flight == 0;
  }));
}

TEST(Waking, LosesNoRequestThatArrivesAsTheBackendBecomesReady) {
  constexpr size_t count = 600;
  const Gated stage;
  std::vector<Connection> clients;
  clients.reserve(count);
  for (size_t id = 0; id < count; ++id) {
    clients.push_back(stage.rouse.send(numbered(id)));
    if (id == count / 4) {
      stage.journal.wait_for("start");
      stage.open_gate();
    }
  }
  for (size_t id = 0; id < count; ++id) {
    ASSERT_EQ(clients[id].read_response().body, numbered(id).body);
  }
  EXPECT_EQ(stage.journal.count("start"), 1U);
  EXPECT_THAT(misdelivered(stage.journal, count), testing::IsEmpty());
}

TEST(Waking, TakesARequestAndNotJustAConnection) {
  const Gated stage("routes: [{host: localhost}]");
  const Connection idle = stage.rouse.connect();
  EXPECT_EQ(stage.rouse.fetch({.headers = {{"Host", "b.test"}}}).status, 404);
  EXPECT_TRUE(throughout(a_moment, [&] { return stage.rouse.service().state == "asleep"; }));
  EXPECT_EQ(stage.journal.count("start"), 0U);
}

TEST(Waking, LeavesOtherServicesAsleep) {
  const Journal first;
  const Journal second;
  const Rouse rouse(
      fmt::format("services:\n  a: {{routes: [{{path: /a}}], {}}}\n"
                  "  b: {{routes: [{{path: /b}}], {}}}",
                  first.driver(), second.driver()));
  EXPECT_EQ(rouse.get("/b").body, "hello");
  EXPECT_TRUE(rouse.logs("b: waking"));
  EXPECT_TRUE(rouse.logs("b: awake"));
  EXPECT_EQ(rouse.service("a").state, "asleep");
  EXPECT_EQ(first.count("start"), 0U);
}

TEST(Waking, ShowsInServerTimingOnlyForThoseWhoWaited) {
  const Gated stage;
  const Instant start = now();
  Connection client = stage.rouse.send();
  ASSERT_TRUE(stage.rouse.holds(1));
  ASSERT_TRUE(client.silent_for(50ms));
  stage.open_gate();
  const std::string timing = client.read_response().headers.get("Server-Timing").value_or("");
  ASSERT_THAT(timing, testing::MatchesRegex("rouse-wake;dur=[0-9.]+"));
  const double milliseconds = std::stod(timing.substr(timing.find('=') + 1));
  EXPECT_GE(milliseconds, 50);
  EXPECT_LE(milliseconds, static_cast<double>((now() - start) / 1ms + 1));

  EXPECT_FALSE(client.fetch().headers.has("Server-Timing"));
  for (int i = 0; i < 10; ++i) {
    EXPECT_FALSE(stage.rouse.fetch().headers.has("Server-Timing"));
  }
}

TEST(Waking, OutlivesItsCaller) {
  const Gated stage;
  Connection client = stage.rouse.send();
  ASSERT_TRUE(stage.rouse.holds(1));
  client.close();
  ASSERT_TRUE(stage.rouse.holds(0));
  stage.open_gate();
  EXPECT_TRUE(stage.rouse.becomes("awake"));
  EXPECT_EQ(stage.journal.count("start"), 1U);
  EXPECT_EQ(stage.journal.count("request"), 0U);
}

TEST(Waking, OutlastsARetentionShorterThanTheStart) {
  const Gated stage("scale: {retention: 0}");
  Connection client = stage.rouse.send();
  ASSERT_TRUE(client.silent_for(3 * a_moment));
  stage.open_gate();
  EXPECT_EQ(verdict(client.read_response()), "200");
  EXPECT_EQ(stage.journal.count("start"), 1U);
}

TEST(Waking, BacksOffAfterAFailureAndThenTriesAfresh) {
  const Journal journal;
  Arguments command{"sh", "-c", "echo >>tries; test -e mended && exec \"$@\"", "sh"};
  std::ranges::copy(journal.command(), std::back_inserter(command));
  const Rouse rouse(one_service("process: {command: " + yaml_list(command) + "}"));
  const auto tries = [&] { return rouse.folder().read("tries").size(); };

  const Instant start = now();
  const Response refusal = rouse.fetch();
  EXPECT_EQ(verdict(refusal), "503 wake_failed");
  EXPECT_EQ(refusal.headers.get("Retry-After"), "1");
  EXPECT_TRUE(rouse.becomes("failing"));

  ASSERT_TRUE(
      eventually([&] { return verdict(rouse.fetch()) != "503 wake_failed" || tries() > 1; }));
  EXPECT_EQ(tries(), 2U);
  EXPECT_GE(now() - start, 1s);

  rouse.folder().write("mended", "");
  ASSERT_TRUE(eventually([&] { return rouse.fetch().status == 200; }));
  EXPECT_EQ(tries(), 3U);
  EXPECT_GE(now() - start, 1s + 2s);
  EXPECT_EQ(rouse.service().state, "awake");
}

TEST(Minimum, StartsWithoutARequestAndNeverSleeps) {
  const Gated stage("scale: {min: 1, retention: 10ms}");
  stage.open_gate();
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  EXPECT_FALSE(stage.rouse.fetch().headers.has("Server-Timing"));
  EXPECT_TRUE(throughout(3 * a_moment, [&] { return stage.rouse.service().state == "awake"; }));
  EXPECT_EQ(stage.journal.count("term"), 0U);
}

TEST(Minimum, ReplacesABackendThatDies) {
  const Gated stage("scale: {min: 1}");
  stage.open_gate();
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  ::kill(stage.journal.wait_for("start").pid, SIGKILL);
  const pid_t successor = stage.journal.wait_for("start", 1).pid;
  EXPECT_EQ(stage.rouse.fetch().headers.get("X-Pid"), std::to_string(successor));
}

}  // namespace
}  // namespace rouse::conformance
