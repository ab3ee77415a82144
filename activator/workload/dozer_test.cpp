#include "activator/workload/dozer.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "activator/testing/fixture.h"
#include "activator/testing/peers.h"

namespace rouse::activator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each step takes a second, unless it is told otherwise. A request that has a paused backend fails
// the test.
struct DozeTest : testing::Test, Fixture {
  struct Script {
    Duration length = 1s;
    DozeSteps::Outcome outcome;
  };

  struct TimedSteps final : DozeSteps {
    TimedSteps(Clock& clock, Duration length, std::function<void()> on_end)
        : timer(clock, std::move(on_end)) {
      timer.start(length);
    }
    Timer timer;
  };

  DozeTest() {
    workloads.start_doze_steps = [this](const DozeSteps::Order& order, const auto& on_done) {
      const auto* post = std::get_if<config::Doze::Post>(&order.steps.front());
      const std::string name =
          post != nullptr ? post->target : std::get<std::string>(std::get<1>(order.steps.front()));
      const std::string backend = order.settings->name + order.replica.key;
      EXPECT_TRUE(order.address);
      calls.push_back(name);
      paused.insert(backend);
      return std::make_unique<TimedSteps>(
          threads[0], scripts[name].length, [this, name, backend, on_done] {
            const DozeSteps::Outcome& outcome = scripts[name].outcome;
            if (name.starts_with("resume") && (!outcome.failure || outcome.untouched)) {
              paused.erase(backend);
            }
            on_done(outcome);
          });
    };
    on_step = [this] { check_requests(); };
  }
  ~DozeTest() override { plots.clear(); }

  void check_requests() {
    for (const auto& [name, plot] : plots) {
      for (const TestJob& job : plot.jobs) {
        const std::string key = job.request.port ? std::to_string(*job.request.port) : "";
        EXPECT_FALSE(plot.platform.frozen.contains(key) || paused.contains(name + key));
      }
    }
  }

  static config::Service freezing(std::string name = "web") {
    return {.name = std::move(name), .scale = {.retention = 1min}, .doze = {{.after = 10s}}};
  }
  static config::Service posting() {
    config::Service settings = freezing();
    settings.doze->pause = {config::Doze::Post{"pause"}};
    settings.doze->resume = {config::Doze::Post{"resume"}};
    return settings;
  }
  static config::Service commanding() {
    config::Service settings = freezing();
    settings.doze->pause = {config::Command(std::string("pause"))};
    settings.doze->resume = {config::Command(std::string("resume"))};
    return settings;
  }

  Plot& add_dozing(const config::Service& settings) { return let_doze(add(settings)); }
  Plot& let_doze(Plot& plot) {
    send(plot);
    run(12s);
    EXPECT_EQ(state_of(plot), State::dozing) << why(plot);
    return plot;
  }
  // On a platform that peers share.
  Plot& add_shared(const config::Service& settings) {
    workloads.peers = &peers;
    Plot& plot = plots.try_emplace(settings.name, threads[0]).first->second;
    plot.platform.set_size(1);
    plot.service = &plot.entry.emplace(as_process(settings), context).service();
    return plot;
  }
  State state_of(Plot& plot) { return status_of(*plot.service).state; }

  ScriptedPeers peers;
  std::map<std::string, Script> scripts;
  std::vector<std::string> calls;
  std::set<std::string> paused;
};

TEST_F(DozeTest, AFrozenBackendAnswersWithNoTimePassing) {
  Plot& web = add(freezing());
  web.platform.paged_out = {.bytes = 3 << 20};
  send(web);
  run(9s);
  EXPECT_THAT(why(web), HasSubstr("; dozes in 1"));
  run(2s);
  web.platform.publish();
  settle();
  EXPECT_THAT(web.platform.frozen, ElementsAre("1"));
  EXPECT_THAT(why(web), HasSubstr("it is frozen, and 3.0 MiB of its memory is paged out; the next "
                                  "request resumes it; sleeps in 49"));
  EXPECT_EQ(TestRequest(web.service->gate(0), Ticket::Kind::quiet).refusal, Refusal::asleep);

  EXPECT_EQ(send(web).request.port, 1);
  EXPECT_THAT(web.platform.frozen, IsEmpty());
  const Status status = status_of(*web.service);
  EXPECT_EQ(status.state, State::awake);
  EXPECT_EQ(status.doze.tally.dozes, 1);
  EXPECT_EQ(status.doze.tally.resumes, 1);
}

