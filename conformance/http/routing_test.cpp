#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// A service for each list of routes, each with a backend of its own.
class RoutedServices {
 public:
  explicit RoutedServices(const std::map<std::string, std::string>& routes)
      : rouse_(start(routes)) {}

  // The name of the service that answers, or else rouse's verdict.
  [[nodiscard]] std::string who_gets(const std::string& host,
                                     const std::string& target = "/") const {
    const Response response = rouse_.fetch({.target = target, .headers = {{"Host", host}}});
    for (const auto& [name, backend] : backends_) {
      if (response.headers.get("X-Pid") == std::to_string(backend.pid())) {
        return name;
      }
    }
    return verdict(response);
  }

 private:
  std::string start(const std::map<std::string, std::string>& routes) {
    std::string yaml = "services:\n";
    for (const auto& [name, list] : routes) {
      const RunningBackend& backend = backends_.try_emplace(name).first->second;
      yaml += fmt::format("  {}: {{routes: [{}], {}}}\n", name, list, backend.driver());
    }
    return yaml;
  }

  std::map<std::string, RunningBackend> backends_;
  Rouse rouse_;
};

TEST(Routing, PrefersAnExactHostThenAWildcardThenNone) {
  const RoutedServices services(
      {{"exact", "{host: www.a.test}"}, {"wild", "{host: '*.a.test'}"}, {"any", "{path: /}"}});
  EXPECT_EQ(services.who_gets("www.a.test"), "exact");
  EXPECT_EQ(services.who_gets("api.a.test"), "wild");
  for (const char* host : {"a.test", "x.y.a.test", "xa.test", "www.a.test.b", "127.0.0.1"}) {
    EXPECT_EQ(services.who_gets(host), "any") << host;
  }
}

TEST(Routing, IgnoresAHostsCasePortAndFinalDot) {
  const RoutedServices services({{"exact", "{host: A.Test}"}, {"wild", "{host: '*.b.test'}"}});
  for (const std::string host : {"a.test", "A.TEST", "a.test:8080", "a.test.", "a.Test.:80"}) {
    EXPECT_EQ(services.who_gets(host), "exact") << host;
  }
  EXPECT_EQ(services.who_gets("X.B.Test.:80"), "wild");
  EXPECT_EQ(services.who_gets("c.test"), "404 no_route");
}

TEST(Routing, PrefersAnExactPathThenTheLongestPrefixOfWholeSegments) {
  const RoutedServices services({{"root", "{path: /}"},
                                 {"short", "{path: /api}"},
                                 {"long", "{path: /api/v1/}"},
                                 {"exact", "{path: /api/v1, exact: true}"}});
  const std::map<std::string, std::string> expected{
      {"/", "root"},        {"/apiary", "root"},    {"/API", "root"},     {"/?/api", "root"},
      {"/api", "short"},    {"/api/", "short"},     {"/api?v1", "short"}, {"/api/v10", "short"},
      {"/api/v1", "exact"}, {"/api/v1?a", "exact"}, {"/api/v1/", "long"}, {"/api/v1/a/b", "long"}};
  for (const auto& [target, service] : expected) {
    EXPECT_EQ(services.who_gets("a.test", target), service) << target;
  }
}

TEST(Routing, LetsTheFirstMatchingHostDecide) {
  const RoutedServices services({{"exact", "{host: www.a.test, path: /one}"},
                                 {"wild", "{host: '*.a.test', path: /two}"},
                                 {"any", "{path: /}"}});
  EXPECT_EQ(services.who_gets("www.a.test", "/one"), "exact");
  EXPECT_EQ(services.who_gets("www.a.test", "/two"), "404 no_route");
  EXPECT_EQ(services.who_gets("api.a.test", "/one"), "404 no_route");
}

TEST(Routing, TakesAnyOfAServicesRoutes) {
  const RoutedServices services({{"both", "{host: a.test}, {path: /b}"}, {"other", "{path: /c}"}});
  EXPECT_EQ(services.who_gets("a.test", "/c"), "both");
  EXPECT_EQ(services.who_gets("b.test", "/b"), "both");
  EXPECT_EQ(services.who_gets("b.test", "/c"), "other");
}

