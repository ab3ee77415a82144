#include "config/gateway/report_writer.h"

#include <gmock/gmock.h>

#include <set>
#include <string>

#include "kube/testing.h"

namespace rouse::config::gateway {
namespace {

class GatewayReportWriter : public testing::Test, protected kube::ScriptedApi {
 protected:
  static StatusUpdate status(const std::string& namespace_name, const std::string& name,
                             const std::string& version = "1") {
    return {.kind = Kind::http_route,
            .object = {.namespace_name = namespace_name, .name = name, .uid = name},
            .version = version};
  }
  static OwnedService service(const std::string& uid) {
    return {.name = {"a", "rouse-g"},
            .uid = uid,
            .gateway = {.kind = "Gateway", .namespace_name = "a", .name = "g", .uid = "g"},
            .ports = {80}};
  }

  // Answers the next request, and returns its method and what follows "namespaces/".
  std::string serve(int code = 200, const std::string& reply = "{}") {
    const Exchange exchange = next();
    body = exchange.body;
    exchange.reply(code, reply);
    const std::string path = exchange.target.substr(0, exchange.target.find('?'));
    return exchange.method + ' ' + path.substr(path.find("namespaces/") + 11);
  }

  // Whatever else the report caused would come first.
  void expect_nothing_from(Report report) {
    writer.carry_out(report);
    for (const std::string name : {"x", "y"}) {
      report.statuses.push_back(status("z", name + std::to_string(++marks)));
      writer.carry_out(report);
      EXPECT_THAT(serve(), testing::StartsWith("PATCH z/httproutes/" + name));
    }
    EXPECT_TRUE(requests.empty());
  }

  kube::Client client{loop, http, {.server = server.url()}};
  kube::EventRecorder events{client};
  ReportWriter writer{client, events};
  std::string body;
  int marks = 0;
};

TEST_F(GatewayReportWriter, WritesAStatusOnceForEachVersion) {
  for (const int code : {200, 409, 404}) {
    const Report report{.statuses = {status("a", "r", std::to_string(code))}};
    writer.carry_out(report);
    EXPECT_EQ(serve(code), "PATCH a/httproutes/r/status");
    EXPECT_EQ(kube::Json::parse(body)["metadata"]["resourceVersion"].text(), std::to_string(code));
    expect_nothing_from(report);
  }
}

TEST_F(GatewayReportWriter, TriesAgainAfterAnOutage) {
  writer.carry_out({.statuses = {status("a", "r")}});
  EXPECT_EQ(serve(503), "PATCH a/httproutes/r/status");
  EXPECT_EQ(serve(), "PATCH a/httproutes/r/status");
}

TEST_F(GatewayReportWriter, NamespacesTakeTurns) {
  Report report;
  for (const char name : std::string("abcdefgh")) {
    report.statuses.push_back(status("a", {name}));
  }
  report.statuses.push_back(status("b", "r"));
  report.services.push_back(service("s"));
  writer.carry_out(report);
  wait_until([this] { return requests.size() == ReportWriter::most_at_once; });
  EXPECT_THAT((std::set{serve(), serve(), serve(), serve()}),
              testing::IsSupersetOf({"PATCH a/services/rouse-g", "PATCH b/httproutes/r/status"}));
}

TEST_F(GatewayReportWriter, AppliesAServiceWhenItChangesAndOnceForEachLease) {
  Report report{.services = {service("s")}};
  writer.carry_out(report);
  EXPECT_EQ(serve(), "PATCH a/services/rouse-g");
  EXPECT_EQ(kube::Json::parse(body)["metadata"]["uid"].text(), "s");
  expect_nothing_from(report);

  report.services.at(0).astray = true;
  writer.carry_out(report);
  EXPECT_EQ(serve(), "PATCH a/services/rouse-g");
  expect_nothing_from(report);

  writer.stop();
  writer.carry_out(report);
  EXPECT_EQ(serve(), "PATCH a/services/rouse-g");

  writer.carry_out({.abandoned = {{.namespace_name = "a", .name = "rouse-g", .uid = "s"}}});
  EXPECT_EQ(serve(), "DELETE a/services/rouse-g");
  EXPECT_EQ(body, R"({"preconditions":{"uid":"s"}})");
}

TEST_F(GatewayReportWriter, TellsTheGatewayOnceWhyItHasNoService) {
  const std::string refusal = R"({"message":"exceeded quota"})";
  writer.carry_out({.services = {service("")}});
  EXPECT_EQ(serve(403, refusal), "PATCH a/services/rouse-g");
  EXPECT_EQ(kube::Json::parse(body)["metadata"]["resourceVersion"].text(), "1");
  EXPECT_EQ(serve(201), "POST a/events");
  EXPECT_THAT(body, testing::AllOf(testing::HasSubstr("exceeded quota"),
                                   testing::HasSubstr(R"("kind":"Gateway")")));
  EXPECT_EQ(serve(403, refusal), "PATCH a/services/rouse-g");
  EXPECT_EQ(serve(201), "PATCH a/services/rouse-g");
}

}  // namespace
}  // namespace rouse::config::gateway
