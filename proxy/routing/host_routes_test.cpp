#include "proxy/routing/host_routes.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <deque>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "config/model/route_options.h"
#include "proxy/filters/rewriting/fixed_status.h"

namespace rouse::proxy {
namespace {

using HeaderLines = std::vector<std::pair<std::string, std::string>>;

class RoutedHost : public testing::Test {
 protected:
  // A route's name stands in its `rate_scope`. All lead to one service unless they name another.
  void add(const std::string& name, config::Route match, config::RouteOptions options = {},
           const std::string& service = "web") {
    options.rate_scope = name;
    match.options = SharedValue(std::move(options));
    host_.add(routes_.emplace_back(config::RouteEntry{.route = match, .service = service}, 0,
                                   Filters{std::make_shared<FixedStatus>(200)}));
  }
  static config::RouteOptions only_for(const char* range) {
    return {.allow = std::vector{Cidr::parse(range).value()}};
  }
  static config::RouteOptions guard() { return only_for("10.0.0.0/8"); }
  static config::RouteOptions to_capture(const std::string& start, config::RouteOptions rest = {}) {
    rest.rewrite = {
        .path = config::Template{{{.text = start}, {config::Template::Variable::capture, "1"}}}};
    return rest;
  }

  // The route's name, or why there is none.
  [[nodiscard]] std::string route_of(const std::string& target, const char* method = "GET",
                                     const HeaderLines& headers = {}) const {
    ClientInfo client;
    Request request(client, {});
    request.head.method = method;
    request.head.target = std::string_view(target);
    for (const auto& [name, value] : headers) {
      request.head.fields.add(name, value);
    }
    if (!request.canonicalize_path()) {
      return "refused";
    }
    MatchBudget budget;
    const auto [route, objection, models] = host_.find(request, budget);
    constexpr std::array objections{"none", "refused", "too costly"};
    return route != nullptr ? route->route.options->rate_scope
                            : objections.at(static_cast<size_t>(objection));
  }
  void expect_all(const std::string& outcome, const std::vector<std::string>& targets) const {
    for (const std::string& target : targets) {
      EXPECT_EQ(route_of(target), outcome) << target;
    }
  }

