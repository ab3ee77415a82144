// Requests that neither wake a service nor keep it awake.

#include <csignal>
#include <future>
#include <set>

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

Request from_monitor(const std::string& target = "/") {
  return {.target = target, .headers = {{"User-Agent", "Uptime-Kuma/1.23"}}};
}

TEST(Quiet, AMonitorStaysGreenWhileTheServiceSleepsAndWakes) {
  const Gated stage("scale: {retention: 100ms}, quiet: [{user_agent: kuma}]");
  stage.open_gate();
  std::atomic<bool> done = false;
  auto monitor = std::async(std::launch::async, [&] {
    Connection connection = stage.rouse.connect();
    std::set<std::string> seen;
    static_cast<void>(eventually([&] {
      const Response response = connection.fetch(from_monitor("/sleep?ms=5"));
      seen.insert(verdict(response) + (response.complete ? "" : " cut"));
      return done.load();
    }));
    return seen;
  });
  constexpr size_t cycles = 5;
  for (size_t cycle = 0; cycle < cycles; ++cycle) {
    Connection user = stage.rouse.send({.target = "/stream?count=100000&ms=10"});
    user.read_response_head();
    EXPECT_EQ(verdict(stage.rouse.fetch(from_monitor())), "200");
    user.reset();
    EXPECT_TRUE(stage.rouse.becomes("asleep"));
  }
  done = true;
  EXPECT_THAT(monitor.get(), testing::AllOf(testing::Contains("200 asleep"),
                                            testing::IsSubsetOf({"200", "200 asleep"})));
  EXPECT_EQ(stage.journal.count("start"), cycles);
  EXPECT_EQ(stage.rouse.service().all.at("last_request.path"), "/stream");
  Metrics metrics = scrape(stage.rouse);
  EXPECT_GE(metrics["rouse_requests_total{service=web,code=200,reason=quiet}"], cycles);
  EXPECT_GT(metrics["rouse_requests_total{service=web,code=200,reason=asleep}"], 0);
}

TEST(Quiet, AMonitorTurnsRedAfterAFailedWake) {
  const Rouse rouse(one_service(process_driver({"false"}), "quiet: [{user_agent: kuma}]"));
  EXPECT_EQ(verdict(rouse.fetch(from_monitor())), "200 asleep");
  EXPECT_EQ(verdict(rouse.fetch()), "503 wake_failed");
  // For longer than other requests are refused.
  EXPECT_TRUE(throughout(
      1200ms, [&] { return verdict(rouse.fetch(from_monitor())) == "503 wake_failed"; }));
  EXPECT_EQ(scrape(rouse).at("rouse_wakes_total{service=web,result=error}"), 1);
}

TEST(Quiet, TheRuleAnswersForThePathAsTheClientSentIt) {
  const Gated stage(
      "routes: [{path: /app}], strip_prefix: true, quiet: [{path: /app/up, status: 203, body: ok},"
      " {path: /app/none, status: 204, body: ok}]");
  Connection client = stage.rouse.connect();
  const Response empty = client.fetch({.target = "/app/none"});
  EXPECT_EQ(verdict(empty), "204 asleep");
  EXPECT_FALSE(empty.headers.has("Content-Length"));
  EXPECT_EQ(verdict(client.fetch({.method = "HEAD", .target = "/app/up"})), "203 asleep");
  EXPECT_EQ(client.fetch({.target = "/app/%75p/db?full"}).body, "ok");
  const Response second = Http2(stage.rouse.connect()).fetch({.target = "/app/up"});
  EXPECT_EQ(verdict(second) + second.body, "203 asleepok");
  EXPECT_EQ(stage.rouse.service().state, "asleep");

  client.send({.method = "POST", .target = "/app/up"});
  ASSERT_TRUE(stage.rouse.holds(1));
  EXPECT_EQ(verdict(stage.rouse.get("/app/up")), "203 asleep");
  stage.open_gate();
  EXPECT_EQ(verdict(client.read_response()), "200");
  EXPECT_THAT(stage.rouse.get("/app/up/head").body, StartsWith("GET /up/head "));
}

