#include "conformance/support/harness/metrics.h"

#include <list>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

using testing::IsSupersetOf;

Metrics request_counts(const Rouse& rouse) {
  return series_with("rouse_requests_total", scrape(rouse));
}

std::string backend_count(const std::string& kind) {
  return "rouse_service_resources{service=web,resource=backends,kind=" + kind + "}";
}

constexpr const char* backend_seconds_saved =
    "rouse_saved_resource_seconds_total{service=web,resource=backends}";

TEST(Metrics, AreOpenStartAtZeroAndWakeNothing) {
  const Gated stage("busy: {path: /busy}", "admin: {address: '127.0.0.1:0', token_file: token}\n",
                    {.files = {{"token", "secret"}}});
  Connection client = connect_to(stage.rouse.admin_address());
  EXPECT_EQ(client.fetch({.method = "HEAD", .target = "/metrics"}).status, 200);
  const Response page = client.fetch({.target = "/metrics?x", .headers = {{"Host", "10.0.0.1"}}});
  EXPECT_EQ(page.headers.get("Content-Type"), "text/plain; version=0.0.4; charset=utf-8");
  EXPECT_EQ(client.fetch({.method = "POST", .target = "/metrics"}).status, 405);

  Metrics web = series_with("service=web", scrape(stage.rouse));
  EXPECT_EQ(web.erase(backend_seconds_saved), 1);
  Metrics expected{{"rouse_requests_held{service=web}", 0}, {backend_count("capacity"), 1}};
  for (const char* result : {"ready", "unschedulable", "timeout", "error"}) {
    expected[fmt::format("rouse_wakes_total{{service=web,result={}}}", result)] = 0;
  }
  for (const std::string state : {"asleep", "waking", "awake", "dozing", "stopping", "failing"}) {
    expected["rouse_service_state{service=web,state=" + state + "}"] = state == "asleep" ? 1 : 0;
  }
  EXPECT_EQ(web, expected);
  EXPECT_EQ(stage.journal.events().size(), 0);

  const Connection first = stage.rouse.send();
  ASSERT_TRUE(eventually([&] {
    return scrape(stage.rouse).at("rouse_service_state{service=web,state=waking}") == 1;
  }));
  EXPECT_THAT(scrape(stage.rouse),
              IsSupersetOf(Metrics{{"rouse_hold_duration_seconds_bucket{service=web,le=0.001}", 0},
                                   {"rouse_wake_duration_seconds_bucket{service=web,le=600}", 0},
                                   {"rouse_backends_removed_total{service=web,cause=preempted}", 0},
                                   {"rouse_busy_check_errors_total{service=web,check=path}", 0}}));
  stage.open_gate();
}

TEST(Metrics, CountTheRefusalsOfAServiceThatHasNeverWoken) {
  const Gated stage("redirect_https: true");
  ASSERT_EQ(stage.rouse.fetch().status, 308);
  EXPECT_EQ(request_counts(stage.rouse),
            (Metrics{{"rouse_requests_total{service=web,code=308,reason=redirect}", 1}}));
}

TEST(Metrics, CountEveryRequestOfAKnownLoadOnce) {
  const RunningBackend backend;
  const Rouse rouse(
      fmt::format("services:\n  web: {{routes: [{{path: /web}}], {0}}}\n"
                  "  secure: {{routes: [{{path: /secure}}], redirect_https: true, {0}}}\n{1}",
                  backend.driver(), one_listener("health_path: /ready")));
  // So many connections reach both workers.
  for (int connection = 0; connection < 30; ++connection) {
    Connection client = rouse.connect();
    for (const char* target : {"/web", "/web/a", "/web/b?c", "/web/status?code=404", "/secure",
                               "/nowhere", "/ready", "/web/../x"}) {
      client.fetch({.target = target});
    }
  }
  EXPECT_EQ(rouse.fetch({.method = "POST", .target = "/web/crash"}).status, 502);

  const Metrics metrics = scrape(rouse);
  EXPECT_EQ(series_with("rouse_requests_total", metrics),
            (Metrics{{"rouse_requests_total{service=web,code=200,reason=proxied}", 90},
                     {"rouse_requests_total{service=web,code=404,reason=proxied}", 30},
                     {"rouse_requests_total{service=web,code=502,reason=backend_error}", 1},
                     {"rouse_requests_total{service=secure,code=308,reason=redirect}", 30},
                     {"rouse_requests_total{service=,code=404,reason=no_route}", 30},
                     {"rouse_requests_total{service=,code=400,reason=bad_request}", 30}}));
  EXPECT_THAT(metrics, IsSupersetOf(Metrics{
                           {"rouse_request_duration_seconds_count{service=web}", 121},
                           {"rouse_request_duration_seconds_bucket{service=web,le=+Inf}", 121},
                           {"rouse_request_duration_seconds_count{service=secure}", 0},
                           {"rouse_requests_in_flight{service=web}", 0}}));
}

