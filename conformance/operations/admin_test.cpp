#include <csignal>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

int admin_status(const Rouse& rouse, const std::string& target, const Fields& headers = {}) {
  return rouse.admin({.target = target, .headers = headers}).status;
}

Response admin_post(const Rouse& rouse, const std::string& target, const Fields& headers = {}) {
  return rouse.admin({.method = "POST", .target = target, .headers = headers});
}

// Every route under /v1, with every method, gives `status` and wakes nothing.
void expect_v1_refuses(const Rouse& rouse, const Fields& headers, int status) {
  for (const char* method : {"GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"}) {
    for (const char* path : {"services", "services/web", "services/web/wake", "services/web/sleep",
                             "services/other", "other"}) {
      const Response response =
          rouse.admin({.method = method, .target = std::string("/v1/") + path, .headers = headers});
      EXPECT_EQ(response.status, status) << method << " " << path;
      EXPECT_FALSE(response.headers.get("Access-Control-Allow-Origin"));
    }
  }
  for (const char* spelling : {"/%761/services/web/wake", "//v1/services/web/wake",
                               "/V1/services/web/wake", "/./v1/services/web/wake"}) {
    EXPECT_GE(admin_post(rouse, spelling, headers).status, 400) << spelling;
  }
  EXPECT_THAT(rouse.log(), Not(HasSubstr("waking")));
}

void expect_open_probes(const Rouse& rouse) {
  const Fields foreign{{"Host", "10.0.0.1:9901"}};
  EXPECT_EQ(admin_status(rouse, "/healthz", foreign), 200);
  EXPECT_TRUE(eventually([&] { return admin_status(rouse, "/readyz", foreign) == 200; }));
}

TEST(Admin, AnswersProbesWithoutWakingAnything) {
  const Gated stage;
  expect_open_probes(stage.rouse);
  Connection client = connect_to(stage.rouse.admin_address());
  EXPECT_EQ(client.fetch({.method = "HEAD", .target = "/healthz"}).status, 200);
  EXPECT_EQ(client.fetch({.target = "/readyz?verbose"}).status, 200);
  EXPECT_EQ(client.fetch({.target = "/nothing"}).status, 404);
  EXPECT_EQ(client.fetch({.method = "DELETE", .target = "/v1/services/web"}).status, 405);
  EXPECT_EQ(stage.rouse.service().state, "asleep");
}

TEST(Admin, IsNotServedOnTheListeners) {
  const Served stage;
  EXPECT_EQ(stage.rouse.get("/healthz").body, "hello");
  EXPECT_EQ(stage.rouse.get("/v1/services").body, "hello");
}

TEST(Admin, ListsEveryServiceAndFindsOneByItsEncodedName) {
  const Journal journal;
  const RunningBackend backend;
  const Rouse rouse(fmt::format("services:\n  fixed: {{routes: [{{path: /a}}], {}}}\n  web: {{{}}}",
                                backend.driver(), journal.driver()));
  ASSERT_TRUE(rouse.becomes("awake", "fixed"));
  const Response list = rouse.admin({.target = "/v1/services"});
  EXPECT_THAT(list.headers.get("Content-Type"), testing::Optional(StartsWith("application/json")));
  EXPECT_THAT(
      parse_json(list.body),
      testing::IsSupersetOf(Json{{"services.0.name", "fixed"},
                                 {"services.0.backends.0.address", backend.address().text()},
                                 {"services.0.sleeps_at", "null"},
                                 {"services.1.name", "web"},
                                 {"services.1.state", "asleep"}}));
  EXPECT_EQ(rouse.service("w%65b").all.at("name"), "web");
  EXPECT_EQ(admin_status(rouse, "/v1/services/other"), 404);
}

TEST(Admin, FollowsAServiceThroughAWake) {
  const Gated stage;
  EXPECT_THAT(stage.rouse.service().all, testing::IsSupersetOf(Json{{"state", "asleep"},
                                                                    {"desired", "0"},
                                                                    {"ready", "0"},
                                                                    {"in_flight", "0"},
                                                                    {"held", "0"},
                                                                    {"sleeps_at", "null"},
                                                                    {"woken_by", "null"},
                                                                    {"last_request", "null"},
                                                                    {"last_failure", "null"}}));

  Connection client = stage.rouse.send(
      {.target = "/first/stream?count=100000&ms=10", .headers = {{"User-Agent", "caller \"1\""}}});
  ASSERT_TRUE(stage.rouse.becomes("waking"));
  const ServiceStatus waking = stage.rouse.service();
  EXPECT_THAT(waking.all, testing::IsSupersetOf(Json{{"desired", "1"},
                                                     {"ready", "0"},
                                                     {"held", "1"},
                                                     {"woken_by.user_agent", "caller \"1\""}}));
  EXPECT_THAT(waking.all.at("woken_by.path"), StartsWith("/first/stream"));
  EXPECT_THAT(waking.all.at("woken_by.client"), StartsWith("127.0.0.1"));

  stage.open_gate();
  client.read_response_head();
  const ServiceStatus awake = stage.rouse.service();
  EXPECT_THAT(awake.all, testing::IsSupersetOf(Json{{"state", "awake"},
                                                    {"ready", "1"},
                                                    {"held", "0"},
                                                    {"in_flight", "1"},
                                                    {"sleeps_at", "null"},
                                                    {"backends.0.in_flight", "1"},
                                                    {"backends.0.busy", "false"}}));
  EXPECT_NE(awake.why, waking.why);

  client.close();
  EXPECT_EQ(stage.rouse.get("/second").status, 200);
  ASSERT_TRUE(eventually([&] { return stage.rouse.service().all.at("sleeps_at") != "null"; }));
  const ServiceStatus idle = stage.rouse.service();
  EXPECT_EQ(idle.all.at("last_request.path"), "/second");
  EXPECT_GT(idle.all.at("sleeps_at"), timestamp(std::chrono::system_clock::now() + 4min));
  EXPECT_LT(idle.all.at("sleeps_at"), timestamp(std::chrono::system_clock::now() + 6min));
}

