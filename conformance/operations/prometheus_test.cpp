// Not for ThreadSanitizer: other files have the same traffic.

#include <chrono>
#include <map>
#include <regex>

#include "base/files/file.h"
#include "base/text/text.h"
#include "conformance/support/harness/stage.h"

// The output, the manual, the alerts and the Grafana dashboard, against Prometheus' own programs.
namespace rouse::conformance {
namespace {

std::string source_path(const std::string& name) { return SOURCE_FOLDER "/" + name; }

// ./dev unpacks them, since installing the package would start a service.
std::string prometheus_tool(const std::string& name) {
  const std::string unpacked = source_path("build/deps/usr/bin/" + name);
  return std::filesystem::exists(unpacked) ? unpacked : name;
}

// What the one group of `pattern` matches, each time.
std::vector<std::string> captures(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

// It has a series of every metric, once it has had a request.
struct Observed {
  Journal journal;
  Rouse rouse{one_service(journal.driver(), "busy: {path: /busy}, max_body: 1KiB")};

  [[nodiscard]] std::string page() const { return rouse.admin({.target = "/metrics"}).body; }
};

class PrometheusServer {
 public:
  explicit PrometheusServer(const SocketAddress& target) : child_(command(target)) {
    std::vector<std::string> ports;
    EXPECT_TRUE(eventually([&] {
      ports = captures(log(), R"(Listening on" address=127\.0\.0\.1:(\d+)\s)");
      return !ports.empty();
    })) << log();
    address_.port = parse_number<uint16_t>(ports.at(0)).value_or(0);
  }

  [[nodiscard]] std::string log() const { return child_.errors(); }

  // Whether the result has a value that is a number. An empty `time` is now.
  [[nodiscard]] bool has_data(const std::string& query, const std::string& time = "") const {
    std::string target = "/api/v1/query?time=" + time + "&query=";
    for (const char c : query) {
      target += fmt::format("%{:02x}", c);
    }
    const std::string body = connect_to(address_).fetch({.target = target}).body;
    return std::regex_search(body, std::regex(R"("value":\[[\d.]+,"\d)"));
  }

 private:
  [[nodiscard]] Arguments command(const SocketAddress& target) const {
    folder_.write("prometheus.yaml",
                  fmt::format("global: {{scrape_interval: 200ms}}\nrule_files: ['{}']\n"
                              "scrape_configs: [{{job_name: rouse, "
                              "static_configs: [{{targets: ['{}']}}]}}]\n",
                              source_path("deploy/prometheus/alerts.yaml"), target.text()));
    return {prometheus_tool("prometheus"), "--web.listen-address=127.0.0.1:0",
            "--config.file=" + (folder_.path() / "prometheus.yaml").string(),
            "--storage.tsdb.path=" + (folder_.path() / "data").string()};
  }

  Folder folder_;
  Child child_;
  SocketAddress address_{.ip = Ip::loopback_v4()};
};

// With its variables filled in, as Grafana would. A variable's own query gives its selector.
std::vector<std::string> grafana_queries() {
  const std::map<std::string, std::string> variables{{R"(\$(job|service))", ".*"},
                                                     {R"(\$resource)", "backends"},
                                                     {R"(\$__(rate_interval|range))", "2m"},
                                                     {R"(^label_values\((.*), \w+\)$)", "$1"}};
  std::vector<std::string> queries;
  for (auto [path, text] : parse_json(read_file(source_path("deploy/grafana/rouse.json")))) {
    if (path.ends_with(".expr") || text.starts_with("label_values")) {
      for (const auto& [variable, value] : variables) {
        text = std::regex_replace(text, std::regex(variable), value);
      }
      queries.push_back(text);
    }
  }
  return queries;
}

TEST(Prometheus, PromtoolAcceptsTheOutput) {
  REQUIRE_TOOL(prometheus_tool("promtool"));
  const Observed stage;
  EXPECT_EQ(stage.rouse.fetch().status, 200);
  EXPECT_EQ(stage.rouse.get("/../x").status, 400);
  stage.rouse.folder().write("page", stage.page());
  const Outcome check = run({"sh", "-c", "\"$0\" check metrics <page", prometheus_tool("promtool")},
                            {}, stage.rouse.folder().path());
  EXPECT_EQ(check.status, 0) << check.output << check.errors;
}

TEST(Prometheus, TheAlertsFireWhenTheyShould) {
  REQUIRE_TOOL(prometheus_tool("promtool"));
  for (const auto& [verb, file] :
       {std::pair{"check", "alerts.yaml"}, std::pair{"test", "alerts_test.yaml"}}) {
    const Outcome outcome = run({prometheus_tool("promtool"), verb, "rules", file}, {},
                                source_path("deploy/prometheus"));
    EXPECT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
  }
}

TEST(Prometheus, TheManualAndTheAlertsAgreeWithWhatIsExported) {
  const Observed stage;
  ASSERT_EQ(stage.rouse.fetch().status, 200);
  const std::string page = stage.page();
  const std::string manual = read_file(source_path("docs/reference/metrics.md"));
  std::vector<std::string> exported;
  for (const std::string& declaration : captures(page, R"(# TYPE (.*))")) {
    const std::string name = declaration.substr(0, declaration.find(' '));
    const std::string type = declaration.substr(name.size() + 1);
    exported.push_back(name);
    const auto row = captures(manual, fmt::format(R"(\n\| `{}` \| {} \|(.*?)\|)", name, type));
    ASSERT_EQ(row.size(), 1) << declaration;
    // Any series of it will do, and one that has none has no labels to compare.
    if (const auto series = captures(page, "\n" + name + "(?:_count)?([{ ].*)"); !series.empty()) {
      EXPECT_EQ(captures(series.front(), R"((\w+)=")"), captures(row.front(), R"(`(\w+)`)"))
          << name;
    }
  }
  EXPECT_THAT(captures(manual, R"(\n\| `((?:rouse|process)_\w+)`)"),
              testing::UnorderedElementsAreArray(exported));
  EXPECT_THAT(captures(read_file(source_path("deploy/prometheus/alerts.yaml")), R"((rouse_\w+))"),
              testing::Each(testing::AnyOfArray(exported)));
}

// The queries that count events or time them, with the alert on wakes. Each must be above 0.
std::vector<std::string> queries_of_first_events(const std::vector<std::string>& panels) {
  std::vector<std::string> queries =
      captures(read_file(source_path("deploy/prometheus/alerts.yaml")),
               R"(RouseWakesFailing\s+expr: \|([^:]+)for:)");
  const std::regex of_events("wakes_total|_duration_seconds|removed_total|errors_total");
  for (const std::string& panel : panels) {
    if (std::regex_search(panel, of_events)) {
      queries.push_back("(" + panel + ") > 0");
    }
  }
  return queries;
}

TEST(Prometheus, EveryQueryReturnsDataAndSeesTheFirstEventsOfAService) {
  REQUIRE_TOOL(prometheus_tool("prometheus"));
  std::vector<std::string> queries =
      captures(read_file(source_path("docs/reference/metrics.md")), "```promql\n([^`]+)```");
  ASSERT_GE(queries.size(), 4);
  const std::vector<std::string> panels = grafana_queries();
  ASSERT_GE(panels.size(), 20);
  const std::vector<std::string> firsts = queries_of_first_events(panels);
  ASSERT_GE(firsts.size(), 12);
  queries.insert(queries.end(), panels.begin(), panels.end());
  queries.insert(queries.end(), firsts.begin(), firsts.end());

  const Journal journal;
  const Rouse rouse(fmt::format(
      "services:\n  web: {{{0}, scale: {{retention: 0}}, max_body: 1KiB}}\n"
      "  broken: {{routes: [{{path: /broken}}], process: {{command: 'exit 1'}}}}\n"
      "  unread: {{routes: [{{path: /unread}}], {0}, scale: {{retention: 0}}, "
      "busy: {{metric: {{name: absent}}, interval: 1h}}}}\ntimeouts: {{drain: 100ms}}\n",
      journal.driver()));
  const PrometheusServer server(rouse.admin_address());
  // The panels look back for 2 minutes, to a time with a sample on either side and before any wake.
  ASSERT_TRUE(eventually([&] { return server.has_data("rouse_build_info"); })) << server.log();
  const double before =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  ASSERT_TRUE(eventually([&] {
    return server.has_data(fmt::format("timestamp(rouse_build_info) > {}", before + 0.01));
  }));
  const std::string time = fmt::format("{:.3f}", before + 120);

  ASSERT_EQ(rouse.fetch().status, 200);
  ASSERT_EQ(rouse.fetch({.method = "POST", .body = pattern(2048)}).status, 413);
  ASSERT_EQ(rouse.get("/broken").status, 503);
  ASSERT_EQ(rouse.get("/unread").status, 200);
  EXPECT_TRUE(eventually([&] {
    std::erase_if(queries, [&](const std::string& query) { return server.has_data(query, time); });
    return queries.empty();
  })) << testing::PrintToString(queries);
}

}  // namespace
}  // namespace rouse::conformance
