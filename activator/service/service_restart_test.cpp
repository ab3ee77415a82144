#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <utility>

#include "activator/testing/fixture.h"

namespace rouse::activator {
namespace {

using testing::HasSubstr;

struct Restart : testing::Test, Fixture {
  void order(Plot& plot, bool force = false) {
    *outcome = "pending";
    plot.service->restart(
        force, [to = outcome](const auto& refusal) { *to = refusal ? refusal->message : "done"; });
    settle();
  }

  // The fixture's end refuses an order that is still open.
  std::shared_ptr<std::string> outcome = std::make_shared<std::string>();
};

TEST_F(Restart, LosesNoRequestUnderSteadyLoad) {
  Plot& web = add({.name = "web"});
  web.platform.stop_time = 1s;
  on_step = [&] { send(web, 5s); };
  run(2s);
  order(web);
  run(10s);
  on_step = [] {};
  run(6s);
  EXPECT_EQ(*outcome, "done");
  EXPECT_TRUE(web.platform.runs(2));
  EXPECT_EQ(web.answered, sent);
}

TEST_F(Restart, ServesOnBesideARequestWithoutEndAndThenGivesUp) {
  config::Service settings{.name = "web"};
  settings.hold.timeout = 4s;
  Plot& web = add(settings);
  send(web, 1h);
  run(1s);
  order(web);
  send(web);
  run(3s);
  EXPECT_EQ(web.answered, 1);
  EXPECT_EQ(*outcome, "pending");
  run(workloads.drain_timeout);
  EXPECT_THAT(*outcome, HasSubstr("its requests have not ended"));
  web.jobs.clear();
  run(5s);
  EXPECT_EQ(web.platform.started, 1);
}

TEST_F(Restart, SparesWhatIsBusyOrNeededUnlessItIsForced) {
  Plot& db = add({.name = "db"});
  Plot& web = add({.name = "web", .busy = {.cpu = 1, .interval = 1s}, .needs = {"db"}});
  web.script.verdicts[1] = Reading::Verdict::busy;
  send(web);
  run(2s);
  for (const auto& [plot, cause] : {std::pair{&web, "is busy"}, std::pair{&db, "needs it"}}) {
    order(*plot);
    run(3s);
    EXPECT_THAT(*outcome, HasSubstr(cause));
    EXPECT_EQ(plot->platform.started, 1);
    order(*plot, true);
    run(3s);
    EXPECT_TRUE(plot->platform.runs(2));
  }
}

TEST_F(Restart, WakesASleeperAndKeepsAPinAndAMinimum) {
  Plot& web = add({.name = "web", .scale = {.retention = 5s}});
  order(web);
  run(1s);
  EXPECT_TRUE(web.platform.runs(1));
  web.service->wake({}, 1min);
  order(web);
  run(50s);
  EXPECT_TRUE(web.platform.runs(2));
  run(20s);
  EXPECT_EQ(web.platform.alive(), 0);

  Plot& kept = add({.name = "kept", .scale = {.min = 1}});
  run(1s);
  order(kept);
  run(2s);
  EXPECT_TRUE(kept.platform.runs(2));
}

}  // namespace
}  // namespace rouse::activator