TEST_F(DozeTest, NothingRunsOnATimerWhileItDozes) {
  config::Service settings = freezing();
  settings.scale.retention = never;
  settings.busy = {.cpu = 1, .interval = 1s};
  Plot& web = add_dozing(settings);
  const size_t reads = web.script.reads;
  web.service->inspect(Audience::person, [](const Status&) {});
  run(1s);
  for (const FakeClock& thread : threads) {
    EXPECT_FALSE(thread.has_timers());
  }
  EXPECT_EQ(web.script.reads, reads);
}

TEST_F(DozeTest, WaitsForRequestsAndWorkButNotForARetention) {
  config::Service settings = freezing();
  settings.busy = {.cpu = 1, .interval = 1s};
  Plot& web = add(settings);
  send(web, 20s);
  web.script.verdicts[1] = Reading::Verdict::busy;
  run(40s);
  web.script.verdicts.clear();
  run(9s);
  EXPECT_EQ(state_of(web), State::awake);
  run(3s);
  EXPECT_EQ(state_of(web), State::dozing);
}

TEST_F(DozeTest, ARequestAtAnyMomentIsHeldAndThenServed) {
  Plot& web = add(posting());
  for (Duration gap = 9800ms; gap < 11500ms; gap += 50ms) {
    send(web, 0s);
    run(gap);
    send(web, 0s);
    run(2200ms);
  }
  EXPECT_EQ(web.answered, sent);
  EXPECT_EQ(web.platform.started, 1);
  EXPECT_GT(calls.size(), 40);
}

TEST_F(DozeTest, AResumeThatFailsOrHangsFallsBackToAFreshStart) {
  config::Service settings = posting();
  settings.hold.timeout = 9s;
  Plot& web = add_dozing(settings);
  scripts["resume"].outcome = {.failure = {{.cause = "it answered 500"}}};
  send(web);
  run(2s);
  EXPECT_THAT(why(web), HasSubstr("its last resume failed: it answered 500"));
  EXPECT_TRUE(web.platform.runs(2));

  let_doze(web);
  scripts["resume"].length = never;
  web.service->wake({}, std::nullopt);
  send(web);
  run(4s);
  EXPECT_TRUE(web.platform.runs(3));
  EXPECT_EQ(web.answered, sent);
}

TEST_F(DozeTest, NoRequestFollowsAPauseThatMayYetTakeEffect) {
  Plot& web = add(posting());
  const Script cut{.outcome = {.failure = {{.cause = "it hung up"}}, .open_ended = true}};
  for (config::Service settings : {posting(), commanding()}) {
    settings.hold.timeout = 9s;
    web.entry->configure(as_process(settings));
    for (const Script& pause : {Script{.length = never}, cut}) {
      scripts["pause"] = pause;
      const size_t pauses = calls.size();
      send(web, 0s);
      while (calls.size() == pauses) {
        run(100ms);
      }
      const auto started = web.platform.started;
      send(web);
      run(5s);
      EXPECT_EQ(web.platform.started, started + 1);
    }
  }
  EXPECT_THAT(calls, ElementsAre("pause", "pause", "pause", "resume", "pause", "resume"));
  EXPECT_EQ(web.answered, sent);
}

TEST_F(DozeTest, WhatMustNotBeStoppedStaysSealedUntilAResumeWorks) {
  Plot& web = add_dozing(posting());
  web.platform.extra.shrink_ban.emplace();
  web.platform.publish();
  scripts["resume"].outcome = {.failure = {{.cause = "it answered 500"}}};
  send(web);
  run(5s);
  EXPECT_THAT(why(web), HasSubstr("keeps trying to resume"));
  scripts.clear();
  run(8s);
  EXPECT_EQ(web.answered, sent);
  EXPECT_EQ(web.platform.started, 1);
}

