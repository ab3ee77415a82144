#include <gmock/gmock.h>

#include <random>

#include "activator/testing/fixture.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

using testing::HasSubstr;

// It fails the test if more GPUs are ever in use than the pool has.
struct GpuFixture : Fixture {
  explicit GpuFixture(double gpus) : pool(add_pool({{"gpu", gpus}})) {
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
  GpuFixture fixture(2);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  auto& c = fixture.join({.name = "c"});
  EXPECT_TRUE(fixture.send(b, 0s).request.port) << "where there is room, no time passes";
  fixture.run(1s);
  fixture.send(a, 0s);
  fixture.send(c);
  fixture.run(3s);
  EXPECT_THAT(fixture.why(c),
              HasSubstr("it waits for room in the pool gpus, where b is to be evicted within 1"));
  fixture.run(2s);
  EXPECT_EQ(c.answered, 1);
  EXPECT_EQ(a.platform.size(), 1);
  EXPECT_THAT(fixture.why(b), HasSubstr("to make room for c"));
  EXPECT_EQ(fixture.status_of(*b.service).removed, (RemovalTally{0, 1, 0, 0}));
  EXPECT_EQ(fixture.pool.eviction_attempts(), 1);
}

TEST(Pool, AnIdleMemberIsEvictedHoweverSoonItsReadingsExpire) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a", .busy = {.cpu = 1, .interval = 50ms}});
  auto& b = fixture.join({.name = "b"});
  fixture.send(a);
  fixture.run(10s);
  fixture.send(b);
  fixture.run(1s);
  EXPECT_EQ(b.answered, 1);
}

TEST(Pool, TwoMembersUnderSteadyLoadTakeTurnsHoweverSlowlyTheyStart) {
  for (const Duration start_time : {0s, 45s}) {
    GpuFixture fixture(1);
    auto& a = fixture.join({.name = "a"});
    auto& b = fixture.join({.name = "b"});
    a.platform.start_time = b.platform.start_time = start_time;
    for (int second = 0; second < 300; ++second) {
      fixture.send(a, 1500ms);
      fixture.send(b, 1500ms);
      fixture.run(1s, 250ms);
    }
    const auto turns = 300s / (pool_turn + start_time);
    EXPECT_NEAR(a.platform.started + b.platform.started, static_cast<double>(turns), 1);
    fixture.run(3min, 250ms);
    EXPECT_EQ(a.answered + b.answered, 600);
  }
}

TEST(Pool, ALongRequestIsNotCutAndHoldsUpItsOwnServiceOnlyForAWhile) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  fixture.send(a, 150s);
  fixture.send(b);
  fixture.run(31s);
  EXPECT_THAT(fixture.why(a), HasSubstr("draining to make room for b"));
  fixture.send(a);
  fixture.run(31s);
  EXPECT_EQ(a.answered, 1);
  fixture.run(95s);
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
    GpuFixture fixture(1);
    auto& a = fixture.join(settings);
    auto& b = fixture.join({.name = "b", .ready = {.timeout = 1min}});
    a.script.verdicts[1] = Reading::Verdict::busy;
    a.service->wake({}, cause.ends_with("pinned") ? std::optional(1h) : std::nullopt);
    if (cause.ends_with("needs it")) {
      fixture.send(fixture.add({.name = "app", .needs = {"a"}}));
    }
    fixture.run(1s);
    fixture.send(b);
    fixture.run(59s);
    EXPECT_THAT(fixture.why(b), HasSubstr("where " + cause));
    fixture.run(2s);
    EXPECT_EQ(fixture.status_of(*b.service).wakes.results, (std::array<uint64_t, 4>{0, 1, 0, 0}))
        << cause;
    EXPECT_TRUE(a.platform.runs(1));
    EXPECT_EQ(fixture.pool.eviction_attempts(), 0) << cause;
  }
}

TEST(Pool, GrowthTakesOnlyWhatIsSpareAndAWakeThatCanNeverFitFailsAtOnce) {
  GpuFixture fixture(0.3);
  auto& a = fixture.join({.name = "a", .scale = {.max = 5, .target = 1}}, 0.1);
  auto& b = fixture.join({.name = "b", .scale = {.retention = 10s}}, 0.1);
  auto& huge = fixture.join({.name = "huge"}, 0.4);
  fixture.send(b);
  for (int request = 0; request < 5; ++request) {
    fixture.send(a, 1min);
    fixture.run(500ms);
  }
  fixture.send(huge);
  EXPECT_EQ(huge.refused, 1);
  EXPECT_EQ(a.platform.size(), 2);
  EXPECT_THAT(fixture.why(a), HasSubstr("the pool gpus has no room"));
  fixture.run(9s);
  EXPECT_EQ(a.platform.size(), 3);
}

