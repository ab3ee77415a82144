#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

std::string dashboard_url(const Rouse& rouse) {
  return "http://" + rouse.admin_address().text() + "/";
}

TEST(Dashboard, IsOpenButHasNoDataAndAStrictPolicy) {
  const Journal journal;
  const Rouse rouse(
      fmt::format("services: {{payroll: {{{}}}}}\nadmin: {{address: ':0', token_file: token}}",
                  journal.driver()),
      {.files = {{"token", "sesame"}}});
  for (const auto& [path, type] : {std::pair("/", "text/html"),
                                   {"/dashboard/main.js", "text/javascript"},
                                   {"/dashboard/style.css", "text/css"}}) {
    const Response file = rouse.admin({.target = path, .headers = {{"Host", "a.test"}}});
    EXPECT_EQ(file.status, 200);
    EXPECT_THAT(file.body, Not(testing::ContainsRegex("payroll|sesame")));
    EXPECT_THAT(file.headers.get("Content-Type"), testing::Optional(StartsWith(type)));
    EXPECT_EQ(file.headers.get("X-Content-Type-Options"), "nosniff");
    EXPECT_THAT(file.headers.get("Content-Security-Policy").value_or(""),
                testing::AllOf(StartsWith("default-src 'none'"),
                               HasSubstr("frame-ancestors 'none'"), Not(HasSubstr("unsafe"))));
  }
  EXPECT_EQ(rouse.admin({.target = "/dashboard/rouse.yaml"}).status, 404);
  EXPECT_EQ(rouse.admin({.method = "POST"}).status, 405);
}

// One test, because starting Chromium is most of its cost.
TEST(Dashboard, WorksInChromium) {
  if (is_sanitized()) {
    GTEST_SKIP() << "the page is the same in every build";
  }
  if (const auto reason = why_no_browser()) {
    cannot_run(*reason);
    return;
  }
  const std::string markup = "<img/src=x/onerror=alert(1)>";
  const std::string token = "sésame";
  const Journal journal;
  const Rouse locked(
      fmt::format(R"(
admin: {{address: '127.0.0.1:0', token_file: token}}
services:
  broken: {{routes: [{{host: broken.test}}], {0}}}
  browsed: {{routes: [{{host: browsed.test}}], {1}}}
  visited: {{{1}}}
  web: {{routes: [{{host: web.test}}], busy: {{path: /never-idle}}, {1}}}
)",
                  process_driver({"sh", "-c", "seq 50; echo \"$0\"; exit 1", markup}),
                  journal.driver()),
      {.files = {{"token", token}}});
  ASSERT_EQ(locked.fetch({.headers = {{"Host", "broken.test"}}}).status, 503);
  ASSERT_EQ(locked.fetch({.target = "/" + markup, .headers = {{"User-Agent", markup}}}).status,
            200);
  const std::string phone =
      "Mozilla/5.0 (Linux; Android 11; moto g (5)) AppleWebKit/537.36 (KHTML, like Gecko) "
      "Chrome/141.0.0.0 Mobile Safari/537.36";
  ASSERT_EQ(locked.fetch({.headers = {{"Host", "browsed.test"}, {"User-Agent", phone}}}).status,
            200);

  // Some have the names of the page's own elements.
  std::vector<std::string> names{"search", "sleep", "top", std::string(62, 'w') + "a"};
  for (int number = 1; number <= 996; ++number) {
    names.push_back(fmt::format("preview-{}", number));
  }
  std::string yaml = "x-app: &app {" + journal.driver() + "}\nservices:\n";
  for (const std::string& name : names) {
    yaml += fmt::format("  {0}: {{<<: *app, routes: [{{path: /{0}}}], busy: {1}}}\n", name,
                        name == "preview-7" ? "{path: /never-idle}" : "false");
  }
  Rouse crowded(yaml);

  Child visitor(peer("dashboard_visitor",
                     {dashboard_url(locked), token, std::to_string(locked.address().port), markup,
                      (locked.folder().path() / "rouse.yaml").string(), dashboard_url(crowded),
                      std::to_string(crowded.pid())}));
  ASSERT_TRUE(
      eventually([&] { return !visitor.running() || visitor.output().ends_with("outage\n"); },
                 4 * wait_limit));
  ASSERT_TRUE(visitor.running()) << visitor.output() << visitor.errors();
  EXPECT_EQ(crowded.wait(), 0);
  const Rouse restarted(
      fmt::format("admin: {{address: '{}'}}\n{}", crowded.admin_address().text(), yaml));
  ASSERT_EQ(visitor.wait(4 * wait_limit), 0) << visitor.output() << visitor.errors();
  EXPECT_EQ(visitor.output(),
            "token\nhistory\nfailure\npin\nrefusal\nreload\ncluster\ntheme\n"
            "search\nkeyboard\nlinks\nphone\noutage\nrestart\n");
  EXPECT_THAT(locked.log(), HasSubstr("web: waking for POST /v1/services/web/wake"));
}

}  // namespace
}  // namespace rouse::conformance