TEST(Admin, StaysJsonWhateverAClientSent) {
  const Gated stage;
  const Connection client = stage.rouse.send({.headers = {{"User-Agent", "odd \xff\xc3"}}});
  ASSERT_TRUE(stage.rouse.becomes("waking"));
  EXPECT_THAT(stage.rouse.service().all.at("woken_by.user_agent"), StartsWith("odd "));
}

TEST(Admin, WakesPinsAndPutsToSleep) {
  const Gated stage;
  const Json waking = parse_json(admin_post(stage.rouse, "/v1/services/w%65b/wake?for=4h").body);
  EXPECT_THAT(waking, testing::IsSupersetOf(Json{{"state", "waking"},
                                                 {"wake_pending", "true"},
                                                 {"woken_by.client", "127.0.0.1"}}));
  stage.open_gate();
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  const Json awake = stage.rouse.service().all;
  EXPECT_GT(awake.at("pinned_until"), timestamp(std::chrono::system_clock::now() + 3h));
  EXPECT_EQ(awake.at("recent_wakes.0.result"), "ready");
  double phases = 0;
  for (const std::string phase : {"request", "schedule", "start", "ready"}) {
    phases += std::stod(awake.at("last_wake.phases." + phase));
  }
  EXPECT_NEAR(phases, std::stod(awake.at("last_wake.seconds")), 1e-5);

  // It must be a date that can be read back from an annotation.
  const Json endless = parse_json(admin_post(stage.rouse, "/v1/services/web/wake?for=never").body);
  EXPECT_THAT(endless.at("pinned_until"), testing::AllOf(testing::Gt("2070"), testing::Lt("2200")));

  EXPECT_EQ(admin_post(stage.rouse, "/v1/services/web/wake?for=0").status, 200);
  EXPECT_TRUE(eventually([&] { return stage.rouse.service().all.at("pinned_until") == "null"; }));
  EXPECT_EQ(admin_post(stage.rouse, "/v1/services/web/sleep?force=true").status, 200);
  EXPECT_TRUE(stage.rouse.becomes("asleep"));
}

TEST(Admin, RefusesBadOrdersWithTheReason) {
  const RunningBackend backend;
  const Gated stage("", "  fixed: {" + backend.driver() + ", routes: [{path: /a}]}");
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"fixed/wake", 409, "does not scale it"},
      {"fixed/sleep", 409, "does not scale it"},
      {"a%2Fb%3A80/wake", 404, "called a/b:80"},
      {"a/b:80/sleep", 404, "called a/b:80"},
      {"web/wake?for=4", 400, "needs a unit"},
      {"web/wake?four=4h", 400, "unexpected parameter"},
      {"web/wake?for=1h&for=2h", 400, "once"},
      {"web/sleep?force=perhaps", 400, "perhaps"},
      {"web", 405, "GET"},
      {"web%2Fwake", 405, "GET"},
  };
  for (const auto& [target, status, reason] : cases) {
    const Response response = admin_post(stage.rouse, "/v1/services/" + target);
    EXPECT_EQ(response.status, status) << target;
    EXPECT_THAT(parse_json(response.body).at("error"), HasSubstr(reason));
  }
  EXPECT_EQ(stage.rouse.admin({.target = "/v1/services/web/wake"}).headers.get("Allow"), "POST");
  EXPECT_EQ(stage.rouse.service().state, "asleep");
}

TEST(Admin, ExitsCleanlyWhileASleepWaitsForItsDrain) {
  Gated stage("", "timeouts: {drain: 1s}");
  stage.open_gate();
  Connection client = stage.rouse.send({.target = "/stream?count=100000&ms=10"});
  client.read_response_head();
  Connection order = connect_to(stage.rouse.admin_address());
  order.send({.method = "POST", .target = "/v1/services/web/sleep"});
  ASSERT_TRUE(eventually([&] { return stage.rouse.service().ready == 0; }));
  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
}

