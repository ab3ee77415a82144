#include <csignal>

#include "conformance/support/harness/load.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

bool stops_accepting(const Rouse& rouse) {
  const SocketAddress address = rouse.address();
  return eventually([&] { return !accepts(address); });
}

TEST(Shutdown, ExitsWithZeroOnEitherSignalAndStopsItsProcesses) {
  for (const int signal : {SIGTERM, SIGINT}) {
    const Journal journal;
    Rouse rouse(one_service(journal.driver({"--exit-delay", "100"})));
    ASSERT_EQ(rouse.fetch().status, 200);
    rouse.signal(signal);
    EXPECT_EQ(rouse.wait(), 0);
    EXPECT_EQ(journal.count("exit"), 1U) << "it was given the time to end by itself";
  }
}

TEST(Shutdown, LeavesAStaticBackendAlone) {
  Served stage;
  ASSERT_EQ(stage.rouse.fetch().status, 200);
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_EQ(connect_to(stage.backend.address()).fetch().body, "hello");
}

TEST(Shutdown, FailsReadinessButServesAndEvenWakesWhileItLingers) {
  Gated stage("", "timeouts: {linger: 1h}");
  stage.open_gate();
  ASSERT_TRUE(eventually([&] { return stage.rouse.admin({.target = "/readyz"}).status == 200; }));
  stage.rouse.signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return stage.rouse.admin({.target = "/readyz"}).status == 503; }));
  EXPECT_EQ(stage.rouse.admin({.target = "/healthz"}).status, 200);
  EXPECT_TRUE(throughout(a_moment, [&] { return stage.rouse.fetch().status == 200; }));
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Shutdown, ClosesTheListenersAfterLingering) {
  Served stage("", "timeouts: {linger: 300ms}");
  const Instant start = now();
  stage.rouse.signal(SIGTERM);
  EXPECT_TRUE(stops_accepting(stage.rouse));
  EXPECT_GE(now() - start, 300ms);
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Shutdown, FinishesARunningRequestAndSaysThatItIsTheLast) {
  Scripted stage("", "timeouts: {drain: 1h}");
  Ends ends = stage.ask();
  stage.rouse.signal(SIGTERM);
  ASSERT_TRUE(stops_accepting(stage.rouse));
  ASSERT_TRUE(ends.client.silent_for(a_moment));
  ends.server.send(Response{.body = "finished"});
  const Response response = ends.client.read_response();
  EXPECT_EQ(response.body, "finished");
  EXPECT_EQ(response.headers.get("Connection"), "close");
  EXPECT_TRUE(ends.client.ends());
  ends.client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Shutdown, FinishesARequestWhoseHeadHasBegun) {
  Served stage("", "timeouts: {drain: 1h}");
  Connection client = stage.rouse.connect();
  client.send(to_http1(Request{}) + "GET / HTTP/1.1\r\n");
  ASSERT_EQ(client.read_response().status, 200);
  stage.rouse.signal(SIGTERM);
  ASSERT_TRUE(stops_accepting(stage.rouse));
  client.send("Host: a\r\n\r\n");
  EXPECT_EQ(client.read_response().body, "hello");
  client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Shutdown, FinishesAHeldRequestBeforeItStopsTheBackend) {
  Gated stage("", "timeouts: {drain: 1h}");
  Connection client = stage.rouse.send({.target = "/stream?count=3&ms=30"});
  ASSERT_TRUE(stage.rouse.holds(1));
  stage.rouse.signal(SIGTERM);
  ASSERT_TRUE(stops_accepting(stage.rouse));
  stage.open_gate();
  EXPECT_EQ(client.read_response().body, "0\n1\n2\n");
  EXPECT_TRUE(client.complete());
  client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_EQ(stage.journal.count("exit"), 1U);
}

TEST(Shutdown, DeliversAllOfALargeResponseToASlowReader) {
  Served stage("", "timeouts: {drain: 1h}");
  Connection client = stage.rouse.send({.target = "/bytes?count=20000000"});
  client.read_response_head();
  stage.rouse.signal(SIGTERM);
  ASSERT_TRUE(stops_accepting(stage.rouse));
  EXPECT_EQ(client.read_body().size(), 20'000'000U);
  client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

// A pod's network ends with it.
TEST(Shutdown, WaitsUntilTheKernelHasSentAResponse) {
  Served stage("", "timeouts: {drain: 1h}");
  Connection client = stage.rouse.connect();
  client.shrink_receive_buffer();
  client.send(Request{.target = fmt::format("/bytes?count={}", mebibyte)});
  client.read_response_head();
  stage.rouse.signal(SIGTERM);
  EXPECT_TRUE(throughout(1s, [&] { return is_alive(stage.rouse.pid()); }));
  EXPECT_EQ(client.read_body().size(), mebibyte);
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Shutdown, DoesNotWaitForIdleConnections) {
  Served stage("", "timeouts: {drain: 1h, request_head: 1h, client_idle: 1h}");
  Connection unused = stage.rouse.connect();
  Connection used = stage.rouse.connect();
  Connection admin = connect_to(stage.rouse.admin_address());
  ASSERT_EQ(used.fetch().status, 200);
  ASSERT_EQ(admin.fetch({.target = "/healthz"}).status, 200);
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_TRUE(unused.ends());
  EXPECT_TRUE(used.ends());
}

TEST(Shutdown, CutsWhatOutlastsTheDrain) {
  Gated stage("", "timeouts: {drain: 200ms}");
  stage.open_gate();
  Connection client = stage.rouse.send({.target = "/stream?count=100000&ms=10"});
  client.read_response_head();
  const Instant start = now();
  stage.rouse.signal(SIGTERM);
  client.read_body();
  EXPECT_FALSE(client.complete());
  EXPECT_GE(now() - start, 200ms);
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_EQ(stage.journal.count("exit"), 1U);
}

TEST(Shutdown, DoesNotWaitBeyondTheDrainForABusyCheckThatCannotBeRead) {
  const Journal journal;
  Rouse rouse(one_service(journal.driver(), "busy: {path: '/status?code=404'}",
                          "timeouts: {drain: 100ms}"));
  const LongRequest running(rouse, journal);
  ASSERT_TRUE(eventually([&] { return rouse.service().all.at("backends.0.busy") == "true"; }));
  rouse.signal(SIGTERM);
  EXPECT_EQ(rouse.wait(), 0);
}

TEST(Shutdown, GivesUpAWakeThatOutlastsTheDrain) {
  Gated stage("", "timeouts: {drain: 100ms}");
  Connection client = stage.rouse.send();
  const pid_t backend = stage.journal.wait_for("start").pid;
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_EQ(verdict(client.read_response()), "504 hold_timeout");
  EXPECT_FALSE(is_alive(backend));
}

TEST(Shutdown, ASecondSignalCutsRequestsAndLeavesNoProcess) {
  const Journal journal;
  Rouse rouse(one_service("process: {stop_timeout: 200ms, command: " +
                              yaml_list(journal.command({"--exit-delay", "never"})) + "}",
                          "", "timeouts: {drain: 1h}"));
  const Connection client = rouse.send({.target = "/sleep?ms=3600000"});
  const pid_t backend = journal.wait_for("request").pid;
  rouse.signal(SIGTERM);
  ASSERT_TRUE(stops_accepting(rouse));
  rouse.signal(SIGINT);
  EXPECT_EQ(rouse.wait(), 0);
  EXPECT_FALSE(is_alive(backend));
}

}  // namespace
}  // namespace rouse::conformance
