#include "activator/drivers/process/process.h"

#include <gmock/gmock.h>

#include <list>

#include "activator/drivers/process/supervisor.h"
#include "base/testing/clock.h"
#include "config/model/service.h"

// What the driver reports, step by step. What users see is in
// conformance/activation/process_test.cpp.
namespace rouse::activator {
namespace {

// This program is the supervisor of the backends that it starts, and GoogleTest has its main().
[[gnu::constructor]] void be_supervisor_if_asked(int argc, char** argv) {
  if (const auto status = run_supervisor_if_asked(argc, argv)) {
    ::_exit(*status);
  }
}

class ProcessDriverTest : public testing::Test {
 protected:
  struct Opened {
    std::shared_ptr<EndpointSource> source;
    std::shared_ptr<ScaleTarget> target = source->open_target();
    const std::vector<Endpoint>& endpoints = source->observed().endpoints;
    const ObservedScale& scale = target->observed();
  };

  void TearDown() override {
    for (const Opened& driver : drivers) {
      driver.target->shut_down();
      EXPECT_TRUE(run_until(loop, [&] { return !driver.target->delays_exit(); }));
    }
  }

  Opened& open(const config::Service& service) {
    drivers.push_back({.source = open_process(loop, service)});
    return drivers.back();
  }

  Opened& wake(const config::Process& process) {
    Opened& driver = open({.driver = process});
    driver.target->resize(0, 1, {});
    return driver;
  }

  Loop loop;
  std::list<Opened> drivers;
  const config::Process sleeper{.command = "exec sleep 1000"};
};

TEST_F(ProcessDriverTest, StartsTheNextReplicaWhenTheLastHasGone) {
  const Opened& driver = wake(sleeper);
  const std::string first = driver.endpoints.at(0).id;
  driver.target->resize(1, 0, {});
  EXPECT_EQ(driver.scale, (ObservedScale{.synced = true,
                                         .size = 0,
                                         .devices = {.stopping_unknown = true},
                                         .stopping = 1,
                                         .steerable = true}));
  driver.target->resize(0, 1, {});
  EXPECT_EQ(driver.scale.size, 1);
  EXPECT_EQ(driver.scale.stopping, 1);
  EXPECT_TRUE(driver.endpoints.empty());
  ASSERT_TRUE(run_until(loop, [&] { return !driver.endpoints.empty(); }));
  EXPECT_NE(driver.endpoints.at(0).id, first);
  EXPECT_EQ(driver.scale.stopping, 0);
  EXPECT_FALSE(driver.scale.failure);
}

TEST_F(ProcessDriverTest, ReportsAnExitWithItsOutputAndDoesNotRestart) {
  const Opened& driver = wake({.command = "echo one; printf two >&2; exit 3"});
  ASSERT_TRUE(run_until(loop, [&] { return !driver.target->delays_exit(); }));
  const Failure failure{.cause = "the command exited with status 3", .output = "one\ntwo"};
  EXPECT_EQ(driver.scale, (ObservedScale{.synced = true,
                                         .size = 0,
                                         .failure = failure,
                                         .exits = 1,
                                         .last_exit = failure,
                                         .steerable = true}));
  driver.target->resize(0, 1, {});
  EXPECT_FALSE(driver.scale.failure);
}

TEST_F(ProcessDriverTest, IgnoresAResizeFromAnotherSizeOrAfterShutDown) {
  const Opened& driver = wake(sleeper);
  driver.target->resize(0, 0, {});
  EXPECT_EQ(driver.scale.size, 1);
  driver.target->shut_down();
  driver.target->resize(0, 1, {});
  EXPECT_EQ(driver.scale, (ObservedScale{.synced = true,
                                         .size = 0,
                                         .devices = {.stopping_unknown = true},
                                         .stopping = 1,
                                         .steerable = true}));
}

TEST_F(ProcessDriverTest, StopsTheChosenReplicaAndKeepsItsPlaceUntilItHasGone) {
  const Opened& driver = open({.driver = sleeper, .scale = {.max = 3}});
  driver.target->resize(0, 3, {});
  driver.target->resize(3, 2, {"2", "1"});
  driver.target->resize(2, 3, {});
  const auto has_key = [](const char* key) { return testing::Field(&Replica::key, key); };
  EXPECT_THAT(driver.scale.replicas, testing::ElementsAre(has_key("1"), has_key("3")));
  ASSERT_TRUE(run_until(loop, [&] { return driver.scale.replicas.size() == 3; }));
  EXPECT_EQ(driver.scale.stopping, 0);
}

TEST_F(ProcessDriverTest, WaitsForAPortThatAnotherServiceStillHas) {
  const Opened& former = wake(sleeper);
  config::Process renamed = sleeper;
  renamed.port = former.endpoints.at(0).addresses.at(0).port;
  const Opened& driver = wake(renamed);
  EXPECT_TRUE(driver.endpoints.empty() && !driver.scale.failure);
  EXPECT_THAT(driver.scale.obstacle, testing::HasSubstr("in use by another service"));

  former.target->resize(1, 0, {});
  ASSERT_TRUE(run_until(loop, [&] { return !driver.endpoints.empty(); }));
  EXPECT_EQ(former.scale.stopping, 0);
}

TEST_F(ProcessDriverTest, FindsAMissingProgramWithoutStartingAnything) {
  const auto preflight = [this](const config::Process& process) {
    const Opened& driver = open({.driver = process});
    std::optional<std::string> cause;
    driver.target->preflight(
        [&cause](const std::optional<Failure>& failure) { cause = failure ? failure->cause : ""; });
    EXPECT_TRUE(run_until(loop, [&] { return cause.has_value(); }));
    EXPECT_EQ(driver.scale, (ObservedScale{.synced = true, .size = 0, .steerable = true}));
    return cause;
  };
  EXPECT_EQ(preflight(sleeper), "");
  EXPECT_EQ(preflight({.command = "./gone"}), "cannot run ./gone: No such file or directory");
}

}  // namespace
}  // namespace rouse::activator
