#include <csignal>
#include <utility>

#include "base/text/text.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

constexpr const char* json_access_log = "log: {format: json, access: access.log}";

std::vector<Json> access_lines(const Rouse& rouse, size_t at_least) {
  std::string text;
  EXPECT_TRUE(eventually([&] {
    text = rouse.folder().read("access.log");
    return std::cmp_greater_equal(std::ranges::count(text, '\n'), at_least) && text.ends_with('\n');
  }));
  std::vector<Json> lines;
  for (std::string_view rest = text; !rest.empty();) {
    lines.push_back(parse_json(take_until(rest, '\n')));
  }
  return lines;
}

TEST(AccessLog, DescribesAForwardedRequest) {
  const Served stage("", json_access_log);
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  ASSERT_EQ(stage.rouse
                .fetch({.method = "POST",
                        .target = "/a/sleep?ms=30",
                        .headers = {{"Host", "a.test"}, {"User-Agent", "tester/1"}},
                        .body = pattern(1000)})
                .body,
            "hello");
  const Json line = access_lines(stage.rouse, 1).at(0);
  EXPECT_THAT(line, testing::IsSupersetOf(Json{{"method", "POST"},
                                               {"host", "a.test"},
                                               {"protocol", "HTTP/1.1"},
                                               {"status", "200"},
                                               {"reason", "proxied"},
                                               {"service", "web"},
                                               {"backend", stage.backend.address().text()},
                                               {"bytes_in", "1000"},
                                               {"bytes_out", "5"},
                                               {"user_agent", "tester/1"}}));
  EXPECT_EQ(line.at("path"), "/a/sleep") << "a query may hold a secret";
  EXPECT_THAT(line.at("client"), StartsWith("127.0.0.1"));
  EXPECT_THAT(line.at("time"), testing::MatchesRegex("2[0-9-]{9}T[0-9:.]{12}Z"));
  EXPECT_GE(std::stod(line.at("duration_ms")), 30);
  EXPECT_EQ(std::stod(line.at("held_ms")), 0);
}

TEST(AccessLog, TellsHowLongARequestWasHeld) {
  const Gated stage("", json_access_log);
  Connection client = stage.rouse.send();
  ASSERT_TRUE(stage.rouse.holds(1));
  ASSERT_TRUE(client.silent_for(50ms));
  stage.open_gate();
  EXPECT_GE(std::stod(access_lines(stage.rouse, 1).at(0).at("held_ms")), 50);
}

TEST(AccessLog, GivesEachEndItsReason) {
  Scripted stage("routes: [{host: localhost}]", json_access_log);
  size_t seen = 0;
  const auto next_end = [&] {
    const Json line = access_lines(stage.rouse, ++seen).back();
    return line.at("status") + " " + line.at("reason");
  };
  EXPECT_EQ(stage.rouse.fetch({.headers = {{"Host", "b.test"}}}).status, 404);
  EXPECT_EQ(next_end(), "404 no_route");
  EXPECT_EQ(stage.rouse.fetch({.method = "?"}).status, 400);
  EXPECT_EQ(next_end(), "400 bad_request");

  Ends broken = stage.ask();
  broken.server.close();
  EXPECT_EQ(next_end(), "502 backend_error");

  Ends cut = stage.ask();
  cut.server.send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n");
  cut.client.read_response_head();
  cut.server.close();
  EXPECT_EQ(next_end(), "200 backend_error");

  Ends abandoned = stage.ask();
  abandoned.client.reset();
  EXPECT_EQ(next_end(), "499 client_closed");
}

TEST(AccessLog, NotesAHeldClientThatLeft) {
  const Gated stage("", json_access_log);
  Connection client = stage.rouse.send();
  ASSERT_TRUE(stage.rouse.holds(1));
  client.close();
  EXPECT_THAT(access_lines(stage.rouse, 1).at(0),
              testing::IsSupersetOf(
                  Json{{"status", "499"}, {"reason", "client_closed"}, {"service", "web"}}));
}

