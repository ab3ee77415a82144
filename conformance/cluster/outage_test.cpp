#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

class ClusterOutage : public ClusterTest {
 protected:
  void TearDown() override {
    cluster_sh({"thaw", "kube-apiserver"});
    cluster_sh({"start", "kube-apiserver"});
    ClusterTest::TearDown();
  }
};

// The kernel keeps a frozen server's connection alive, so only the write's timeout can tell.
TEST_F(ClusterOutage, ASilentConnectionIsGivenUpWithTheWatchesOnIt) {
  deploy();
  const Rouse rouse(one_service(driver(), "", as_admin() + "log: {level: debug}"));
  ASSERT_TRUE(eventually([&] { return rouse.admin({.target = "/readyz"}).status == 200; }));
  cluster_sh({"freeze", "kube-apiserver"});
  Connection held = rouse.send();
  EXPECT_TRUE(rouse.logs("the watch of pods in namespace " + namespace_name + ": cannot reach"));
  cluster_sh({"thaw", "kube-apiserver"});
  EXPECT_EQ(verdict(held.read_response()), "200");
  EXPECT_EQ(journal.count("start"), 1);
}

TEST_F(ClusterOutage, AwakeServicesServeNothingShrinksAndAHeldWakeEndsAfterwards) {
  deploy();
  deploy({.name = "cold"});
  const Rouse rouse(
      one_service(driver(), "scale: {retention: 1s}",
                  "  cold: {routes: [{path: /cold}], " + driver() + "}\n" + as_admin()));
  // An open request keeps it awake for however long the server takes to die.
  Connection upload = rouse.connect();
  upload.send("POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n");
  ASSERT_TRUE(rouse.becomes("awake"));
  cluster_sh({"stop", "kube-apiserver"});
  upload.send("x");
  EXPECT_EQ(upload.read_response().body, "x");

  Connection held = rouse.send({.target = "/cold"});
  EXPECT_TRUE(throughout(2s, [&] { return rouse.service().state == "awake"; }));
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(rouse.admin({.target = "/readyz"}).status, 200);
  EXPECT_THAT(rouse.service("cold").why, HasSubstr("cannot reach the API server"));
  EXPECT_EQ(journal.count("start"), 1);
  EXPECT_EQ(journal.count("term"), 0);

  // Kubernetes' own controllers back off for up to a minute.
  cluster_sh({"start", "kube-apiserver"});
  ASSERT_TRUE(rouse.becomes("awake", "cold", 4 * wait_limit));
  EXPECT_EQ(verdict(held.read_response()), "200");
  EXPECT_TRUE(rouse.becomes("asleep", "web", 4 * wait_limit));
}

}  // namespace
}  // namespace rouse::conformance