TEST(Quiet, TakesNoSlotAndIsCutAtSleep) {
  const Gated stage("scale: {limit: 1, retention: 50ms}, quiet: [{user_agent: kuma}]");
  stage.open_gate();
  Connection user = stage.rouse.send({.target = "/stream?count=100000&ms=10"});
  user.read_response_head();
  Connection unanswered = stage.rouse.send(from_monitor("/sleep?ms=100000"));
  Connection stream = stage.rouse.send(from_monitor("/stream?count=100000&ms=10"));
  stage.journal.wait_for("request", 2);
  EXPECT_EQ(verdict(stream.read_response_head()), "200");
  EXPECT_EQ(stage.rouse.service().in_flight, 1);

  user.reset();
  EXPECT_EQ(verdict(unanswered.read_response()), "200 asleep");
  stream.read_body();
  EXPECT_FALSE(stream.complete());
  EXPECT_TRUE(stage.rouse.becomes("asleep"));
  EXPECT_THAT(stage.rouse.log(), Not(HasSubstr("the backend failed")));
}

TEST(Quiet, AServiceThatIsNotScaledIsGreenOnlyByABackend) {
  const ScriptedBackend down(ScriptedBackend::Start::refusing);
  const RunningBackend up;
  const std::string rule = "quiet: [{path: /}]";
  EXPECT_EQ(verdict(Rouse(one_service(down.driver(), rule)).fetch()), "503 no_backend");
  const Rouse rouse(
      one_service(fmt::format("static: {{endpoints: {}}}",
                              yaml_list({down.address().text(), up.address().text()})),
                  rule));
  Connection client = rouse.connect();
  for (int turn = 0; turn < 4; ++turn) {
    EXPECT_EQ(verdict(client.fetch()), "200");
  }
}

TEST(Quiet, AServiceThatIsNotScaledIsNotGreenAtExitEither) {
  Scripted stage("quiet: [{path: /}]");
  Ends ends = stage.ask({});
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(verdict(ends.client.read_response()), "503 no_backend");
  ends.client.close();
  EXPECT_EQ(stage.rouse.wait(), 0);
}

// WebSockets.

using namespace std::string_literals;

Request quiet_handshake() {
  return {.headers = {{"Connection", "Upgrade"},
                      {"Upgrade", "websocket"},
                      {"Sec-WebSocket-Version", "13"},
                      {"Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="}}};
}

TEST(QuietWebSocket, NeitherWakesNorKeepsAwakeAndIsClosedWith1001) {
  REQUIRE_PYTHON_MODULE("websockets");
  const Rouse rouse(
      one_service(process_driver(peer("websocket_server")),
                  "scale: {retention: 50ms}, quiet: [{path: /live, websocket: true}]"));
  const Request connect{.method = "CONNECT",
                        .target = "/live",
                        .headers = {{":protocol", "websocket"}, {"sec-websocket-version", "13"}}};
  Http2 second(rouse.connect());
  ASSERT_TRUE(second.ping());
  EXPECT_EQ(verdict(second.read_response(second.begin(connect))), "503 asleep");
  EXPECT_EQ(rouse.service().state, "asleep");

  Connection user = rouse.send(quiet_handshake());
  ASSERT_EQ(user.read_response_head().status, 101);
  Child client(peer("websocket_idler", {"--chat", "ws://" + rouse.address().text() + "/live"}));
  const StreamId id = second.begin(connect);
  ASSERT_EQ(verdict(second.read_response_head(id)), "200");
  ASSERT_TRUE(eventually([&] { return !client.output().empty(); })) << client.errors();
  EXPECT_EQ(rouse.service().in_flight, 1);

  user.reset();
  EXPECT_EQ(second.read_piece(id), "\x88\x02\x03\xE9");
  EXPECT_EQ(second.read_piece(id), "");
  EXPECT_TRUE(second.stream(id).ended);
  client.wait();
  EXPECT_EQ(client.output(), "open\nclosed with 1001\n") << client.errors();
  EXPECT_TRUE(rouse.becomes("asleep"));
}