 private:
  std::deque<Route> routes_;
  HostRoutes host_;
};

TEST_F(RoutedHost, AnExactPathWinsAndThenTheLongestText) {
  add("root", {});
  add("any", {.regex = "(?i)/.*x"});
  add("text", {.path = "/api/v", .text_prefix = true});
  add("version", {.regex = "/api/v[0-9]+"});
  add("users", {.path = "/api/v1/users"});
  add("exact", {.path = "/api/v1", .exact = true});
  add("ranked", {.regex = ".*z$", .rank = 1});
  expect_all("root", {"/", "/api", "/y/api/v1"});
  expect_all("any", {"/X", "/api/x"});
  expect_all("text", {"/api/vx", "/api/v"});
  expect_all("version", {"/api/v1/x", "/api//v2", "/api%2Fv%32"});
  expect_all("users", {"/api/v1/users/x"});
  expect_all("exact", {"/api/v1", "/api/v1?z"});
  expect_all("ranked", {"/api/v1/users/z"});
}

TEST_F(RoutedHost, MethodsGoBeforeHeadersAndHeadersBeforeTheQuery) {
  add("root", {});
  add("query", {.path = "/a", .query = {{"k", "a b"}}});
  add("header", {.path = "/a", .headers = {{"x", "1"}}});
  add("write", {.path = "/a", .methods = {"POST", "PUT"}});
  expect_all("query", {"/a?k=a+b", "/a?z&%6B=a%20b&k=c"});
  expect_all("root", {"/a", "/a?k=c&k=a+b", "/a?K=a+b", "/a?k"});
  EXPECT_EQ(route_of("/a?k=a+b", "GET", {{"X", "1"}}), "header");
  EXPECT_EQ(route_of("/a?k=a+b", "PUT", {{"X", "1"}}), "write");
  EXPECT_EQ(route_of("/a", "put"), "root");
}

TEST_F(RoutedHost, HeadGoesWithGetUnlessItHasARoute) {
  add("get", {.methods = {"GET"}});
  add("get a", {.path = "/a", .methods = {"GET"}}, guard());
  add("head a", {.path = "/a", .methods = {"HEAD"}});
  EXPECT_EQ(route_of("/", "HEAD"), "get");
  EXPECT_EQ(route_of("/a", "HEAD"), "head a");
  EXPECT_EQ(route_of("/", "POST"), "none");
}

TEST_F(RoutedHost, APreflightGoesToTheRouteThatItAsksAboutIfThatHasCors) {
  add("root", {});
  add("post", {.path = "/a", .methods = {"POST"}}, {.cors = config::Cors{}});
  add("put", {.path = "/a", .methods = {"PUT"}});
  const auto asking = [this](const char* method) {
    return route_of("/a", "OPTIONS", {{"Origin", "o"}, {"Access-Control-Request-Method", method}});
  };
  EXPECT_EQ(asking("POST"), "post");
  EXPECT_EQ(asking("PUT"), "root");
  EXPECT_EQ(route_of("/a", "OPTIONS"), "root");
}

TEST_F(RoutedHost, TheWorkForOneRequestIsBounded) {
  add("root", {});
  add("costly", {.regex = "/a/.*a.{900}b"});
  for (int number = 0; number < 499; ++number) {
    add("app", {.regex = fmt::format("(?i)/app{}(/|$)(.*)", number)});
  }
  EXPECT_EQ(route_of("/app1/" + std::string(8000, 'a')), "app");
  EXPECT_EQ(route_of("/a/a"), "root");
  EXPECT_EQ(route_of("/a/" + std::string(8000, 'a')), "too costly");
}

TEST_F(RoutedHost, TheWorkOnAQueryIsBoundedToo) {
  add("root", {});
  for (int number = 0; number < 500; ++number) {
    add("query", {.query = {{fmt::format("k{}", number), "1"}}});
  }
  EXPECT_EQ(route_of("/?" + std::string(100, 'a')), "root");
  EXPECT_EQ(route_of("/?" + std::string(30'000, 'a')), "too costly");
}

TEST_F(RoutedHost, ALongFileNamePassesTheDeniedPathsOfNextcloud) {
  add("open", {});
  add("denied", {.regex = "/(?:build|tests|config|lib|3rdparty|templates|data)/"}, guard());
  add("denied", {.regex = "/(?:autotest|occ|issue|indie|db_|console)"}, guard());
  const std::string folder = "/dav/R.E.M./Who%3F%20What%3B%20Why%20%231/";
  EXPECT_EQ(route_of(folder + std::string(4000, 'a')), "open");
}

TEST_F(RoutedHost, AGuardKeepsEverySpellingOfItsPath) {
  add("open", {});
  add("admin", {.path = "/admin"}, guard());
  add("open", {.path = "/admin/public"});
  add("keys", {.path = "/api/Keys", .exact = true}, guard());
  expect_all("admin", {"/admin/x", "/%61dmin", "/admin/PUBLIC", "/admin//a%2Fb"});
  expect_all("refused", {"//admin/x", "/admin%2Fx", "/admin%2fx", "/%2Fadmin", "/admin\\x"});
  expect_all("refused", {"/\\admin", "/admin%5Cx", "/ADMIN/x", "/admin;a=b/x", "/;a/admin"});
  expect_all("refused", {"/admin%3Ba/x", "/;a%2Fb/admin", "/;a%2Fb\\admin", "/%2561dmin"});
  expect_all("refused", {"/admin%252Fx", "/x/%252e%252e/admin", "/x/..%20/admin", "/admin./x"});
  expect_all("refused", {"/admin%20", "/admin%00.png", "/admin%3F", "//admin/public", "/ad%09min"});
  expect_all("refused", {"//admin/PUBLIC/x", "/api/keys", "/api/Keys/", "/api//Keys;x"});
  expect_all("refused", {"//admin/index.php/..%20/..%20", "/admin%2Fx/..%3F/..%3F", "//x/admin/y"});
  expect_all("refused", {"/x/%252e%252e/admin//%252e%252e/y", "/\\x/admin/y", "/api/Keys%00/x"});
  expect_all("refused", {"/api/Keys%3F/x", "/admin/public/%252e%252e/x", "/admin/public/..%20/x"});
  expect_all("open", {"/", "//", "/administrator", "/x/admin", "/x//admin", "/x%2Fadmin"});
  expect_all("open", {"/a;admin", "/admin.css", "/admin/public", "/admin/public//A%2Fb"});
  expect_all("open", {"/api/Keys/1", "/api", "/api/v4/projects/a%2Fb/files/c%2Fd.md/raw"});
  expect_all("open",
             {"/dav/My%20%231%3B%20what%3F%20100%25./a", "/to/https%3A%2F%2Fa.b%3Fx%3D%2520"});
}

TEST_F(RoutedHost, AGuardHoldsHoweverTheDisguisesAreCombined) {
  add("open", {});
  add("admin", {.path = "/admin"}, guard());
  constexpr std::array separators{"/", "//", "\\", "%2F", "%5c", "%252f", "/;p/", ";p=1/", "%3b/"};
  std::mt19937 random(1);
  const auto separator = [&] { return separators.at(random() % separators.size()); };
  for (int round = 0; round < 5000; ++round) {
    std::string path = std::string("/") + (random() % 2 == 0 ? separator() : "");
    for (const char c : std::string_view("admin")) {
      const char letter = random() % 2 == 0 ? c : static_cast<char>(c ^ 0x20);
      path += random() % 4 == 0 ? fmt::format("%{:x}", int{letter}) : std::string(1, letter);
    }
    path.append(separator()).append("x");
    ASSERT_NE(route_of(path), "open") << path;
  }
}

TEST_F(RoutedHost, PatternsAndTextPrefixesGuardToo) {
  add("open", {});
  add("keys", {.regex = "/api/[^/]+/keys$"}, guard());
  add("git", {.path = "/.git", .text_prefix = true}, {.fixed_status = 403});
  expect_all("keys", {"/api/a/keys", "/api//a/keys"});
  expect_all("git", {"/.gitignore", "/%2Egit/a"});
  expect_all("refused", {"/API/a/keys", "/api/a/keys/", "/api/a%2Fb/keys", "/api/a%2Fb/keys;x/"});
  expect_all("refused", {"//.gitignore", "/.GIT/a", "/;/.git"});
  expect_all("open", {"/api/a/b/keys", "/api/a%2Fb/tags", "/.gi"});
}

TEST_F(RoutedHost, AnOpenRouteBeneathAGuardHasOnlyWhatEveryoneReadsAsItsOwn) {
  add("guard", {}, guard());
  add("open", {.path = "/public"});
  add("open", {.regex = R"(/assets/.*\.css$)"});
  expect_all("open", {"/public", "/public/a%2Fb;c", "/assets/a%20b.css", "/assets/a//b.css"});
  expect_all("guard", {"/publicity", "/public;a", "/x/%252e%252e/y"});
  expect_all("refused", {"/public/%252e%252e/x", "/assets/key;.css", "/assets/key%00.css"});
  expect_all("refused", {"//assets/a.css", "/assets%2Fa.css", "/assets/key%3F.css"});
  expect_all("refused", {"/%70ublic/a", "/assets/a%2Ecss"});
  expect_all("open", {"/public/%7ea", "/assets/%7Ea.css"});
}

TEST_F(RoutedHost, OneGuardDoesNotOpenAnother) {
  add("a", {}, guard());
  add("b", {.path = "/b"}, only_for("10.1.0.0/16"));
  add("a", {.path = "/b/a"}, guard());
  add("a", {.path = "/c"}, guard());
  expect_all("a", {"//c", "/C", "/b/a"});
  expect_all("refused", {"//b", "//b/A"});
}

TEST_F(RoutedHost, ConditionsAreGuardedInEverySpelling) {
  add("open", {});
  add("guard", {.path = "/m", .methods = {"DELETE"}}, guard());
  add("guard", {.path = "/q", .query = {{"debug", "on"}}}, guard());
  add("guard", {.path = "/h", .headers = {{"x-role", "admin"}}}, guard());
  EXPECT_EQ(route_of("/m", "delete"), "refused");
  EXPECT_EQ(route_of("/m", "POST", {{"X-HTTP-Method-Override", "DELETE"}}), "refused");
  EXPECT_EQ(route_of("/h", "GET", {{"X-Role", "user"}, {"X-Role", "admin"}}), "refused");
  EXPECT_EQ(route_of("/h", "GET", {{"X_Role", "Admin"}}), "refused");
  EXPECT_EQ(route_of("/h", "GET", {{"X~Role", "admin"}}), "refused");
  EXPECT_EQ(route_of("/h", "GET", {{"X-Role", "user"}}), "open");
  expect_all("guard", {"/q?debug=on", "/q?%64ebug=%6Fn&debug=off"});
  expect_all("refused", {"/q?debug=off&debug=on", "/q?DEBUG=on", "/q?a;debug=on", "/q?debug[]=on"});
  expect_all("open", {"/m", "//m", "/q", "/q?debug=off", "/q?a=debug%3Don"});
}

TEST_F(RoutedHost, AnOpenRoutesConditionsMustHoldInEveryReading) {
  add("guard", {}, guard());
  add("open", {.methods = {"GET"}, .query = {{"view", "public"}}});
  expect_all("open", {"/?view=public", "/?view=public&a=b;c&view=public"});
  expect_all("refused", {"/?view=public&view=all", "/?view=public&a=b;View=all"});
  EXPECT_EQ(route_of("/?view=public", "GET", {{"X-HTTP-Method", "PUT"}}), "refused");
}

TEST_F(RoutedHost, ARewriteDoesNotLeadIntoAGuardOfItsService) {
  add("guard", {}, guard());
  add("guard", {.path = "/admin"}, guard());
  add("open", {.path = "/pub"}, {.strip_prefix = true});
  add("open", {.path = "/other"}, {.strip_prefix = true}, "other");
  add("open", {.path = "/split"},
      {.strip_prefix = true, .split = config::Split{.weights = {{"web", 1}}}}, "other");
  add("open", {.regex = "/logo/(.*)"}, to_capture("/admin/logo/"));
  expect_all("open", {"/pub/x", "/pub/x%2Fadmin", "/other/admin", "/logo/a.png"});
  expect_all("refused", {"/pub/admin", "/pub//Admin;x", "/pub/%2Fx/admin", "/logo/..%20/x"});
  EXPECT_EQ(route_of("/split/x"), "open");
  EXPECT_EQ(route_of("/split/admin"), "refused");
}

TEST_F(RoutedHost, ACaptureDoesNotBypassAGuardThatRewritesAlike) {
  add("open", {.regex = "/app(.*)"}, to_capture("/"));
  add("guard", {.regex = "/app/(admin.*)"}, to_capture("/", guard()));
  expect_all("open", {"/app", "/app/x", "/appx"});
  expect_all("refused", {"/appadmin", "/app/\\x/admin"});
}

}  // namespace
}  // namespace rouse::proxy
