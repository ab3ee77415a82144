#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "activator/gate/caller_check.h"
#include "config/model/config.h"
#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct PrivatePortTest : testing::Test {
  using enum activator::CallerCheck::Standing;

  struct ScriptedCallers final : activator::CallerCheck {
    [[nodiscard]] Verdict judge(std::string_view /*port*/, uint16_t /*number*/,
                                const Ip& /*caller*/) const override {
      return {.standing = standing, .reason = "why", .timeout = 10s};
    }
    [[nodiscard]] bool intercepts(const Ip& /*address*/) const override { return false; }
    void note_refusal(std::string_view name, const Ip& caller, std::string_view reason) override {
      refusals.push_back(fmt::format("{} {} {}", name, caller.text(), reason));
    }

    Standing standing = Standing::admitted;
    std::vector<std::string> refusals;
  };

  // The port leads to "api", which has a backend. The file's routes all lead to "other".
  Fixture& start(const std::string& settings = "") {
    config::Config config = config::config_from(
        "trusted_proxies: [10.0.0.0/8]\nservices:\n  other: {process: {command: [x]}}\n"
        "  api: {process: {command: [x]}, routes: [{host: api.test}], " +
        settings + "}\n");
    config.services.front().tenancy = config::Tenancy{.opted_in = true, .environment = "shop"};
    config::Listener& listener = config.listeners.front();
    listener.private_port = port;
    listener.health_path = "/healthz";
    listener.proxy_protocol = !port.empty();
    listener.tcp = tunnels ? std::optional<std::string>("api") : std::nullopt;
    const auto add_scope = [](config::RouteSet& routes) {
      config::RouteEntry& entry =
          *std::ranges::find(routes.routes, "api", &config::RouteEntry::service);
      entry.route.host = "";
      entry.scope = "shop/api:80";
      routes.private_ports = {{.name = entry.scope, .target = "api"}};
    };
    return fixture.emplace(config, Rig::Options{.change_routes = add_scope, .callers = callers});
  }

  std::string port = "shop/api:80";
  bool tunnels = false;
  std::shared_ptr<ScriptedCallers> callers = std::make_shared<ScriptedCallers>();
  std::optional<Fixture> fixture;
};

TEST_F(PrivatePortTest, EveryRequestGoesToItsServiceAsItWasSent) {
  Fixture& proxy = start();
  proxy.serve = [](FarEnd& backend) { answer_with(backend); };
  for (const std::string_view target : {"/healthz", "http://other.test/", "/a/../b"}) {
    const FarEnd& client = proxy.connect(
        fmt::format("GET {} HTTP/1.1\r\nHost: other.test\r\nX-Forwarded-For: 1.2.3.4\r\n"
                    "X-Forwarded-Proto: https\r\n\r\n",
                    target));
    EXPECT_EQ(verdict_at(client), "200") << target;
  }
  EXPECT_EQ(verdict_at(proxy.connect_http2(http2_get(1))), "200");
  EXPECT_FALSE(proxy.rig.has_noticed(1));
  EXPECT_EQ(proxy.rig.usage().last_visit->client.text(), "10.0.0.1");
  const std::string& seen = proxy.backends.front().input;
  EXPECT_THAT(seen, HasSubstr("GET /a/../b "));
  EXPECT_THAT(seen, HasSubstr("X-Forwarded-For: 1.2.3.4, 10.0.0.1\r\n"));
  EXPECT_THAT(seen, HasSubstr("X-Forwarded-Proto: https\r\n"));
}

TEST_F(PrivatePortTest, NoListenerOfTheFileReachesItsRoutes) {
  port = "";
  Fixture& proxy = start();
  proxy.connect("GET / HTTP/1.1\r\nHost: api.test\r\n\r\n");
  EXPECT_FALSE(proxy.rig.has_noticed(0));
  EXPECT_TRUE(proxy.rig.has_noticed(1));
}

TEST_F(PrivatePortTest, NothingGetsRoundAGuard) {
  Fixture& proxy = start("allow: [1.2.3.4]");
  EXPECT_EQ(
      verdict_at(proxy.connect("GET / HTTP/1.1\r\nHost: h\r\nX-Forwarded-For: 1.2.3.4\r\n\r\n")),
      "403 forbidden");
  EXPECT_EQ(
      verdict_at(proxy.connect("PROXY TCP4 1.2.3.4 1.1.1.1 1 1\r\n" + std::string(get_request))),
      "400 bad_request");
  EXPECT_TRUE(proxy.connect("\x16\x03\x01").input_ended);
  EXPECT_FALSE(proxy.rig.has_noticed());
}