TEST(Pool, MembersThatNeedOtherMembersDoNotBlockEachOther) {
  GpuFixture fixture(2);
  fixture.join({.name = "db1"});
  fixture.join({.name = "db2"});
  auto& first = fixture.join({.name = "app1", .needs = {"db1"}});
  auto& second = fixture.join({.name = "app2", .needs = {"db2"}});
  for (auto& [name, plot] : fixture.plots) {
    plot.platform.start_time = 1s;
  }
  for (int round = 0; round < 100; ++round) {
    fixture.send(first);
    fixture.run(250ms, 250ms);
    fixture.send(second);
    fixture.run(2s, 250ms);
  }
  fixture.run(2min, 250ms);
  EXPECT_EQ(first.answered, 100);
  EXPECT_EQ(second.answered, 100);
}

TEST(Pool, ANeedThatHasGrownIntoItsDependantsRoomShrinksOnceItsRequestsHaveEnded) {
  GpuFixture fixture(2);
  auto& db = fixture.join({.name = "db", .scale = {.max = 2, .target = 1, .retention = never}});
  auto& app = fixture.join({.name = "app", .needs = {"db"}});
  for (int request = 0; request < 4; ++request) {
    fixture.send(db, 6s);
    fixture.run(1s, 250ms);
  }
  fixture.send(app);
  fixture.run(1s, 250ms);
  EXPECT_EQ(db.platform.size(), 2);
  fixture.run(20s, 250ms);
  EXPECT_EQ(db.answered + app.answered, 5);
  EXPECT_EQ(db.platform.size(), 1);
}

TEST(Pool, AMemberThatHasStoppedAnsweringOrDoesNotExitStarvesNobody) {
  GpuFixture fixture(2);
  auto& stuck = fixture.join({.name = "stuck", .scale = {.retention = 0s}});
  auto& unready = fixture.join({.name = "unready"});
  auto& waiter = fixture.join({.name = "waiter"});
  stuck.platform.stop_time = 24h;
  fixture.send(stuck);
  fixture.send(unready);
  fixture.run(1s);
  unready.platform.pods.at(0).ready_at = end_of_time;
  unready.platform.publish();
  fixture.settle();
  fixture.send(unready);
  fixture.send(waiter);
  fixture.run(125s, 250ms);
  EXPECT_EQ(waiter.answered, 1);
}

TEST(Pool, AWakeThatIsCalledOffTakesItsEvictionAndItsPinWithIt) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  fixture.send(a, 1h);
  b.service->wake({}, 4h);
  fixture.run(31s);
  const TestJob& held = fixture.send(a, 1h);
  EXPECT_FALSE(held.request.port);
  EXPECT_EQ(fixture.refusal_to_sleep(b), "");
  EXPECT_TRUE(held.request.port);
  EXPECT_FALSE(fixture.status_of(*b.service).usage.pinned_until);
}

TEST(Pool, AWakeWhoseCallerHasLeftEvictsNobodyEvenThroughANeed) {
  for (const bool through_need : {false, true}) {
    GpuFixture fixture(1);
    auto& a = fixture.join({.name = "a"});
    auto& b = fixture.join({.name = "b"});
    auto& called = through_need ? fixture.add({.name = "app", .needs = {"b"}}) : b;
    fixture.send(a);
    fixture.run(1s);
    fixture.send(called);
    fixture.run(1s);
    called.jobs.clear();
    fixture.run(2min);
    EXPECT_TRUE(a.platform.runs(1));
    EXPECT_EQ(fixture.pool.eviction_attempts(), 0);
    EXPECT_EQ(fixture.status_of(*called.service).state, State::asleep);
  }
}

TEST(Pool, AClientThatGivesUpAndTriesAgainKeepsItsPlace) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  for (int second = 0; second < 45 && b.answered == 0; ++second) {
    fixture.send(a, 1500ms);
    if (second % 10 == 1) {
      fixture.send(b);
    } else if (second % 10 == 9) {
      b.jobs.clear();
    }
    fixture.run(1s);
  }
  EXPECT_EQ(b.answered, 1);
}

