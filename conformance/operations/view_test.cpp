// What rouse shows of a service: why it is up, its history and routes, and a refused reload.

#include <csignal>
#include <optional>
#include <string>

#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/reloading.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

Json view_at(const Rouse& rouse, const std::string& path, const std::string& method = "GET") {
  return parse_json(rouse.admin({.method = method, .target = "/v1/" + path}).body);
}

int sum_in_history(const Json& history, const std::string& list) {
  int sum = 0;
  for (const auto& [key, value] : history) {
    sum += key.starts_with(list + ".") ? std::stoi(value) : 0;
  }
  return sum;
}

std::string printed_by(const Rouse& rouse, Arguments command) {
  command.insert(command.begin(), rouse_program());
  command.insert(command.end(), {"--admin", rouse.admin_address().text()});
  return run(command).output;
}

TEST(View, WhyNamesTheOldestRequestTimeoutsAndRefusals) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(),
                                "timeouts: {first_byte: 200ms}, "
                                "routes: [{path: /}, {path: /closed, deny: [127.0.0.1]}]"));
  EXPECT_EQ(rouse.get("/closed").status, 403);
  EXPECT_EQ(rouse.get("/closed").status, 403);
  EXPECT_THAT(rouse.service().why,
              testing::MatchesRegex("asleep .*5 min, 2 requests were refused as forbidden"));

  std::optional<Connection> events;
  ASSERT_TRUE(eventually([&] {  // On a slow machine this may time out too.
    events.emplace(rouse.send(
        {.target = "/stream?count=100000&ms=20", .headers = {{"User-Agent", "listener"}}}));
    return events->read_response_head().status == 200;
  }));
  Connection first = rouse.send({.target = "/sleep?ms=60000"});
  EXPECT_EQ(rouse.get("/sleep?ms=60000").status, 504);
  EXPECT_EQ(first.read_response().status, 504);
  ASSERT_TRUE(rouse.carries(1));
  const ServiceStatus status = rouse.service();
  EXPECT_THAT(status.why, StartsWith("awake: 1 request in flight: GET /stream from 127.0.0.1 "
                                     "(listener), open for "));
  EXPECT_THAT(status.why, HasSubstr(" requests timed out at a backend"));
  EXPECT_EQ(status.all.at("oldest_request.path"), "/stream");
  EXPECT_EQ(status.all.at("sleep_obstacle"), "1 request");
}

TEST(View, AHistoryOutlastsAReloadAndAnUpgrade) {
  const Journal journal;
  Rouse rouse(one_service(journal.driver()));
  EXPECT_EQ(rouse.get("/first").status, 200);
  EXPECT_NE(view_at(rouse, "services/web/wake?for=4h", "POST").at("pinned_until"), "null");
  EXPECT_EQ(view_at(rouse, "services/web/wake?for=0", "POST").at("pinned_until"), "null");
  view_at(rouse, "services/web/sleep", "POST");
  ASSERT_TRUE(rouse.becomes("asleep"));
  ASSERT_TRUE(reload(rouse, whole_file(one_service(journal.driver(), "scale: {retention: 1h}"))));
  const std::string started = view_at(rouse, "services").at("replicas.0.started");
  ASSERT_TRUE(view_at(rouse, "upgrade", "POST").contains("pid"));
  EXPECT_NE(view_at(rouse, "services").at("replicas.0.started"), started);

  for (const std::string span : {"10m", "24h"}) {
    const Json history = view_at(rouse, "services/web/history?span=" + span);
    EXPECT_EQ(sum_in_history(history, "requests"), 1);
    EXPECT_GE(sum_in_history(history, "backends"), 1);
    EXPECT_THAT(history, testing::IsSupersetOf(Json{{"timeline.0.request.path", "/first"},
                                                    {"timeline.0.wake.result", "ready"},
                                                    {"timeline.1.text", "wake for 4 h"},
                                                    {"timeline.2.text", "wake, and drop the pin"},
                                                    {"timeline.3.kind", "order"},
                                                    {"timeline.4.text", "rouse sleep"}}));
    EXPECT_THAT(history.at("timeline.3.by"), HasSubstr("uid"));
  }
  EXPECT_EQ(rouse.admin({.target = "/v1/services/web/history?span=1y"}).status, 400);
}