TEST_F(DozeTest, APauseThatIsRefusedLeavesItServingAndBacksOff) {
  scripts["pause"].outcome = {.failure = {{.cause = "it answered 404"}}, .untouched = true};
  scripts["resume"] = scripts["pause"];
  Plot& web = add(posting());
  send(web);
  run(20s);
  EXPECT_THAT(calls, ElementsAre("pause", "resume"));
  EXPECT_THAT(why(web), HasSubstr("its last pause failed: it answered 404; dozes in"));
  EXPECT_EQ(send(web).request.port, 1);
  scripts.clear();
  run(12s);
  EXPECT_EQ(state_of(web), State::dozing);
}

TEST_F(DozeTest, AFreezeThatFailsIsUndone) {
  Plot& web = add(freezing());
  web.platform.freeze_failure = {.cause = "a process does not stop"};
  send(web);
  run(12s);
  EXPECT_THAT(web.platform.frozen, IsEmpty());
  EXPECT_EQ(status_of(*web.service).doze.tally.failed_dozes, 1);
}

TEST_F(DozeTest, RetentionStopsItAndResumesOnlyWhatACommandHasPaused) {
  Plot& web = add_dozing(posting());
  run(50s);
  EXPECT_EQ(state_of(web), State::asleep);
  EXPECT_THAT(calls, ElementsAre("pause"));

  web.entry->configure(as_process(commanding()));
  let_doze(web);
  web.platform.on_stop = [this](uint16_t) { EXPECT_FALSE(paused.contains("web2")); };
  run(51s);
  EXPECT_EQ(state_of(web), State::asleep);
  EXPECT_THAT(calls, ElementsAre("pause", "pause", "resume"));
}

TEST_F(DozeTest, OrdersWorkAtEveryStage) {
  Plot& web = add(posting());
  for (const Duration idle : {10500ms, 12000ms}) {
    for (const bool resuming : {false, true}) {
      send(web);
      run(idle);
      if (resuming) {
        web.service->wake({}, std::nullopt);
        run(600ms);
      }
      std::optional<bool> refused;
      web.service->sleep(false, [&refused](const auto& why) { refused = why.has_value(); });
      run(3s);
      EXPECT_EQ(refused, false);
      EXPECT_EQ(state_of(web), State::asleep);
    }
  }
  let_doze(web).service->restart(false, [](const auto& why) { EXPECT_FALSE(why); });
  run(1s);
  EXPECT_TRUE(web.platform.runs(6));
}

TEST_F(DozeTest, AReadingFromBeforeThePauseClearsNothingAfterIt) {
  config::Service settings = freezing();
  settings.doze->after = 1s;
  settings.busy = {.cpu = 1, .interval = 1min};
  Plot& web = add_dozing(settings);
  web.script.verdicts[1] = Reading::Verdict::busy;
  web.service->wake({}, std::nullopt);
  run(5s);
  EXPECT_EQ(state_of(web), State::awake);
}

TEST_F(DozeTest, APinResumesItAndKeepsItAwake) {
  Plot& web = add_dozing(freezing());
  web.service->wake({}, 30s);
  run(29s);
  EXPECT_EQ(state_of(web), State::awake);
  run(2s);
  EXPECT_EQ(state_of(web), State::dozing);
}

TEST_F(DozeTest, AReloadResumesItByTheStepsThatGoWithItsPause) {
  Plot& web = add_dozing(posting());
  config::Service mended = posting();
  mended.doze->resume = {config::Doze::Post{"resume properly"}};
  web.entry->configure(as_process(mended));
  run(2s);
  EXPECT_EQ(state_of(web), State::dozing);
  web.entry->configure(as_process({.name = "web"}));
  run(2s);
  EXPECT_THAT(calls, ElementsAre("pause", "resume properly"));
  EXPECT_EQ(state_of(web), State::awake);
}

