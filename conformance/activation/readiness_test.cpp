// When a process counts as ready for the requests that are held for it.

#include "conformance/support/harness/harness.h"

namespace rouse::conformance {
namespace {

TEST(Readiness, WaitsUntilHeadIsNoLongerAnsweredWith503) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver({"--warm-up", "300"})));
  EXPECT_EQ(verdict(rouse.get("/work")), "200");
  const Event probe = journal.wait_for("probe");
  EXPECT_EQ(probe.method + " " + probe.target, "HEAD /");
  for (const Event& refused : journal.events("unavailable")) {
    EXPECT_NE(refused.target, "/work");
  }
}

TEST(Readiness, APathMustAnswer2xxOr3xx) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "ready: {path: '/status?code=404'}"));
  const Connection client = rouse.send();
  EXPECT_EQ(journal.wait_for("probe", 2).method, "GET");
  EXPECT_EQ(journal.count("request"), 0);
  EXPECT_TRUE(eventually([&] {
    return rouse.service().why.find("GET /status?code=404 answers 404") != std::string::npos;
  }));

  const Rouse redirected(one_service(journal.driver(), "ready: {path: '/status?code=302'}"));
  EXPECT_EQ(verdict(redirected.fetch()), "200");
}

TEST(Readiness, ASlowAnswerIsWaitedFor) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "ready: {path: '/sleep?ms=1200'}"));
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(journal.count("probe"), 1);
  EXPECT_GE(journal.wait_for("request").time - journal.wait_for("probe").time, 1200ms);
}

TEST(Readiness, WithTcpAConnectIsEnough) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver({"--warm-up", "never"}), "ready: {tcp: true}"));
  EXPECT_EQ(verdict(rouse.get("/work")), "503");
  EXPECT_EQ(journal.wait_for("unavailable").target, "/work");
  EXPECT_EQ(journal.count("probe"), 0);
}

TEST(Readiness, ProbesIgnoreProxyVariables) {
  const ScriptedBackend proxy;
  const Journal journal;
  const std::string url = "http://" + proxy.address().text();
  const Rouse rouse(
      one_service(journal.driver()),
      {.environment = {
           {"http_proxy", url}, {"ALL_PROXY", url}, {"no_proxy", ""}, {"NO_PROXY", ""}}});
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_TRUE(proxy.undisturbed_for(0s));
}

}  // namespace
}  // namespace rouse::conformance