TEST(Metrics, CountUnusualStatusesByTheirClass) {
  const Served stage;
  Connection client = stage.rouse.connect();
  for (int code = 512; code < 700; ++code) {
    ASSERT_EQ(client.fetch({.target = fmt::format("/status?code={}", code)}).status, code);
  }
  EXPECT_EQ(request_counts(stage.rouse),
            (Metrics{{"rouse_requests_total{service=web,code=5xx,reason=proxied}", 88},
                     {"rouse_requests_total{service=web,code=6xx,reason=proxied}", 100}}));
}

TEST(Metrics, CountATunnelButDoNotTimeIt) {
  Scripted stage;
  const Fields upgrade{{"Connection", "upgrade"}, {"Upgrade", "chat"}};
  {
    Ends ends = stage.ask(Request{.headers = upgrade});
    ends.server.send("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: chat\r\n\r\n");
    ASSERT_EQ(ends.client.read_response_head().status, 101);
    EXPECT_EQ(scrape(stage.rouse).at("rouse_requests_in_flight{service=web}"), 1);
  }
  ASSERT_TRUE(stage.rouse.carries(0));
  const Metrics metrics = scrape(stage.rouse);
  EXPECT_THAT(series_with("code=101", metrics), testing::ElementsAre(testing::Pair(testing::_, 1)));
  EXPECT_EQ(metrics.at("rouse_request_duration_seconds_count{service=web}"), 0);
}

TEST(Metrics, FollowAWakeAndTheRequestsHeldForIt) {
  const Gated stage("hold: {requests: 2}");
  Connection patient = stage.rouse.send();
  ASSERT_TRUE(stage.rouse.holds(1));
  const Instant held_since = now();
  {
    const Connection leaving = stage.rouse.send();
    ASSERT_TRUE(stage.rouse.holds(2));
    EXPECT_EQ(verdict(stage.rouse.fetch()), "503 hold_full");
    EXPECT_THAT(scrape(stage.rouse),
                IsSupersetOf(Metrics{{"rouse_requests_held{service=web}", 2},
                                     {"rouse_service_state{service=web,state=waking}", 1},
                                     {"rouse_backends{service=web,state=starting}", 1},
                                     {"rouse_backends{service=web,state=ready}", 0}}));
  }
  ASSERT_TRUE(stage.rouse.holds(1));
  const std::chrono::duration<double> least_wait = now() - held_since;
  stage.open_gate();
  EXPECT_EQ(patient.read_response().status, 200);
  EXPECT_EQ(stage.rouse.fetch().status, 200);

  const Metrics metrics = scrape(stage.rouse);
  EXPECT_THAT(metrics, IsSupersetOf(Metrics{
                           {"rouse_requests_total{service=web,code=200,reason=proxied}", 2},
                           {"rouse_requests_total{service=web,code=499,reason=client_closed}", 1},
                           {"rouse_requests_total{service=web,code=503,reason=hold_full}", 1},
                           {"rouse_hold_duration_seconds_count{service=web}", 2},
                           {"rouse_request_duration_seconds_count{service=web}", 2},
                           {"rouse_wakes_total{service=web,result=ready}", 1},
                           {"rouse_backends{service=web,state=starting}", 0},
                           {"rouse_backends{service=web,state=ready}", 1},
                           {backend_count("allocated"), 1}}));
  EXPECT_GT(metrics.at("rouse_hold_duration_seconds_sum{service=web}"), least_wait.count());
  double phases = 0;
  for (const auto& [series, seconds] : series_with("phase_duration_seconds_sum", metrics)) {
    phases += seconds;
  }
  EXPECT_GT(phases, least_wait.count());
  EXPECT_NEAR(phases, metrics.at("rouse_wake_duration_seconds_sum{service=web}"), 1e-6);
}