TEST(Routing, DecodesUnreservedCharactersOnly) {
  const RoutedServices services({{"root", "{path: /}"}, {"deep", "{path: /a~/b}"}});
  EXPECT_EQ(services.who_gets("a.test", "/%61%7E/%62"), "deep");
  EXPECT_EQ(services.who_gets("a.test", "/a%7e/b/c"), "deep");
  EXPECT_EQ(services.who_gets("a.test", "/a~%2Fb"), "root");
  EXPECT_EQ(services.who_gets("a.test", "/%2561~/b"), "root");
}

TEST(Routing, RefusesDotSegmentsInAnySpelling) {
  const RoutedServices services({std::pair("web", "{path: /}")});
  for (const char* target :
       {"/.", "/..", "/a/./b", "/a/../b", "/a/..?q", "/a/%2e%2E/b", "/a/.%2e/b", "/a/%2e/b",
        "/a/..%2fb", "/a%2F..%2Fb", "/a/..\\b", "/a\\..\\b", "/a/..;x/b", "/a/.;/b"}) {
    EXPECT_EQ(services.who_gets("a.test", target), "400 bad_request") << target;
  }
  for (const char* target : {"/.well-known/a", "/a../b", "/a/..b", "/...", "/a?b=/../c"}) {
    EXPECT_EQ(services.who_gets("a.test", target), "web") << target;
  }
}

TEST(Routing, TakesAnAbsoluteTargetOnlyIfItAgreesWithHost) {
  const RoutedServices services({{"a", "{host: a.test, path: /x}"}, {"b", "{host: b.test}"}});
  EXPECT_EQ(services.who_gets("a.test", "http://a.test/x?y"), "a");
  EXPECT_EQ(services.who_gets("b.test", "http://B.TEST"), "b");
  EXPECT_EQ(services.who_gets("a.test", "http://b.test/x"), "400 bad_request");
  EXPECT_EQ(services.who_gets("a.test", "http://a.test/x/../y"), "400 bad_request");
}

TEST(Routing, ServesEveryListener) {
  const Served stage("", "listeners: [{address: '127.0.0.1:0'}, {address: '127.0.0.2:0'}]");
  EXPECT_EQ(stage.rouse.address(1).ip.text(), "127.0.0.2");
  EXPECT_EQ(connect_to(stage.rouse.address(0)).fetch().body, "hello");
  EXPECT_EQ(connect_to(stage.rouse.address(1)).fetch().body, "hello");
}

struct TwoBackends {
  RunningBackend first;
  RunningBackend second;
  Rouse rouse{one_service(
      "static: {endpoints: " + yaml_list({first.address().text(), second.address().text()}) + "}",
      "", "workers: 1")};
};

TEST(Balancing, RotatesAmongIdleBackends) {
  const TwoBackends stage;
  Connection client = stage.rouse.connect();
  for (int i = 0; i < 10; ++i) {
    ASSERT_EQ(client.fetch().status, 200);
  }
  EXPECT_EQ(stage.first.journal().count("request"), 5U);
  EXPECT_EQ(stage.second.journal().count("request"), 5U);
}

TEST(Balancing, PrefersTheBackendWithFewerInFlight) {
  const TwoBackends stage;
  Connection stream = stage.rouse.send({.target = "/stream?count=100000&ms=10"});
  const auto occupied = stream.read_response_head().headers.get("X-Pid");
  ASSERT_TRUE(occupied);
  for (int i = 0; i < 6; ++i) {
    const Response response = stage.rouse.fetch();
    EXPECT_EQ(response.status, 200);
    EXPECT_NE(response.headers.get("X-Pid"), occupied);
  }
}

TEST(Balancing, PassesOverAnEndpointThatRefuses) {
  const ScriptedBackend dead(ScriptedBackend::Start::refusing);
  const RunningBackend alive;
  const Rouse rouse(one_service(
      "static: {endpoints: " + yaml_list({dead.address().text(), alive.address().text()}) + "}"));
  for (size_t id = 0; id < 10; ++id) {
    EXPECT_EQ(rouse.fetch(numbered(id)).body, numbered(id).body);
  }
  EXPECT_THAT(misdelivered(alive.journal(), 10), testing::IsEmpty());
}

TEST(Balancing, FindsAnEndpointByName) {
  const RunningBackend backend;
  const Rouse rouse(
      one_service(fmt::format("static: {{endpoints: ['localhost:{}']}}", backend.address().port)));
  EXPECT_EQ(rouse.fetch().body, "hello");
}

}  // namespace
}  // namespace rouse::conformance