TEST(View, ASleeperIsShownWhileAnExitWaitsForAnother) {
  const Journal journal;
  Rouse rouse(
      fmt::format("services:\n"
                  "  web: {{{0}, busy: {{path: /never-idle}}}}\n"
                  "  shut: {{{0}, routes: [{{path: /shut, deny: [127.0.0.1]}}]}}\n",
                  journal.driver()));
  EXPECT_EQ(rouse.get("/").status, 200);
  EXPECT_EQ(rouse.get("/shut").status, 403);
  rouse.signal(SIGTERM);
  ASSERT_TRUE(rouse.logs("waiting to stop"));
  EXPECT_THAT(view_at(rouse, "services/shut").at("why"), HasSubstr("rouse is exiting"));
  rouse.signal(SIGTERM);
  EXPECT_EQ(rouse.wait(), 0);
}

TEST(View, ABriefListHasOnlyWhatARowShows) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver()));
  EXPECT_LT(rouse.admin({.target = "/v1/services?brief=true"}).body.find("environments"), 250);
  EXPECT_EQ(rouse.get("/").status, 200);
  const Json list = view_at(rouse, "services?brief=true");
  EXPECT_THAT(list, testing::IsSupersetOf(Json{{"services.0.state", "awake"},
                                               {"services.0.ready", "1"},
                                               {"services.0.last_wake.result", "ready"}}));
  EXPECT_FALSE(list.contains("services.0.held"));
  EXPECT_EQ(rouse.admin({.target = "/v1/services?breif=true"}).status, 400);
}

TEST(View, ListsTheRoutesToAServiceWithoutTheirSecrets) {
  const RunningBackend backend;
  const Rouse rouse(
      fmt::format("listeners: [{{address: '127.0.0.1:0'}}, {{address: '127.0.0.1:0', tcp: next}}]\n"
                  "services:\n"
                  "  web: {{{0}, routes: [{{host: a.test, path: /api, headers: {{X-Key: secret}}, "
                  "allow: [10.0.0.0/8], split: {{web: 3, next: 1}}}}]}}\n"
                  "  next: {{{0}, routes: [{{regex: '/v[0-9]'}}]}}\n",
                  backend.driver()));
  const Response response = rouse.admin({.target = "/v1/services/next/routes"});
  EXPECT_THAT(response.body, Not(HasSubstr("secret")));
  for (const char* part : {R"("host": "a.test")", R"("share": 0.25)", R"("x-key")", R"("allow")",
                           R"("match": "regex")", R"("kind": "tcp")"}) {
    EXPECT_THAT(response.body, HasSubstr(part));
  }
}

TEST(View, ARefusedReloadShowsUntilTheFileIsMended) {
  Served stage;
  Rouse& rouse = stage.rouse;
  const std::string good = whole_file(one_service(stage.backend.driver(), "hold: {timeout: 5s}"));
  ASSERT_TRUE(reload(rouse, good));
  ASSERT_TRUE(reload(rouse, whole_file(one_service("statik: {}")), "refused"));
  EXPECT_EQ(scrape(rouse).at("rouse_config_refused"), 1);
  EXPECT_THAT(view_at(rouse, "services").at("replicas.0.refused_reload.errors.0"),
              HasSubstr("rouse.yaml"));
  EXPECT_THAT(printed_by(rouse, {"status"}), testing::ContainsRegex("Reload refused at .*statik"));

  ASSERT_TRUE(reload(rouse, good));
  EXPECT_EQ(scrape(rouse).at("rouse_config_refused"), 0);
  EXPECT_THAT(printed_by(rouse, {"status"}), Not(HasSubstr("refused")));
}

}  // namespace
}  // namespace rouse::conformance
