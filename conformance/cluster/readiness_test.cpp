#include <fstream>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

class ClusterReadiness : public ClusterTest {
 protected:
  [[nodiscard]] std::string pod_is_ready() const {
    return field("pods", R"(.items[*].status.conditions[?(@.type=="Ready")].status)");
  }
};

TEST_F(ClusterReadiness, APodThatIsReadyBeforeItListensIsWaitedFor) {
  deploy({.flags = {"--listen-after", "/shared/journal.go", "--warm-up", "200"}});
  const Rouse rouse(one_service(driver(), "", as_admin()));
  Connection client = rouse.send({.method = "POST", .target = "/echo", .body = "kept"});
  ASSERT_TRUE(eventually([this] { return pod_is_ready() == "True"; }));
  EXPECT_TRUE(client.silent_for(200ms));
  std::ofstream(journal.path() + ".go").close();
  EXPECT_EQ(client.read_response().body, "kept");
}

TEST_F(ClusterReadiness, RouseRunsThePodsProbeAndAnswersBeforeKubernetesWould) {
  deploy({.flags = {"--warm-up", "1500"},
          .container =
              "readinessProbe: {httpGet: {path: /up, port: http}, initialDelaySeconds: 600}"});
  const Rouse rouse(one_service(driver(), "", as_admin()));
  const Rouse indirect(
      one_service(driver(), "ready: {direct: false}, hold: {timeout: 500ms}", as_admin()));
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(journal.wait_for("probe").target, "/up");
  EXPECT_EQ(verdict(indirect.fetch()), "504 hold_timeout");
  EXPECT_EQ(pod_is_ready(), "False");
}

TEST_F(ClusterReadiness, AReadinessGateLetsAPodInAndTakesItOut) {
  deploy({.pod = "readinessGates: [{conditionType: rouse.test/open}]"});
  const Rouse rouse(one_service(driver(), "", as_admin()));
  const auto set_gate = [this](const std::string& status) {
    kubectl(
        {"patch", "pod", pod_name(), "--subresource=status", "--patch",
         R"({"status":{"conditions":[{"type":"rouse.test/open","status":")" + status + "\"}]}}"});
  };
  Connection client = rouse.send();
  ASSERT_TRUE(
      eventually([&] { return rouse.service().why.find("not Ready yet") != std::string::npos; }));
  EXPECT_TRUE(client.silent_for(200ms));
  set_gate("True");
  EXPECT_EQ(verdict(client.read_response()), "200");
  set_gate("False");
  EXPECT_TRUE(eventually([&] { return rouse.service().ready == 0; }));
}

// In one test, since each takes 30 s.
TEST_F(ClusterReadiness, PodsThatCannotRunFailTheWakeButUnschedulableOnesAreWaitedFor) {
  deploy({.name = "unpulled", .image = "localhost/absent:test"});
  deploy({.name = "crashing",
          .flags = {"--no-such-flag", "1"},
          .container = "terminationMessagePolicy: FallbackToLogsOnError"});
  deploy({.name = "huge", .container = "resources: {requests: {cpu: 10000}}"});
  std::string yaml = as_admin() + "services:\n";
  for (const char* name : {"unpulled", "crashing", "huge"}) {
    yaml += fmt::format("  {0}: {{routes: [{{path: /{0}}}], {1}}}\n", name, driver());
  }
  const Rouse rouse(yaml);
  Connection unpulled = rouse.send({.target = "/unpulled"});
  Connection crashing = rouse.send({.target = "/crashing"});
  const Connection huge = rouse.send({.target = "/huge"});

  ASSERT_TRUE(rouse.becomes("failing", "unpulled", 3 * wait_limit));
  EXPECT_EQ(verdict(unpulled.read_response()), "503 wake_failed");
  EXPECT_THAT(rouse.service("unpulled").why, HasSubstr("cannot pull its image"));
  EXPECT_EQ(verdict(crashing.read_response()), "503 wake_failed");
  EXPECT_THAT(rouse.service("crashing").why, HasSubstr("container app exited with status 1"));
  EXPECT_THAT(rouse.service("crashing").all.at("last_failure.output"), HasSubstr("no-such-flag"));
  EXPECT_THAT(rouse.service("huge").why, HasSubstr("Insufficient cpu"));
  EXPECT_EQ(rouse.service("huge").held, 1);
  EXPECT_TRUE(eventually([this] { return replicas("deployment/unpulled") == "0"; }));

  kubectl({"set", "image", "deployment/unpulled", std::string("app=") + backend_image});
  EXPECT_TRUE(eventually([&] { return rouse.get("/unpulled").status == 200; }));
}

}  // namespace
}  // namespace rouse::conformance
