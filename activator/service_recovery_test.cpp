#include <gmock/gmock.h>

#include "activator/testing_estate.h"

// Backends that are found, that end, and that are slow to go.
namespace rouse::activator {
namespace {

using testing::HasSubstr;

Estate::Plot& find_hung(Estate& estate, config::Service settings) {
  settings.name = "web";
  settings.ready.timeout = 10s;
  settings.scale.retention = 1min;
  Estate::Plot& web = estate.add(settings);
  web.service.reset();
  web.platform.start_time = 1h;
  web.platform.set_size(1);
  web.service.emplace(Estate::as_process(settings), estate.surroundings, web.platform.driver());
  estate.run(12s);
  return web;
}

TEST(FoundBackend, ThatIsNeverReadyFailsAWakeAndKeepsItsRetention) {
  Estate estate;
  Estate::Plot& web = find_hung(estate, {});
  EXPECT_THAT(estate.why(web), HasSubstr("not ready after"));
  EXPECT_TRUE(web.service->gate(0).failing());
  estate.run(40s);
  EXPECT_TRUE(web.platform.runs(1));
  estate.run(30s);
  EXPECT_EQ(web.platform.size(), 0);
}

TEST(FoundBackend, IsStoppedByASecondFailedWakeUnlessItHasBusyChecks) {
  for (const bool checked : {false, true}) {
    Estate estate;
    Estate::Plot& web =
        find_hung(estate, checked ? config::Service{.busy = {.cpu = 1}} : config::Service{});
    estate.run(2s);
    estate.send(web);
    estate.run(12s);
    EXPECT_EQ(web.refused, 1);
    EXPECT_EQ(web.platform.runs(1), checked);
  }
}

TEST(UnreadyBackend, IsAwaitedOnlyForAsLongAsAWakeMayTake) {
  Estate estate;
  config::Service settings{.name = "web"};
  settings.ready.timeout = 10s;
  Estate::Plot& web = estate.add(settings);
  estate.send(web, 0s);
  estate.run(20s);
  web.platform.pods.front().ready_at = end_of_time;
  web.platform.publish();
  estate.run(9s);
  EXPECT_TRUE(web.service->gate(0).awaits_wake());
  estate.run(2s);
  EXPECT_FALSE(web.service->gate(0).awaits_wake());
}

TEST(DyingBackend, FailsItsWakeEvenIfEachEndIsNoticedLate) {
  Estate estate;
  Estate::Plot& web = estate.add({.name = "web"});
  estate.send(web, 0s);
  for (uint64_t exits = 1; exits <= 3; ++exits) {
    estate.run(2500ms);
    const Failure failure{.cause = "it has gone"};
    web.platform.extra = {
        .failure = failure, .exits = exits, .last_exit = failure, .exit_lag = 2500ms};
    web.platform.set_size(0);
    web.platform.extra.failure.reset();  // For the next resize.
    estate.settle();
  }
  EXPECT_EQ(estate.status_of(*web.service).state, State::failing);
  EXPECT_EQ(web.platform.started, 3);
}

TEST(StoppingBackend, TakesNoneOfTheNextStartsTimeButIsNotAwaitedForEver) {
  for (const Duration stop_time : {8s, 60s}) {
    Estate estate;
    config::Service settings{.name = "web"};
    settings.ready.timeout = 10s;
    Estate::Plot& web = estate.add(settings);
    estate.send(web, 0s);
    estate.run(1s);
    web.platform.one_place = true;
    web.platform.stop_time = stop_time;
    web.platform.start_time = 8s;
    ASSERT_EQ(estate.refusal_to_sleep(web), "");
    estate.send(web);
    estate.run(17s);
    EXPECT_EQ(web.answered, stop_time == 8s ? 2 : 1);
    EXPECT_EQ(web.refused, stop_time == 8s ? 0 : 1);
  }
}

TEST(StoppingBackend, LendsItsRoomInAPoolOnlyToItsOwnNextStart) {
  Estate estate;
  estate.add_pool({{"gpu", 1}});
  Estate::Plot& a = estate.add({.name = "a", .pool = "gpus", .resources = {{"gpu", 1}}});
  Estate::Plot& b = estate.add({.name = "b", .pool = "gpus", .resources = {{"gpu", 1}}});
  estate.send(a, 0s);
  estate.run(1s);
  a.platform.stop_time = 1h;
  ASSERT_EQ(estate.refusal_to_sleep(a), "");
  estate.send(b);
  estate.send(a);
  estate.run(1s);
  EXPECT_EQ(a.answered, 1);
  a.platform.extra.resumable = true;
  a.platform.publish();
  estate.run(1s);
  EXPECT_EQ(a.answered, 2);
  EXPECT_EQ(b.platform.started, 0);
}

TEST(StoppingBackend, WaitsForAQuietResponseThatIsUnderWay) {
  Estate estate;
  Estate::Plot& web = estate.add({.name = "web", .scale = {.retention = 1s}});
  estate.send(web, 0s);
  TestRequest monitor(web.service->gate(1), Ticket::Kind::quiet);
  monitor.in_mid_response = true;
  estate.run(1500ms);
  EXPECT_EQ(estate.status_of(*web.service).ready, 0);
  EXPECT_TRUE(web.platform.runs(1));
  monitor.ticket.reset();
  estate.run(900ms);
  EXPECT_EQ(web.platform.size(), 0);
}

TEST(StoppingBackend, GetsTheNewStopOnlyIfThatIsItsOwnAndIsGivenUpAfterThreeFailures) {
  const auto settings = [](const char* start, const char* stop) {
    config::Commands commands{.start = start, .stop = stop};
    commands.env["STOP"] = stop;
    return std::make_shared<const config::Service>(
        config::Service{.name = "web", .driver = commands});
  };
  for (const std::string start : {"up", "other"}) {
    Estate estate;
    Estate::Plot& web = estate.add({.name = "web"});
    const auto before = settings("up", "broken");
    const auto next = settings(start.c_str(), "mended");
    web.service->configure(before);
    estate.settle();
    estate.send(web, 0s);
    estate.run(1s);
    web.platform.stop_time = 1h;
    web.platform.configured = *before;
    web.service->configure(next);
    estate.run(1s);
    for (unsigned failures = 1; failures <= 3; ++failures) {
      EXPECT_EQ(web.service->shared_settings(), before);
      web.platform.extra = {.stop_failures = failures, .resumable = true};
      web.platform.publish();
      estate.run(1s);
    }
    EXPECT_EQ(web.service->shared_settings(), next);
    const auto& lent = std::get<config::Commands>(web.platform.configured.driver);
    EXPECT_EQ(lent.stop, config::Command(start == "up" ? "mended" : "broken"));
    EXPECT_EQ(lent.env.at("STOP"), "broken");
  }
}

TEST(SparedBackend, IsExplainedAndHoldsNoChangeBack) {
  Estate estate;
  Estate::Plot& web = estate.add({.name = "web", .scale = {.retention = 10s}});
  web.platform.stop_time = 1h;
  estate.send(web, 0s);
  estate.run(20s);
  web.platform.extra = {.resumable = true,
                        .spared = true,
                        .obstacle = "it is silent",
                        .failure = Failure{.cause = "start failed"}};
  web.platform.publish();
  estate.run(1s);
  EXPECT_THAT(estate.why(web), HasSubstr("its backends are out of reach; it is silent"));

  const auto next = Estate::as_process({.name = "web"}, "other");
  web.service->configure(next);
  estate.run(1s);
  EXPECT_EQ(web.service->shared_settings(), next);
}

}  // namespace
}  // namespace rouse::activator