TEST_F(PrivatePortTest, TlsIsATunnelAndGrpcStaysHttp2) {
  Fixture& proxy = start();
  proxy.connect("\x16\x03\x01");
  proxy.connect_http2(write_frame(FrameType::headers, end_headers, 1,
                                  ":method POST\n:scheme http\n:authority h\n:path /a/b\n"
                                  "content-type application/grpc\n"));
  ASSERT_EQ(proxy.backends.size(), 2U);
  EXPECT_EQ(proxy.backends[0].input, "\x16\x03\x01");
  EXPECT_THAT(proxy.backends[1].input, testing::StartsWith("PRI * HTTP/2.0"));
}

TEST_F(PrivatePortTest, ACallerThatIsRefusedOrStaysUnknownWakesNothing) {
  Fixture& proxy = start();
  callers->standing = refused;
  EXPECT_TRUE(proxy.connect(get_request).input_ended);
  callers->standing = unknown;
  EXPECT_EQ(proxy.time_until_closed(proxy.connect(get_request, "10.0.0.2")), 10s);
  EXPECT_THAT(callers->refusals,
              ElementsAre("shop/api:80 10.0.0.1 why", "shop/api:80 10.0.0.2 why"));
  EXPECT_FALSE(proxy.rig.has_noticed());
  EXPECT_TRUE(proxy.rig.is_empty());
}

TEST_F(PrivatePortTest, AnOpenConnectionFollowsAChangeOfThePolicies) {
  Fixture& proxy = start();
  proxy.serve = [](FarEnd& backend) { answer_with(backend); };
  FarEnd& client = proxy.connect();
  for (const auto& [standing, verdict] :
       {std::pair(admitted, "200"), std::pair(unknown, "200"), std::pair(refused, "403 forbidden"),
        std::pair(admitted, "200")}) {
    callers->standing = standing;
    proxy.pass(1s);
    for (int twice = 0; twice < 2; ++twice) {
      client.input.clear();
      proxy.send(client, get_request);
      EXPECT_EQ(verdict_at(client), verdict);
    }
  }
  EXPECT_EQ(callers->refusals.size(), 2U);
}

TEST_F(PrivatePortTest, AHeldCallerIsJudgedAgainOnceThePodsAreThere) {
  for (const bool as_tunnel : {false, true}) {
    fixture.reset();
    tunnels = as_tunnel;
    callers->standing = admitted;
    Fixture& proxy = start();
    proxy.set_backends({});
    const FarEnd& client = proxy.connect(get_request);
    proxy.pass(1s);
    callers->standing = refused;
    proxy.set_backends({8001});
    EXPECT_TRUE(as_tunnel ? client.input_ended : verdict_at(client) == "403 forbidden");
    EXPECT_THAT(proxy.backends, testing::IsEmpty());
    EXPECT_FALSE(proxy.rig.usage().active());
  }
}

TEST_F(PrivatePortTest, ANewPodKeepsItsFirstCallEvenThroughAShutdown) {
  Fixture& proxy = start();
  proxy.serve = [](FarEnd& backend) { answer_with(backend); };
  callers->standing = unknown;
  const FarEnd& client = proxy.connect(get_request);
  proxy.rig.drain();
  proxy.pass(3s);
  EXPECT_FALSE(proxy.rig.has_noticed());
  callers->standing = admitted;
  EXPECT_LE(proxy.time_until_answered(client), 20ms);
  EXPECT_EQ(verdict_at(client), "200");
}

TEST_F(PrivatePortTest, AMembersTunnelMayBeginWithTheServerAndIdleForEver) {
  tunnels = true;
  Fixture& proxy = start();
  callers->standing = member;
  const FarEnd& client = proxy.connect();
  proxy.send(proxy.backends.at(0), "220 hello");
  EXPECT_EQ(client.input, "220 hello");
  EXPECT_EQ(proxy.time_until_closed(client), never);
  EXPECT_FALSE(proxy.rig.has_noticed());
  EXPECT_EQ(proxy.rig.usage().member_calls, 1U);
}

TEST_F(PrivatePortTest, OnlyATimeoutThatWasChosenCutsALongCall) {
  start();
  EXPECT_EQ(fixture->time_until_answered(fixture->connect(get_request)), never);
  fixture.reset();
  start("timeouts: {first_byte: 1m}");
  EXPECT_EQ(fixture->time_until_answered(fixture->connect(get_request)), 1min);
}

TEST_F(PrivatePortTest, ABrowsersRequestIsHeldWithoutTheWaitingPage) {
  Fixture& proxy = start("hold: {page: true}");
  proxy.set_backends({});
  const FarEnd& client = proxy.connect(
      "GET / HTTP/1.1\r\nHost: h\r\nAccept: text/html\r\nSec-Fetch-Mode: navigate\r\n"
      "Sec-Fetch-Dest: document\r\nUser-Agent: Mozilla/5.0\r\n\r\n");
  EXPECT_EQ(proxy.time_until_answered(client), 10min);
}

}  // namespace
}  // namespace rouse::proxy::test
