#include <gmock/gmock.h>

#include "activator/testing/fixture.h"
#include "config/model/service.h"

// Backends that are found, that end, and that are slow to go.
namespace rouse::activator {
namespace {

using testing::HasSubstr;

Fixture::Plot& find_hung(Fixture& fixture, config::Service settings) {
  settings.name = "web";
  settings.ready.timeout = 10s;
  settings.scale.retention = 1min;
  Fixture::Plot& web = fixture.add(settings);
  web.entry.reset();
  web.platform.start_time = 1h;
  web.platform.set_size(1);
  web.service = &web.entry.emplace(Fixture::as_process(settings), fixture.context).service();
  fixture.run(12s);
  return web;
}

TEST(FoundBackend, ThatIsNeverReadyFailsItsWakesAndIsLeftAlone) {
  Fixture fixture;
  Fixture::Plot& web = find_hung(fixture, {});
  EXPECT_THAT(fixture.why(web), HasSubstr("not ready after"));
  EXPECT_TRUE(web.service->gate(0).failing());
  fixture.run(2s);
  fixture.send(web);
  fixture.run(10min, 1s);
  EXPECT_EQ(web.refused, 1);
  EXPECT_TRUE(web.platform.runs(1));
  EXPECT_EQ(fixture.refusal_to_sleep(web), "");
  EXPECT_EQ(web.platform.size(), 0);
}

TEST(FoundBackend, IsNotRuledOutBeforeItsDriverHasLooked) {
  TestThreads threads;
  FakePlatform platform(threads.threads[0]);
  platform.synced = false;
  Registration web(Fixture::as_process({.name = "web"}), threads.on(platform));
  EXPECT_THAT(explain(threads.status_of(web.service())), HasSubstr("still finding out"));
  platform.synced = true;
  platform.publish();
  EXPECT_THAT(explain(threads.status_of(web.service())), testing::StartsWith("asleep for "));
}

TEST(UnreadyBackend, IsAwaitedOnlyForAsLongAsAWakeMayTake) {
  Fixture fixture;
  config::Service settings{.name = "web"};
  settings.ready.timeout = 10s;
  Fixture::Plot& web = fixture.add(settings);
  fixture.send(web, 0s);
  fixture.run(20s);
  web.platform.pods.front().ready_at = end_of_time;
  web.platform.publish();
  fixture.run(9s);
  EXPECT_TRUE(web.service->gate(0).awaits_wake());
  fixture.run(2s);
  EXPECT_FALSE(web.service->gate(0).awaits_wake());
}

TEST(DyingBackend, FailsItsWakeEvenIfEachEndIsNoticedLate) {
  Fixture fixture;
  Fixture::Plot& web = fixture.add({.name = "web"});
  fixture.send(web, 0s);
  for (uint64_t exits = 1; exits <= 3; ++exits) {
    fixture.run(2500ms);
    const Failure failure{.cause = "it has gone"};
    web.platform.extra = {
        .failure = failure, .exits = exits, .last_exit = failure, .exit_lag = 2500ms};
    web.platform.set_size(0);
    web.platform.extra.failure.reset();  // For the next resize.
    fixture.settle();
  }
  EXPECT_EQ(fixture.status_of(*web.service).state, State::failing);
  EXPECT_EQ(web.platform.started, 3);
}

TEST(StoppingBackend, TakesNoneOfTheNextStartsTimeButIsNotAwaitedForEver) {
  for (const Duration stop_time : {8s, 60s}) {
    Fixture fixture;
    config::Service settings{.name = "web"};
    settings.ready.timeout = 10s;
    Fixture::Plot& web = fixture.add(settings);
    fixture.send(web, 0s);
    fixture.run(1s);
    web.platform.one_place = true;
    web.platform.stop_time = stop_time;
    web.platform.start_time = 8s;
    ASSERT_EQ(fixture.refusal_to_sleep(web), "");
    fixture.send(web);
    fixture.run(17s);
    EXPECT_EQ(web.answered, stop_time == 8s ? 2 : 1);
    EXPECT_EQ(web.refused, stop_time == 8s ? 0 : 1);
  }
}

TEST(StoppingBackend, LendsItsRoomInAPoolOnlyToItsOwnNextStart) {
  Fixture fixture;
  fixture.add_pool({{"gpu", 1}});
  Fixture::Plot& a = fixture.add({.name = "a", .pool = "gpus", .resources = {{"gpu", 1}}});
  Fixture::Plot& b = fixture.add({.name = "b", .pool = "gpus", .resources = {{"gpu", 1}}});
  fixture.send(a, 0s);
  fixture.run(1s);
  a.platform.stop_time = 1h;
  ASSERT_EQ(fixture.refusal_to_sleep(a), "");
  fixture.send(b);
  fixture.send(a);
  fixture.run(1s);
  EXPECT_EQ(a.answered, 1);
  a.platform.extra.resumable = true;
  a.platform.publish();
  fixture.run(1s);
  EXPECT_EQ(a.answered, 2);
  EXPECT_EQ(b.platform.started, 0);
}

TEST(StoppingBackend, WaitsForAQuietResponseThatIsUnderWay) {
  Fixture fixture;
  Fixture::Plot& web = fixture.add({.name = "web", .scale = {.retention = 1s}});
  fixture.send(web, 0s);
  TestRequest monitor(web.service->gate(1), Ticket::Kind::quiet);
  monitor.in_mid_response = true;
  fixture.run(1500ms);
  EXPECT_EQ(fixture.status_of(*web.service).ready, 0);
  EXPECT_TRUE(web.platform.runs(1));
  monitor.ticket.reset();
  fixture.run(900ms);
  EXPECT_EQ(web.platform.size(), 0);
}

TEST(StoppingBackend, HearsOfTheNewSettingsAndIsGivenUpAfterThreeFailures) {
  Fixture fixture;
  Fixture::Plot& web = fixture.add({.name = "web"});
  const auto before = web.service->state().settings;
  const auto next = Fixture::as_process({.name = "web"}, "other");
  fixture.send(web, 0s);
  fixture.run(1s);
  web.platform.stop_time = 1h;
  web.entry->configure(next);
  fixture.run(1s);
  EXPECT_EQ(web.platform.anticipated, *next);
  for (unsigned failures = 1; failures <= 3; ++failures) {
    EXPECT_EQ(web.service->state().settings, before);
    web.platform.extra = {.stop_failures = failures, .resumable = true};
    web.platform.publish();
    fixture.run(1s);
  }
  EXPECT_EQ(web.service->settings(), *next);
}

TEST(SilentBackend, IsExplainedAndHoldsNoChangeBack) {
  Fixture fixture;
  Fixture::Plot& web = fixture.add({.name = "web", .scale = {.retention = 10s}});
  web.platform.stop_time = 1h;
  fixture.send(web, 0s);
  fixture.run(20s);
  web.platform.extra = {.resumable = true,
                        .out_of_reach = true,
                        .obstacle = "it is silent",
                        .failure = Failure{.cause = "start failed"}};
  web.platform.publish();
  fixture.run(1s);
  EXPECT_THAT(fixture.why(web), HasSubstr("its backends are out of reach; it is silent"));

  const auto next = Fixture::as_process({.name = "web"}, "other");
  web.entry->configure(next);
  fixture.run(1s);
  EXPECT_EQ(web.service->settings(), *next);
}

}  // namespace
}  // namespace rouse::activator