TEST_F(DozeTest, ItFollowsBackendsThatGoAndCome) {
  Plot& web = add_dozing(posting());
  web.platform.set_size(0);
  run(1s);
  EXPECT_EQ(state_of(web), State::asleep);
  let_doze(web).platform.set_size(2);
  run(3s);
  EXPECT_THAT(calls, ElementsAre("pause", "pause", "resume", "pause", "pause"));
}

TEST_F(DozeTest, ADependantDozesFirstResumesLastAndKeepsItsNeedFromStopping) {
  config::Service need = posting();
  need.name = "db";
  need.scale.retention = 15s;
  Plot& db = add(need);
  config::Service dependant = freezing();
  dependant.needs = {"db"};
  Plot& web = add_dozing(dependant);
  EXPECT_EQ(state_of(db), State::awake);
  run(30s);
  EXPECT_THAT(why(db), HasSubstr("it is paused; the next request resumes it; it is kept up by web, "
                                 "which dozes and needs it"));
  send(web);
  run(900ms);
  EXPECT_THAT(why(web), HasSubstr("it needs db, which is not ready: it is being resumed"));
  EXPECT_THAT(web.platform.frozen, ElementsAre("1"));
  run(300ms);
  EXPECT_EQ(web.answered, 2);
  run(80s);
  EXPECT_EQ(state_of(db), State::asleep);
  EXPECT_EQ(db.platform.started, 1);
}

TEST_F(DozeTest, ANeedThatCannotWakeRefusesTheRequestsAndLeavesItDozing) {
  Plot& db = add({.name = "db", .ready = {.timeout = 2s}});
  config::Service dependant = freezing();
  dependant.needs = {"db"};
  Plot& web = add_dozing(dependant);
  db.platform.start_time = 1h;
  db.platform.set_size(0);
  send(web);
  run(3s);
  EXPECT_EQ(web.refused, 1);
  EXPECT_THAT(why(web), HasSubstr("it is frozen; it needs db, whose wake failed"));
}

TEST_F(DozeTest, AtAnExitANeedIsThawedForItsDependantsStop) {
  Plot& db = add(freezing("db"));
  config::Service dependant = freezing();
  dependant.needs = {"db"};
  Plot& web = add_dozing(dependant);
  web.platform.stop_time = 1s;
  run(10s);
  EXPECT_EQ(state_of(db), State::dozing);
  db.entry->shut_down(false);
  web.entry->shut_down(false);
  run(500ms);
  EXPECT_TRUE(db.platform.runs(1));
  EXPECT_THAT(db.platform.frozen, IsEmpty());
  run(1s);
  EXPECT_EQ(db.platform.alive() + web.platform.alive(), 0);
}

TEST_F(DozeTest, WhatOutlivesRouseIsResumedBeforeTheExit) {
  Plot& web = add(commanding());
  web.platform.outlives_rouse = true;
  let_doze(web).entry->shut_down(false);
  EXPECT_TRUE(web.service->workload().delays_exit());
  run(1100ms);
  EXPECT_FALSE(web.service->workload().delays_exit());
  EXPECT_THAT(paused, IsEmpty());
}

TEST_F(DozeTest, TheLeaderPausesOnlyOnceEveryPeerKnowsOfTheRecord) {
  peers.leads = true;
  peers.answer.dozes = {""};
  Plot& web = add_shared(posting());
  run(15s);
  ASSERT_TRUE(web.platform.extra.doze);
  EXPECT_THAT(calls, IsEmpty());
  peers.answer.dozes = {web.platform.extra.doze->id};
  run(2s);
  EXPECT_TRUE(web.platform.extra.doze->complete);
  const unsigned polls = peers.usage_polls;
  run(20s);
  EXPECT_EQ(peers.usage_polls, polls);

  workloads.find("fake")->take_share("other", {.waits = true});
  run(1100ms);
  EXPECT_THAT(calls, ElementsAre("pause", "resume"));
  EXPECT_FALSE(web.platform.extra.doze);
}