TEST(QuietWebSocket, InIdleModeWakesAndIsKeptAwakeByMessagesButNotByPings) {
  REQUIRE_PYTHON_MODULE("websockets");
  const Rouse rouse(one_service(process_driver(peer("websocket_server")),
                                "scale: {retention: 1s, limit: 1}, quiet: [{websocket: idle}]"));
  Child client(peer("websocket_idler", {"--chat", "ws://" + rouse.address().text()}));
  ASSERT_TRUE(eventually([&] { return !client.output().empty(); })) << client.errors();
  EXPECT_EQ(verdict(rouse.fetch()), "426");  // The one slot is free.
  EXPECT_TRUE(throughout(1500ms, [&] { return client.running(); }));
  client.signal(SIGUSR1);
  client.wait();
  EXPECT_EQ(client.output(), "open\nclosed with 1001\n") << client.errors();
  EXPECT_TRUE(rouse.becomes("asleep"));
}

TEST(QuietWebSocket, InIdleModeOutlastsAFreezeWhichAMessageEndsAndAPingDoesNot) {
  REQUIRE_PYTHON_MODULE("websockets");
  const Rouse rouse(one_service(process_driver(peer("websocket_server")),
                                "doze: {after: 50ms}, busy: false, quiet: [{websocket: idle}]"));
  Connection client = rouse.send(quiet_handshake());
  ASSERT_EQ(client.read_response_head().status, 101);
  for (int cycle = 0; cycle < 2; ++cycle) {
    ASSERT_TRUE(
        eventually([&] { return rouse.service().why.find("frozen") != std::string::npos; }));
    client.send("\x89\x80\0\0\0\0"s);
    EXPECT_TRUE(client.silent_for(a_moment));
    client.send("\x81\x82\0\0\0\0hi"s);
    EXPECT_EQ(client.read_bytes(6), "\x8A\0\x81\x02hi"s);
  }
  ASSERT_TRUE(rouse.becomes("dozing"));
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  EXPECT_EQ(client.read_to_end(), "\x88\x02\x03\xE9");
}

TEST(QuietWebSocket, IsClosedBeforeAPauseBySteps) {
  REQUIRE_PYTHON_MODULE("websockets");
  const Rouse rouse(
      one_service(process_driver(peer("websocket_server")),
                  "doze: {after: 50ms, pause: {command: ':'}, resume: {command: ':'}}, "
                  "busy: false, quiet: [{websocket: idle}]"));
  Child client(peer("websocket_idler", {"ws://" + rouse.address().text()}));
  client.wait();
  EXPECT_EQ(client.output(), "open\nclosed with 1001\n") << client.errors();
  EXPECT_TRUE(rouse.becomes("dozing"));
}

TEST(QuietWebSocket, IsClosedBetweenFramesAndDoesNotHoldUpAnExit) {
  Scripted stage("quiet: [{websocket: true}]", "timeouts: {drain: 1h}");
  const auto open_with = [&stage](const std::string& frames) {
    Ends ends = stage.ask(quiet_handshake());
    ends.server.send(
        {.status = 101, .headers = {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}}});
    ends.client.read_response_head();
    ends.server.send(frames);
    EXPECT_EQ(ends.client.read_bytes(frames.size()), frames);
    return ends;
  };
  const std::string going_away = "\x88\x02\x03\xE9";
  Ends whole = open_with("\x81\x02hi");
  Ends closed = open_with("\x88\x00"s);
  Ends stalled = open_with("\x81\x04hi");
  stage.rouse.signal(SIGTERM);

  EXPECT_EQ(whole.client.read_to_end(), going_away);
  EXPECT_THAT(whole.server.read_to_end(), StartsWith("\x88\x82"));
  EXPECT_EQ(closed.client.read_to_end(), "");
  EXPECT_EQ(stalled.client.read_to_end(), "");
  EXPECT_TRUE(stalled.client.was_reset());
  for (Ends* ends : {&whole, &closed}) {
    ends->client.close();
  }
  EXPECT_EQ(stage.rouse.wait(), 0);
}

}  // namespace
}  // namespace rouse::conformance
