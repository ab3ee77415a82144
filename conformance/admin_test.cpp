#include "conformance/harness/stage.h"

namespace rouse::conformance {
namespace {

int admin_status(const Rouse& rouse, const std::string& target, const Fields& headers = {}) {
  return rouse.admin({.target = target, .headers = headers}).status;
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
  EXPECT_EQ(admin_status(stage.rouse, "/v1/services"), 403);
  EXPECT_EQ(admin_status(stage.rouse, "/v1/services/web"), 403);
}

TEST(AdminAccess, WithATokenNeedsItEvenFromLoopback) {
  const Gated stage("", "admin: {address: '127.0.0.1:0', token_file: token}\nlog: {level: debug}",
                    {.files = {{"token", " open-sesame\r\n"}}});
  expect_open_probes(stage.rouse);
  const Response refusal = stage.rouse.admin({.target = "/v1/services"});
  EXPECT_EQ(refusal.status, 401);
  EXPECT_THAT(refusal.headers.get("WWW-Authenticate"), testing::Optional(StartsWith("Bearer")));
  EXPECT_EQ(admin_status(stage.rouse, "/v1/services/other"), 401);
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

}  // namespace
}  // namespace rouse::conformance