TEST(Metrics, TellAFailedWakeFromOneThatTimedOut) {
  const Rouse rouse(
      "services:\n  web: {process: {command: 'exit 1'}}\n"
      "  slow: {routes: [{path: /slow}], process: {command: [sleep, '600']}, "
      "ready: {timeout: 50ms}}\n");
  EXPECT_EQ(verdict(rouse.get("/")), "503 wake_failed");
  EXPECT_EQ(verdict(rouse.get("/slow")), "503 wake_failed");
  Metrics wakes = series_with("rouse_wake", scrape(rouse));
  std::erase_if(wakes, [](const auto& series) { return series.second == 0; });
  EXPECT_EQ(wakes, (Metrics{{"rouse_wakes_total{service=web,result=error}", 1},
                            {"rouse_wakes_total{service=slow,result=timeout}", 1}}));
}

TEST(Metrics, ShowWhatTheLoadWantsBeyondMax) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "scale: {max: 2, target: 1, signal: peak}"));
  ASSERT_EQ(rouse.fetch().status, 200);
  std::list<Connection> streams;
  while (streams.size() < 3) {
    streams.push_back(rouse.send({.target = "/stream?count=100000&ms=50"}));
  }
  EXPECT_TRUE(eventually([&] {
    return series_with("rouse_service_resources", scrape(rouse)) ==
           Metrics{{backend_count("requested"), 3},
                   {backend_count("deserved"), 2},
                   {backend_count("allocated"), 2},
                   {backend_count("capacity"), 2}};
  }));
}

TEST(Metrics, CountSavingsOnlyWhileAsleep) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "scale: {retention: 0}"));
  double awake = 0;
  Instant last_use;
  {
    Connection stream = rouse.send({.target = "/stream?count=100000&ms=50"});
    stream.read_response_head();
    awake = scrape(rouse).at(backend_seconds_saved);
    EXPECT_EQ(scrape(rouse).at(backend_seconds_saved), awake);
    last_use = now();
  }
  ASSERT_TRUE(rouse.becomes("asleep"));
  ASSERT_TRUE(eventually([&] { return scrape(rouse).at(backend_seconds_saved) > awake; }));
  const Metrics asleep = scrape(rouse);
  EXPECT_LT(asleep.at(backend_seconds_saved) - awake,
            std::chrono::duration<double>(now() - last_use).count());
  EXPECT_THAT(asleep,
              IsSupersetOf(Metrics{{"rouse_backends_removed_total{service=web,cause=retention}", 1},
                                   {backend_count("requested"), 0},
                                   {backend_count("deserved"), 0},
                                   {backend_count("allocated"), 0}}));
}

TEST(Metrics, CountABackendThatCannotBeReadAsBusy) {
  const Journal journal;
  const Rouse rouse(one_service(
      journal.driver(), "scale: {retention: 0}, busy: {metric: {name: absent}, interval: 100ms}",
      "timeouts: {drain: 100ms}\n"));
  ASSERT_EQ(rouse.fetch().status, 200);
  Metrics metrics;
  ASSERT_TRUE(eventually([&] {
    metrics = scrape(rouse);
    return metrics.at("rouse_busy_check_errors_total{service=web,check=metric}") > 0;
  }));
  EXPECT_GT(metrics.at("rouse_busy_check_duration_seconds_count{service=web,check=metric}"), 0);
  EXPECT_EQ(metrics.at("rouse_backends{service=web,state=busy}"), 1);
}