TEST(AccessLog, HasOneWholeLineForEachRequestByTheExit) {
  constexpr size_t count = 300;
  Served stage("", json_access_log);
  std::vector<Connection> clients;
  clients.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    clients.push_back(stage.rouse.send({.target = fmt::format("/{}", i)}));
  }
  for (Connection& client : clients) {
    ASSERT_EQ(client.read_response().status, 200);
  }
  clients.clear();
  stage.rouse.signal(SIGTERM);
  ASSERT_EQ(stage.rouse.wait(), 0);
  std::map<std::string, int> paths;
  for (const Json& line : access_lines(stage.rouse, count)) {
    EXPECT_EQ(++paths[line.at("path")], 1);
  }
  EXPECT_EQ(paths.size(), count);
}

TEST(AccessLog, KeepsAClientsTextAsText) {
  const Served stage("", json_access_log);
  const std::string agent = "a\", \"status\": 0, \"\\\t{}%s";
  EXPECT_EQ(stage.rouse.fetch({.headers = {{"User-Agent", agent}}}).status, 200);
  EXPECT_EQ(access_lines(stage.rouse, 1).back().at("user_agent"), agent);
  EXPECT_EQ(stage.rouse.fetch({.headers = {{"User-Agent", "not UTF-8 \xff\xc3"}}}).status, 200);
  EXPECT_THAT(access_lines(stage.rouse, 2).back().at("user_agent"), StartsWith("not UTF-8 "));
}

TEST(AccessLog, GoesToStandardOutputAsTextAndHoldsNoCredentials) {
  const Served stage("", "log: {level: debug, access: stdout}");
  const Fields credentials{{"Authorization", "Bearer hunter2"}, {"Cookie", "a=hunter2"}};
  EXPECT_EQ(stage.rouse.fetch({.target = "/a/path", .headers = credentials}).status, 200);
  ASSERT_TRUE(eventually([&] { return stage.rouse.output().ends_with('\n'); }));
  EXPECT_THAT(stage.rouse.output(), testing::ContainsRegex("GET.*/a/path.*200"));
  EXPECT_THAT(stage.rouse.output() + stage.rouse.log(), Not(HasSubstr("hunter2")));
}

TEST(AccessLog, IsAppendedTo) {
  const RunningBackend backend;
  const Rouse rouse(one_service(backend.driver(), "", json_access_log),
                    {.files = {{"access.log", "{\"path\": \"/old\"}\n"}}});
  EXPECT_EQ(rouse.get("/new").status, 200);
  const std::vector<Json> lines = access_lines(rouse, 2);
  EXPECT_EQ(lines.at(0).at("path"), "/old");
  EXPECT_EQ(lines.at(1).at("path"), "/new");
}

TEST(AccessLog, IsOffByDefault) {
  Served stage;
  EXPECT_EQ(stage.rouse.get("/a/path").status, 200);
  stage.rouse.signal(SIGTERM);
  ASSERT_EQ(stage.rouse.wait(), 0);
  EXPECT_THAT(stage.rouse.output() + stage.rouse.log(), Not(HasSubstr("/a/path")));
}

TEST(AccessLog, NamesTheClientThatATrustedProxyForwardsAsWhyDoes) {
  const Gated stage("", std::string(json_access_log) + "\ntrusted_proxies: [127.0.0.1]");
  stage.open_gate();
  ASSERT_EQ(stage.rouse.fetch({.headers = {{"X-Forwarded-For", "192.0.2.1, 192.0.2.7"}}}).status,
            200);
  EXPECT_EQ(access_lines(stage.rouse, 1).at(0).at("client"), "192.0.2.7");
  EXPECT_EQ(stage.rouse.service().all.at("last_request.client"), "192.0.2.7");
  EXPECT_TRUE(stage.rouse.logs("waking for GET / from 192.0.2.7"));
}

TEST(CutLog, NamesTheSettingOnceForMany) {
  const Scripted stage("timeouts: {first_byte: 50ms}");
  for (int count = 0; count < 3; ++count) {
    EXPECT_EQ(verdict(stage.rouse.fetch({.method = "POST", .target = fmt::format("/{}", count)})),
              "504 backend_timeout");
  }
  EXPECT_TRUE(stage.rouse.logs("web: timeouts.first_byte ended POST /0 from 127.0.0.1\n"));
  EXPECT_THAT(stage.rouse.log(), Not(HasSubstr("POST /1")));
}

}  // namespace
}  // namespace rouse::conformance
