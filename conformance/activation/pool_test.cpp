#include <atomic>
#include <thread>

#include "conformance/support/harness/load.h"
#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// Two services, /a and /b, that each take a while to exit and want the only GPU.
struct OneGpu {
  explicit OneGpu(const std::string& defaults)
      : rouse(fmt::format(
            "pools: {{gpus: {{capacity: {{nvidia.com/gpu: 1}}}}}}\n"
            "defaults: {{pool: gpus, resources: {{nvidia.com/gpu: 1}}, strip_prefix: true, {0}}}\n"
            "services: {{a: {{routes: [{{path: /a}}], {1}}}, b: {{routes: [{{path: /b}}], "
            "{1}}}}}\n",
            defaults, journal.driver({"--exit-delay", "100"}))) {}

  void expect_no_overlap() const {
    int alive = 0;
    for (const Event& event : journal.events()) {
      alive += (event.kind == "start" ? 1 : 0) - (event.kind == "exit" ? 1 : 0);
      EXPECT_LE(alive, 1);
    }
  }

  Journal journal;
  Rouse rouse;
};

TEST(Pool, TwoMembersUnderSteadyRequestsNeverOverlapAndAnswerEveryOne) {
  const OneGpu stage("");
  std::atomic<size_t> sent = 0;
  const auto act_as_client = [&](const std::string& path) {
    while (stage.journal.count("start") < 2) {
      ++sent;
      Connection client = stage.rouse.send({.method = "POST", .target = path + "/sleep?ms=100"});
      while (client.silent_for(1s)) {  // A turn is longer than a read waits.
      }
      EXPECT_EQ(verdict(client.read_response()), "200");
    }
  };
  std::thread first(act_as_client, "/a");
  act_as_client("/b");
  first.join();
  EXPECT_EQ(stage.journal.count("request"), sent);
  EXPECT_LE(stage.journal.count("start"), 3);
  EXPECT_GE(stage.journal.wait_for("term").time, stage.journal.wait_for("start").time + 30s);
  stage.expect_no_overlap();
}

TEST(Pool, ABusyMemberIsEvictedOnlyOnceItsWorkIsDone) {
  const OneGpu stage("scale: {preempt_after: 50ms}, busy: {path: /busy, interval: 50ms}");
  const Rouse& rouse = stage.rouse;
  EXPECT_EQ(verdict(rouse.get("/a/job")), "200");
  Connection client = rouse.send({.target = "/b"});
  ASSERT_TRUE(
      eventually([&] { return rouse.service("b").why.find("a is busy") != std::string::npos; }));
  EXPECT_TRUE(client.silent_for(500ms));
  const auto gpus = [](const std::string& kind) {
    return "rouse_pool_resources{pool=gpus,resource=nvidia.com/gpu,kind=" + kind + "}";
  };
  EXPECT_EQ(series_with("rouse_pool_", scrape(rouse)), (Metrics{{gpus("requested"), 2},
                                                                {gpus("deserved"), 1},
                                                                {gpus("allocated"), 1},
                                                                {gpus("capacity"), 1}}));

  EXPECT_EQ(verdict(rouse.get("/a/rest")), "200");
  EXPECT_EQ(verdict(client.read_response()), "200");
  stage.expect_no_overlap();
  const Metrics metrics = scrape(rouse);
  EXPECT_EQ(metrics.at("rouse_backends_removed_total{service=a,cause=preempted}"), 1);
  EXPECT_GE(metrics.at("rouse_preemption_attempts_total{pool=gpus}"), 1);
}

}  // namespace
}  // namespace rouse::conformance