// Long names make a page that no socket's buffers hold, at little cost.
std::string services_for_a_large_page() {
  std::string yaml = "services:\n";
  for (int number = 0; number < 300; ++number) {
    yaml += fmt::format(
        "  s{:060}: {{routes: [{{path: /{}}}], static: {{endpoints: ['127.0.0.1:1']}}}}\n", number,
        number);
  }
  return yaml;
}

TEST(Metrics, AreWholeForManyServicesAndCompressedForWhoeverAsks) {
  std::string yaml = "services:\n";
  for (int number = 0; number < 150; ++number) {
    yaml +=
        fmt::format("  s{0}: {{routes: [{{path: /{0}}}], process: {{command: [a]}}}}\n", number);
  }
  const Rouse rouse(yaml);
  const auto ask = [&rouse](const char* accepted) {
    return rouse.admin({.target = "/metrics", .headers = {{"Accept-Encoding", accepted}}});
  };
  const Response plain = ask("gzip;q=0, br");
  EXPECT_FALSE(plain.headers.has("Content-Encoding"));
  EXPECT_EQ(series_with("rouse_requests_held", parse_metrics(plain.body)).size(), 150);
  const std::string heading = "# TYPE rouse_requests_held";
  EXPECT_EQ(plain.body.find(heading), plain.body.rfind(heading));

  const Response packed = ask("gzip");
  EXPECT_EQ(packed.headers.get("Content-Encoding"), "gzip");
  EXPECT_EQ(packed.headers.get("Vary"), "Accept-Encoding");
  rouse.folder().write("page.gz", packed.body);
  const Outcome unpacked = run({"gzip", "-dc", "page.gz"}, {}, rouse.folder().path());
  EXPECT_EQ(unpacked.status, 0) << unpacked.errors;
  EXPECT_EQ(series_with("rouse_wakes", parse_metrics(unpacked.output)),
            series_with("rouse_wakes", parse_metrics(plain.body)));

  const Json list = parse_json(rouse.admin({.target = "/v1/services"}).body);
  EXPECT_EQ(list.at("services.149.name"), "s99");
}

// Asking for one service has rouse build it in full, which the list does not.
TEST(Status, OfAServiceThatWasNeverUsedIsTheSameInTheListAsAlone) {
  const Gated stage("busy: {path: /busy}, doze: {after: 1m}, scale: {max: 2}");
  const Json listed = parse_json(stage.rouse.admin({.target = "/v1/services"}).body);
  Json alone = parse_json(stage.rouse.admin({.target = "/v1/services/web"}).body);
  for (const char* differs : {"asleep_seconds", "saved.backends", "recent_wakes", "why"}) {
    EXPECT_EQ(alone.erase(differs), 1) << differs;
  }
  for (const auto& [path, value] : alone) {
    EXPECT_EQ(listed.at("services.0." + path), value) << path;
  }
}

TEST(Metrics, GiveScrapesThatOverlapWholeAndFreshPages) {
  const Served stage;
  std::list<Connection> scrapers;
  while (scrapers.size() < 20) {
    ASSERT_EQ(stage.rouse.fetch().status, 200);
    scrapers.push_back(connect_to(stage.rouse.admin_address()));
    scrapers.back().send(Request{.target = "/metrics"});
    connect_to(stage.rouse.admin_address()).send(Request{.target = "/metrics"});  // It leaves.
  }
  for (int earlier_requests = 1; Connection & scraper : scrapers) {
    EXPECT_GE(parse_metrics(scraper.read_response().body)
                  .at("rouse_requests_total{service=web,code=200,reason=proxied}"),
              earlier_requests++);
  }
}

TEST(Metrics, CutTheOldestScrapeWhenTooManyAreNotRead) {
  const Rouse rouse(services_for_a_large_page());
  std::list<Connection> stalled;
  while (stalled.size() < 5) {
    stalled.push_back(connect_to(rouse.admin_address()));
    stalled.back().send(Request{.target = "/metrics"});
    ASSERT_FALSE(stalled.back().silent_for(wait_limit));
  }
  EXPECT_FALSE(stalled.front().read_response().complete);
  stalled.pop_front();
  for (Connection& scraper : stalled) {
    EXPECT_TRUE(scraper.read_response().complete);
  }
}

}  // namespace
}  // namespace rouse::conformance