TEST(Pool, AnEvictionEndsWithItsOwnCallerWhoeverElseWaits) {
  GpuFixture fixture(2);
  auto& pinned = fixture.join({.name = "pinned"});
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  auto& huge = fixture.join({.name = "huge"}, 2);
  pinned.service->wake({}, 1h);
  fixture.send(a, 40s);
  fixture.send(b);
  fixture.send(huge);
  fixture.run(35s);
  b.jobs.clear();
  fixture.run(30s);
  EXPECT_TRUE(a.platform.runs(1));
}

TEST(Pool, AWakeThatCannotStartEvictsNobody) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  b.platform.defect = {.cause = "there is no such program"};
  fixture.send(a);
  fixture.run(10s);
  fixture.send(b);
  fixture.run(10s);
  EXPECT_EQ(b.refused, 1);
  EXPECT_THAT(fixture.why(b), HasSubstr("there is no such program"));
  EXPECT_TRUE(a.platform.runs(1));
}

TEST(Pool, RoomThatWasGrantedOnceDoesNotServeASecondStart) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  a.platform.start_time = 5s;
  a.platform.writable = false;
  fixture.send(a);
  a.platform.extra.resizing = true;
  a.platform.set_size(1);
  fixture.run(10ms);
  a.platform.extra.resizing = false;
  a.platform.writable = true;
  a.platform.set_size(0);
  fixture.run(10s);
  EXPECT_EQ(a.answered, 1);
}

TEST(Pool, AReplacementTakesNoRoomUntilItMayStart) {
  GpuFixture fixture(1);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  a.platform.stop_time = 0s;
  fixture.send(a);
  fixture.run(200ms);
  a.platform.extra = {.failure = Failure{.cause = "it crashed"}, .exits = 1};
  a.platform.set_size(0);
  fixture.run(100ms);
  fixture.send(b);
  fixture.run(200ms);
  EXPECT_EQ(b.answered, 1);
}

TEST(Pool, AReplicaThatIsAboutToStopCountsBesideItsSuccessor) {
  GpuFixture fixture(2);
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"});
  a.platform.lagging = true;
  a.platform.writable = false;
  a.platform.extra.replicas = {{.key = "doomed", .running = true}};
  a.platform.publish();
  fixture.send(a);
  fixture.send(b);
  EXPECT_EQ(b.platform.size(), 0);
}

TEST(PoolPlan, EvictsNoMoreThanItMustAndKeepsRoomOnlyForAWakeThatCanHaveIt) {
  const Instant now{24h};
  const auto idle = [now](double gpus, Duration since) {
    return Occupant{.held = {{"gpu", gpus}},
                    .staying = {{"gpu", gpus}},
                    .evictable = true,
                    .last_use = now - since,
                    .idle_enough_at = now};
  };
  const auto waiting = [now](double gpus, Duration since) {
    return Occupant{.waiting_since = now - since, .use = {{"gpu", gpus}}};
  };
  std::vector occupants{idle(1, 9min), idle(3, 1min), waiting(1, 1s), waiting(4, 2s)};
  const config::Pool pool{.capacity = {{"gpu", 5}}};
  PoolPlan plan = plan_pool(pool, occupants, now);
  EXPECT_THAT(plan.verdicts.at(0).victims, testing::ElementsAre(testing::FieldsAre(1, false)));
  EXPECT_EQ(plan.verdicts.at(1).granted.backends, 0);

  occupants[1].evictable = false;
  plan = plan_pool(pool, occupants, now);
  EXPECT_FALSE(plan.verdicts.at(0).feasible);
  EXPECT_EQ(plan.verdicts.at(1).granted.backends, 1);
}

TEST(Pool, UnderAnyLoadItsCapacityHoldsAndEveryRequestIsAnswered) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&random](unsigned limit) {
      return static_cast<unsigned>(random() % limit);
    };
    GpuFixture fixture(2 + below(2));
    std::vector<Fixture::Plot*> members;
    for (const char* name : {"a", "b", "c", "d"}) {
      members.push_back(&fixture.join(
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
      fixture.send(*members[below(1 + below(4))], below(20) == 0 ? 40s : below(8) * 250ms);
      fixture.run(below(8) * 250ms, 250ms);
    }
    fixture.run(8min, 500ms);
    for (const Fixture::Plot* member : members) {
      EXPECT_EQ(member->refused + member->jobs.size() + member->platform.alive(), 0);
    }
    EXPECT_FALSE(fixture.threads[0].has_timers());
  }
}

}  // namespace
}  // namespace rouse::activator