TEST_F(DozeTest, AResumeWaitsASecondForTheStoreToHearOfIt) {
  peers.leads = true;
  Plot& web = let_doze(add_shared(posting()));
  web.platform.extra.storing_doze = true;
  send(web);
  run(900ms);
  EXPECT_FALSE(web.platform.extra.doze->complete);
  EXPECT_THAT(calls, ElementsAre("pause"));
  run(1300ms);
  EXPECT_EQ(web.answered, sent);
}

TEST_F(DozeTest, AResumeThatLosesItsRoomMeanwhileWaitsForThePoolAgain) {
  peers.leads = true;
  add_pool({{"memory", 1}});
  const auto pooled = [](config::Service settings) {
    settings.pool = "gpus";
    settings.resources = {{"memory", 1}};
    return settings;
  };
  config::Service settings = posting();
  settings.doze->resources = Resources{};
  Plot& db = add(pooled({.name = "db", .scale = {.preempt_after = never}}));
  Plot& web = let_doze(add_shared(pooled(settings)));
  web.platform.extra.storing_doze = true;
  send(web);
  run(200ms);
  ASSERT_FALSE(web.platform.extra.doze->complete);

  db.platform.set_size(1);  // As by a former leader's write that was in doubt.
  run(3s);
  EXPECT_THAT(calls, ElementsAre("pause"));
  web.platform.extra.storing_doze = false;
  web.platform.publish();
  run(1s);
  EXPECT_THAT(why(web), HasSubstr("it waits for room in the pool gpus"));
  db.platform.set_size(0);
  run(2s);
  EXPECT_EQ(web.answered, sent);
  EXPECT_EQ(web.platform.started, 1);
}

TEST_F(DozeTest, WhatItKeepsIsGivenToNobodyElseInAPoolThatIsOverfull) {
  add_pool({{"memory", 3}});
  const auto pooled = [](config::Service settings, double memory) {
    settings.pool = "gpus";
    settings.resources = {{"memory", memory}};
    settings.scale.preempt_after = never;
    return settings;
  };
  Plot& web = add_dozing(pooled(posting(), 2));
  Plot& db = add(pooled({.name = "db"}, 2));
  Plot& cache = add(pooled({.name = "cache"}, 1));
  db.platform.set_size(1);
  run(1s);
  send(web);
  send(cache);
  run(3s);
  EXPECT_EQ(cache.platform.size(), 0);
  EXPECT_EQ(web.answered, 2);
}

TEST_F(DozeTest, APeerResumesARemovedServiceThatTheLeaderLeavesPaused) {
  Plot& web = add_shared(posting());
  web.platform.extra.doze = {.id = "a", .complete = true, .replicas = {{"1", ""}}};
  web.platform.publish();
  paused.insert("web1");
  send(web);
  bool gone = false;
  web.entry->retire([&gone] { gone = true; });
  run(110s, 1s);
  EXPECT_THAT(calls, IsEmpty());
  run(20s, 1s);
  EXPECT_THAT(calls, ElementsAre("resume"));
  EXPECT_EQ(web.answered, 1);
  EXPECT_FALSE(web.platform.extra.doze);
  EXPECT_TRUE(gone);
}

TEST_F(DozeTest, APeerHoldsRequestsWhileThereIsARecordAndEndsACutPauseOnceItLeads) {
  Plot& web = add_shared(posting());
  web.platform.extra.doze = {.id = "a", .replicas = {{"1", ""}}};
  web.platform.publish();
  paused.insert("web1");
  settle();
  send(web);
  run(20s);
  EXPECT_THAT(calls, IsEmpty());
  peers.leads = true;
  peers.answer.waking = true;
  workloads.start_afresh();
  run(2s);
  EXPECT_THAT(calls, IsEmpty());
  peers.answer.waking = false;
  run(1200ms);
  EXPECT_EQ(web.answered, 1);
}

}  // namespace
}  // namespace rouse::activator