TEST(Admin, GivesALongListToManyAtOnce) {
  std::string yaml = "services:\n";
  for (int number = 100; number < 200; ++number) {
    yaml +=
        fmt::format("  s{0}: {{routes: [{{path: /{0}}}], process: {{command: [a]}}}}\n", number);
  }
  const Rouse rouse(yaml);
  std::vector<Connection> clients;
  while (clients.size() < 5) {
    clients.emplace_back(connect_to(rouse.admin_address())).send({.target = "/v1/services"});
  }
  clients.erase(clients.begin());  // One that leaves takes nothing from the others.
  for (Connection& client : clients) {
    const Json list = parse_json(client.read_response().body);
    for (int place = 0; place < 100; ++place) {
      EXPECT_EQ(list.at(fmt::format("services.{}.name", place)), fmt::format("s{}", 100 + place));
    }
  }
}

TEST(AdminAccess, WithoutATokenKeepsOutFormsOfOtherSitesAndReboundNames) {
  const Gated stage;
  const std::string own = stage.rouse.admin_address().text();
  const std::string rebound = fmt::format("a.test:{}", stage.rouse.admin_address().port);
  expect_v1_refuses(stage.rouse, {{"Host", own}, {"Origin", "https://a.test"}}, 403);
  expect_v1_refuses(stage.rouse, {{"Host", own}, {"Origin", "null"}}, 403);
  expect_v1_refuses(stage.rouse, {{"Host", rebound}, {"Origin", "http://" + rebound}}, 403);
  expect_v1_refuses(stage.rouse, {{"Host", rebound}}, 403);
  EXPECT_EQ(
      admin_post(stage.rouse, "/v1/services/web/wake", {{"Host", own}, {"Origin", "http://" + own}})
          .status,
      200);
  stage.open_gate();
}

TEST(AdminAccess, WithoutATokenNeedsALoopbackHostAndNoForeignOrigin) {
  const Gated stage;
  const std::string own = stage.rouse.admin_address().text();
  for (const std::string& host : Arguments{own, "localhost", "LOCALHOST:9901", "[::1]:9901"}) {
    EXPECT_EQ(admin_status(stage.rouse, "/v1/services", {{"Host", host}}), 200) << host;
  }
  for (const char* host : {"a.test", "localhost.a.test", "127.0.0.1.a.test", "192.0.2.1"}) {
    EXPECT_EQ(admin_status(stage.rouse, "/v1/services", {{"Host", host}}), 403) << host;
  }
  const auto from = [&](const std::string& origin) {
    return admin_status(stage.rouse, "/v1/services/web", {{"Host", own}, {"Origin", origin}});
  };
  EXPECT_EQ(from("http://" + own), 200);
  for (const char* origin :
       {"http://a.test", "null", "http://localhost.a.test", "http://127.0.0.1:1"}) {
    EXPECT_EQ(from(origin), 403) << origin;
  }
}

TEST(AdminAccess, WithoutATokenIsClosedOnAnAddressThatOthersCanReach) {
  const Gated stage("", "admin: {address: ':0'}");
  expect_open_probes(stage.rouse);
  expect_v1_refuses(stage.rouse, {}, 403);
}

TEST(AdminAccess, WithATokenNeedsItEvenFromLoopback) {
  const Gated stage("", "admin: {address: '127.0.0.1:0', token_file: token}\nlog: {level: debug}",
                    {.files = {{"token", " open-sesame\r\n"}}});
  expect_open_probes(stage.rouse);
  const Response refusal = stage.rouse.admin({.target = "/v1/services"});
  EXPECT_EQ(refusal.status, 401);
  EXPECT_THAT(refusal.headers.get("WWW-Authenticate"), testing::Optional(StartsWith("Bearer")));
  expect_v1_refuses(stage.rouse, {}, 401);
  for (const char* wrong : {"Bearer", "Bearer open", "Bearer open-sesame2", "Bearer OPEN-SESAME",
                            "Basic open-sesame"}) {
    EXPECT_EQ(admin_status(stage.rouse, "/v1/services", {{"Authorization", wrong}}), 401) << wrong;
  }
  for (const char* right : {"Bearer open-sesame", "bearer open-sesame"}) {
    EXPECT_EQ(
        admin_status(stage.rouse, "/v1/services", {{"Authorization", right}, {"Host", "a.test"}}),
        200);
  }
  EXPECT_THAT(stage.rouse.log(), Not(HasSubstr("sesame")));
}

TEST(Admin, IdleConnectionsDoNotKeepAProbeOut) {
  const Served stage("", "timeouts: {client_idle: 1h, request_head: 1h}");
  std::vector<Connection> idle;
  idle.reserve(64);
  while (idle.size() < 64) {
    idle.push_back(connect_to(stage.rouse.admin_address()));
    idle.back().fetch({.target = "/healthz"});
  }
  EXPECT_EQ(admin_status(stage.rouse, "/readyz"), 200);
}

}  // namespace
}  // namespace rouse::conformance
