#include <gmock/gmock.h>

#include <random>

#include "activator/testing_estate.h"

namespace rouse::activator {
namespace {

using testing::HasSubstr;

// It fails the test if more GPUs are ever in use than the pool has.
struct GpuEstate : Estate {
  explicit GpuEstate(double gpus) : pool(add_pool({{"gpu", gpus}})) {
    on_step = [this, gpus] {
      double used = 0;
      for (auto& [name, plot] : plots) {
        const Resources& use = plot.service->settings().resources;
        used += use.empty() ? 0 : use.at("gpu") * plot.platform.alive();
      }
      EXPECT_LE(used, gpus + 1e-6);
    };
  }

  Plot& join(config::Service settings, double gpus = 1) {
    settings.pool = "gpus";
    settings.resources = {{"gpu", gpus}};
    Plot& plot = add(settings);
    plot.platform.stop_time = 500ms;
    return plot;
  }

  Pool& pool;
};

TEST(Pool, AWakeEvictsTheMemberIdleLongestOnceItHasBeenIdleLongEnough) {
  GpuEstate estate(2);
  auto& a = estate.join({.name = "a"});
  auto& b = estate.join({.name = "b"});
  auto& c = estate.join({.name = "c"});
  EXPECT_TRUE(estate.send(b, 0s).request.port) << "where there is room, no time passes";
  estate.run(1s);
  estate.send(a, 0s);
  estate.send(c);
  estate.run(3s);
  EXPECT_THAT(estate.why(c),
              HasSubstr("it waits for room in the pool gpus, where b makes way within 1"));
  estate.run(2s);
  EXPECT_EQ(c.answered, 1);
  EXPECT_EQ(a.platform.size(), 1);
  EXPECT_THAT(estate.why(b), HasSubstr("to make room for c"));
  EXPECT_EQ(estate.status_of(*b.service).removed, (RemovalTally{0, 1, 0, 0}));
  EXPECT_EQ(estate.pool.eviction_attempts(), 1);
}

TEST(Pool, AnIdleMemberIsEvictedHoweverSoonItsReadingsExpire) {
  GpuEstate estate(1);
  auto& a = estate.join({.name = "a", .busy = {.cpu = 1, .interval = 50ms}});
  auto& b = estate.join({.name = "b"});
  estate.send(a);
  estate.run(10s);
  estate.send(b);
  estate.run(1s);
  EXPECT_EQ(b.answered, 1);
}

TEST(Pool, TwoMembersUnderSteadyLoadTakeTurnsHoweverSlowlyTheyStart) {
  for (const Duration start_time : {0s, 45s}) {
    GpuEstate estate(1);
    auto& a = estate.join({.name = "a"});
    auto& b = estate.join({.name = "b"});
    a.platform.start_time = b.platform.start_time = start_time;
    for (int second = 0; second < 300; ++second) {
      estate.send(a, 1500ms);
      estate.send(b, 1500ms);
      estate.run(1s, 250ms);
    }
    const auto turns = 300s / (pool_patience + start_time);
    EXPECT_NEAR(a.platform.started + b.platform.started, static_cast<double>(turns), 1);
    estate.run(3min, 250ms);
    EXPECT_EQ(a.answered + b.answered, 600);
  }
}

TEST(Pool, ALongRequestIsNotCutAndHoldsUpItsOwnServiceOnlyForAWhile) {
  GpuEstate estate(1);
  auto& a = estate.join({.name = "a"});
  auto& b = estate.join({.name = "b"});
  estate.send(a, 150s);
  estate.send(b);
  estate.run(31s);
  EXPECT_THAT(estate.why(a), HasSubstr("draining to make room for b"));
  estate.send(a);
  estate.run(31s);
  EXPECT_EQ(a.answered, 1);
  estate.run(95s);
  EXPECT_EQ(a.answered, 2);
  EXPECT_EQ(b.answered, 1);
}

TEST(Pool, LeavesProtectedMembersAloneAndSaysWhy) {
  for (const auto& [settings, cause] : std::vector<std::pair<config::Service, std::string>>{
           {{.name = "a", .busy = {.cpu = 1}}, "a is busy"},
           {{.name = "a"}, "a is pinned"},
           {{.name = "a"}, "a is kept up by app, which needs it"},
           {{.name = "a", .awake = {{.zone = "UTC"}}}, "a is kept up by its schedule"},
           {{.name = "a", .scale = {.min = 1}}, "a is kept up by scale.min"},
           {{.name = "a", .scale = {.preempt_after = never}}, "a has a preempt_after of never"}}) {
    GpuEstate estate(1);
    auto& a = estate.join(settings);
    auto& b = estate.join({.name = "b", .ready = {.timeout = 1min}});
    a.script.verdicts[1] = Reading::Verdict::busy;
    a.service->wake({}, cause.ends_with("pinned") ? std::optional(1h) : std::nullopt);
    if (cause.ends_with("needs it")) {
      estate.send(estate.add({.name = "app", .needs = {"a"}}));
    }
    estate.run(1s);
    estate.send(b);
    estate.run(59s);
    EXPECT_THAT(estate.why(b), HasSubstr("where " + cause));
    estate.run(2s);
    EXPECT_EQ(estate.status_of(*b.service).wakes.results, (std::array<uint64_t, 4>{0, 1, 0, 0}))
        << cause;
    EXPECT_TRUE(a.platform.runs(1));
    EXPECT_EQ(estate.pool.eviction_attempts(), 0) << cause;
  }
}

TEST(Pool, GrowthTakesOnlyWhatIsSpareAndAWakeThatCanNeverFitFailsAtOnce) {
  GpuEstate estate(0.3);
  auto& a = estate.join({.name = "a", .scale = {.max = 5, .target = 1}}, 0.1);
  auto& b = estate.join({.name = "b", .scale = {.retention = 10s}}, 0.1);
  auto& huge = estate.join({.name = "huge"}, 0.4);
  estate.send(b);
  for (int request = 0; request < 5; ++request) {
    estate.send(a, 1min);
    estate.run(500ms);
  }
  estate.send(huge);
  EXPECT_EQ(huge.refused, 1);
  EXPECT_EQ(a.platform.size(), 2);
  EXPECT_THAT(estate.why(a), HasSubstr("the pool gpus has no room"));
  estate.run(9s);
  EXPECT_EQ(a.platform.size(), 3);
}

TEST(Pool, MembersThatNeedOtherMembersDoNotBlockEachOther) {
  GpuEstate estate(2);
  estate.join({.name = "db1"});
  estate.join({.name = "db2"});
  auto& first = estate.join({.name = "app1", .needs = {"db1"}});
  auto& second = estate.join({.name = "app2", .needs = {"db2"}});
  for (auto& [name, plot] : estate.plots) {
    plot.platform.start_time = 1s;
  }
  for (int round = 0; round < 100; ++round) {
    estate.send(first);
    estate.run(250ms, 250ms);
    estate.send(second);
    estate.run(2s, 250ms);
  }
  estate.run(2min, 250ms);
  EXPECT_EQ(first.answered, 100);
  EXPECT_EQ(second.answered, 100);
}

TEST(Pool, AMemberThatHasStoppedAnsweringOrDoesNotExitStarvesNobody) {
  GpuEstate estate(2);
  auto& stuck = estate.join({.name = "stuck", .scale = {.retention = 0s}});
  auto& unready = estate.join({.name = "unready"});
  auto& waiter = estate.join({.name = "waiter"});
  stuck.platform.stop_time = 24h;
  estate.send(stuck);
  estate.send(unready);
  estate.run(1s);
  unready.platform.pods.at(0).ready_at = end_of_time;
  unready.platform.publish();
  estate.settle();
  estate.send(unready);
  estate.send(waiter);
  estate.run(125s, 250ms);
  EXPECT_EQ(waiter.answered, 1);
}

TEST(Pool, AWakeThatIsCalledOffTakesItsEvictionAndItsPinWithIt) {
  GpuEstate estate(1);
  auto& a = estate.join({.name = "a"});
  auto& b = estate.join({.name = "b"});
  estate.send(a, 1h);
  b.service->wake({}, 4h);
  estate.run(31s);
  const TestJob& held = estate.send(a, 1h);
  EXPECT_FALSE(held.request.port);
  EXPECT_EQ(estate.refusal_to_sleep(b), "");
  EXPECT_TRUE(held.request.port);
  EXPECT_FALSE(estate.status_of(*b.service).usage.pinned_until);
}

TEST(Pool, RoomThatWasGrantedOnceDoesNotServeASecondStart) {
  GpuEstate estate(1);
  auto& a = estate.join({.name = "a"});
  a.platform.start_time = 5s;
  a.platform.writable = false;
  estate.send(a);
  a.platform.extra.resizing = true;
  a.platform.set_size(1);
  estate.run(10ms);
  a.platform.extra.resizing = false;
  a.platform.writable = true;
  a.platform.set_size(0);
  estate.run(10s);
  EXPECT_EQ(a.answered, 1);
}

TEST(Pool, ACopyThatIsAboutToStopCountsBesideItsSuccessor) {
  GpuEstate estate(2);
  auto& a = estate.join({.name = "a"});
  auto& b = estate.join({.name = "b"});
  a.platform.lagging = true;
  a.platform.writable = false;
  a.platform.extra.copies = {{.key = "doomed", .running = true}};
  a.platform.publish();
  estate.send(a);
  estate.send(b);
  EXPECT_EQ(b.platform.size(), 0);
}

TEST(PoolPlan, EvictsNoMoreThanItMustAndKeepsRoomOnlyForAWakeThatCanHaveIt) {
  const Instant now{24h};
  const auto idle = [now](double gpus, Duration since) {
    return Occupant{.use = {{"gpu", gpus}},
                    .held = 1,
                    .staying = 1,
                    .evictable = true,
                    .last_use = now - since,
                    .idle_enough_at = now};
  };
  const auto waiting = [now](double gpus, Duration since) {
    return Occupant{.use = {{"gpu", gpus}}, .waiting_since = now - since};
  };
  std::vector occupants{idle(1, 9min), idle(3, 1min), waiting(1, 1s), waiting(4, 2s)};
  PoolPlan plan = plan_pool({{"gpu", 5}}, occupants, now);
  EXPECT_THAT(plan.verdicts.at(0).victims, testing::ElementsAre(1));
  EXPECT_EQ(plan.verdicts.at(1).granted, 0);

  occupants[1].evictable = false;
  plan = plan_pool({{"gpu", 5}}, occupants, now);
  EXPECT_FALSE(plan.verdicts.at(0).feasible);
  EXPECT_EQ(plan.verdicts.at(1).granted, 1);
}

TEST(Pool, UnderAnyLoadItsCapacityHoldsAndEveryRequestIsAnswered) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&random](unsigned limit) {
      return static_cast<unsigned>(random() % limit);
    };
    GpuEstate estate(2 + below(2));
    std::vector<Estate::Plot*> members;
    for (const char* name : {"a", "b", "c", "d"}) {
      members.push_back(&estate.join(
          {.name = name,
           .scale = {.max = 1 + below(2),
                     .target = 1,
                     .retention = below(3) * 20s,
                     .preempt_after = below(3) * 3s},
           .busy = below(2) == 0 ? config::Busy{.cpu = 1, .interval = 1s} : config::Busy{}},
          1 + below(2)));
      members.back()->platform.start_time = below(3) * 2s;
    }
    for (int step = 0; step < 150; ++step) {
      estate.send(*members[below(1 + below(4))], below(20) == 0 ? 40s : below(8) * 250ms);
      estate.run(below(8) * 250ms, 250ms);
    }
    estate.run(8min, 500ms);
    for (const Estate::Plot* member : members) {
      EXPECT_EQ(member->refused + member->jobs.size() + member->platform.alive(), 0);
    }
    EXPECT_FALSE(estate.threads[0].has_timers());
  }
}

}  // namespace
}  // namespace rouse::activator
