#include "activator/workload/workload.h"

#include <gmock/gmock.h>

#include <list>
#include <random>

#include "activator/testing/farm.h"
#include "activator/testing/peers.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

using config::Signal;
using testing::HasSubstr;
using Kind = FakePlatform::Kind;

TEST(Workload, SettlesAsTheBurstTableSays) {
  struct Cell {
    Signal signal;
    Duration length;
    unsigned least;
    unsigned most;
  };
  for (const Cell& cell : {Cell{Signal::burst, 1s, 10, 10}, Cell{Signal::burst, 100ms, 1, 2},
                           Cell{Signal::peak, 1s, 10, 10}, Cell{Signal::peak, 100ms, 10, 10},
                           Cell{Signal::average, 1s, 1, 2}, Cell{Signal::average, 100ms, 1, 1}}) {
    SCOPED_TRACE(
        fmt::format("signal {}, {}", static_cast<int>(cell.signal), describe(cell.length)));
    Farm farm({.max = 50, .target = 1, .signal = cell.signal, .retention = 60s});
    farm.platform.start_time = 2s;
    for (int round = 0; round < 12; ++round) {
      farm.burst(10, cell.length);
      farm.run(3020ms);  // So the bursts fall on every part of a step.
      for (int second = 3; second < 30; ++second) {
        farm.run(1s, 500ms);
        ASSERT_TRUE(round < 6 ||
                    (farm.platform.size() >= cell.least && farm.platform.size() <= cell.most))
            << farm.platform.size() << " in round " << round;
      }
    }
  }
}

TEST(Workload, GrowsWithin200Milliseconds) {
  Farm farm({.max = 50, .target = 1});
  farm.send(20ms);
  farm.run(5060ms);
  farm.burst(30, 1min);
  farm.run(200ms);
  EXPECT_GT(farm.platform.size(), 1);
  farm.run(1s);
  EXPECT_EQ(farm.platform.size(), 30);
}

TEST(Workload, ASlowStartDoesNotTakeItsBacklogForDemand) {
  for (const auto limit : {std::optional(10U), std::optional<unsigned>()}) {
    Farm farm({.max = 200, .limit = limit, .target = 10});
    farm.platform.start_time = 60s;
    for (int request = 0; request < 20 * 200; ++request) {
      farm.send(1s);
      farm.run(50ms, 50ms);
    }
    EXPECT_LT(farm.platform.largest, 15);
    EXPECT_LE(farm.jobs.size(), 21);
  }
}

TEST(Workload, HeldRequestsOfAllWorkersAreServedInTheirOrderByBackendsThatComeLate) {
  Farm farm({.max = 2, .limit = 1, .target = 100});
  farm.platform.start_time = 1s;
  std::vector<const TestRequest*> requests;
  for (const size_t worker : {0U, 0U, 1U, 0U, 1U, 1U, 1U, 0U}) {
    farm.sent = worker;
    requests.push_back(&farm.send(1h).request);
    farm.run(20ms);
  }
  farm.run(4s);
  EXPECT_EQ(requests[1]->port, 2);
  for (size_t served = 2; served < requests.size(); ++served) {
    EXPECT_FALSE(requests[served]->port);
    farm.jobs.pop_front();
    farm.settle();
    EXPECT_TRUE(requests[served]->port);
  }
}

TEST(Workload, BackendsThatHeldRequestsWaitForOutliveARetentionShorterThanTheirStart) {
  Farm farm({.max = 3, .limit = 1, .target = 1, .retention = 1s});
  farm.send(1min);
  farm.platform.start_time = 10s;
  farm.burst(2, 1min);
  farm.run(12s);
  EXPECT_EQ(farm.status_of(farm.web()).usage.in_flight, 3);
  EXPECT_EQ(farm.platform.started, 3);
}

TEST(Workload, OfThreeBackendsTheTwoIdleOnesGo) {
  for (int long_one = 0; long_one < 3; ++long_one) {
    Farm farm({.max = 3, .limit = 1, .target = 1, .retention = 10s});
    farm.burst(3, 5s);
    farm.run(3s);
    TestJob& job = *std::next(farm.jobs.begin(), long_one);
    job.ends = farm.now() + 1min;
    farm.run(11s);
    EXPECT_EQ(farm.platform.size(), 3);
    farm.run(5s);
    EXPECT_EQ(farm.platform.size(), 1);
    EXPECT_TRUE(farm.platform.runs(*job.request.port));
  }
}

TEST(Workload, LoadThatReturnsCancelsADrain) {
  Farm farm({.max = 2, .wake_to = 2, .target = 2, .retention = 5s});
  farm.send(1h);
  farm.sent = 0;  // Each worker balances by itself.
  farm.send(1h);
  farm.run(8s);
  EXPECT_THAT(farm.why(), HasSubstr("1 of 2 backends draining"));
  farm.burst(9, 1h);
  farm.run(200ms);
  EXPECT_EQ(farm.status_of(farm.web()).ready, 2);
  EXPECT_EQ(farm.platform.started, 2);
}

TEST(Workload, InMidRolloutItShrinksOnlyToZero) {
  Farm farm({.max = 3, .wake_to = 3, .retention = 5s});
  farm.platform.extra.why_frozen = "it is in mid-rollout";
  farm.send(20s);
  farm.run(19s);
  EXPECT_THAT(farm.why(), HasSubstr("3 backends for now: it is in mid-rollout"));
  farm.run(8s);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, ABusyBackendStaysAndGoesOneRetentionAfterItStops) {
  Farm farm({.max = 3, .wake_to = 3, .retention = 10s}, cpu_check);
  farm.script.verdicts[3] = Reading::Verdict::busy;
  farm.send(20ms);
  farm.run(1min);
  ASSERT_EQ(farm.platform.size(), 1);
  EXPECT_EQ(farm.why(),
            "awake: backend 127.0.0.1:3 is busy (the script); sleeps 10 s after that ends");
  farm.script.verdicts.clear();
  farm.run(9900ms);
  EXPECT_EQ(farm.platform.size(), 1);
  farm.run(1200ms);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, AnUnreadableCheckKeepsItAndSaysSoOnce) {
  Farm farm({.retention = 1s}, cpu_check);
  farm.script.verdicts[1] = Reading::Verdict::failed;
  farm.send(20ms);
  farm.run(1min);
  EXPECT_THAT(farm.why(), HasSubstr("is busy (busy.cpu cannot be read: the script)"));
  EXPECT_EQ(farm.told("BusyCheckFailed"), 1);
}

TEST(Workload, AnIdleSampleFromBeforeTheLastRequestDoesNotCount) {
  Farm farm({.retention = 1s}, cpu_check);
  farm.script.lag = 20s;
  farm.send(5s);
  farm.run(24900ms);
  EXPECT_EQ(farm.platform.size(), 1);
  farm.run(2s);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, ChecksAreReadOnlyNearARemovalOrForAPerson) {
  Farm farm({.retention = 1h}, cpu_check);
  farm.send(20ms);
  farm.run(20ms);
  farm.run(58min, 1s);
  farm.why();
  EXPECT_EQ(farm.script.reads, 0);
  farm.web().inspect(Audience::person, [](const Status&) {});
  farm.settle();
  EXPECT_EQ(farm.script.reads, 1);
  farm.run(2min + 1s, 500ms);
  EXPECT_EQ(farm.platform.size(), 0);
  EXPECT_LE(farm.script.reads, 63);
}

TEST(Workload, AFoundSizeCountsAsWantedAndAFoundZeroClearsTheHistory) {
  Farm farm({.max = 5, .retention = 10s});
  farm.platform.set_size(4);
  farm.run(9s);
  EXPECT_EQ(farm.platform.size(), 4);
  farm.platform.set_size(0);
  farm.settle();
  farm.send(20ms);
  farm.run(500ms);
  EXPECT_EQ(farm.platform.size(), 1);
}

TEST(Workload, BesideAnotherAutoscalerItOnlyWakesAndSleeps) {
  Farm farm({.max = 5, .target = 1, .retention = 10s});
  farm.platform.extra.autoscaler = "HorizontalPodAutoscaler web";
  farm.platform.publish();
  farm.burst(4, 3s);
  farm.run(9s);
  EXPECT_EQ(farm.platform.size(), 1);
  farm.platform.set_size(2);
  EXPECT_THAT(farm.why(), HasSubstr("HorizontalPodAutoscaler web sizes it"));
  farm.run(4100ms);
  EXPECT_EQ(farm.platform.size(), 0);
  EXPECT_EQ(farm.told("OtherAutoscaler"), 1);
}

TEST(Workload, ItWakesToTheSizeThatItLastWorkedAt) {
  Farm farm({.max = 9, .wake_to = std::nullopt, .limit = 1, .target = 1, .retention = 10s});
  farm.burst(4, 3s);
  farm.run(20s);
  ASSERT_EQ(farm.platform.size(), 0);
  farm.send(20ms);
  EXPECT_EQ(farm.platform.size(), 4);
}

TEST(Workload, ServicesThatShareItAddUpTheirLoadAndTakeTheLongestRetention) {
  Farm farm({.max = 9, .target = 1, .retention = 5s});
  Service& other = farm.add({.name = "web2", .scale = {.retention = 20s}});
  farm.send(20ms);
  farm.run(2s);
  farm.burst(2, 3s);
  farm.send(10s, &other);
  farm.run(2s);
  EXPECT_EQ(farm.platform.size(), 3);
  farm.run(27900ms);
  EXPECT_EQ(farm.platform.size(), 1);
  farm.run(200ms);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, RequestsThatWaitForAnotherServicesWakeShareItsFailure) {
  Farm farm({});
  Service& other = farm.add({.name = "web2"});
  farm.platform.start_time = 1h;
  farm.platform.extra.may_be_sized_by_rouse = true;
  // NOLINTNEXTLINE(misc-const-correctness): its gate changes it.
  TestRequest first(farm.web().gate(0));
  farm.run(1s);
  // NOLINTNEXTLINE(misc-const-correctness): its gate changes it.
  TestRequest second(other.gate(0));
  farm.run(1s);
  farm.platform.extra.failure = {.cause = "it crashes"};
  farm.platform.publish();
  farm.run(1s);
  EXPECT_EQ(first.refusal, Refusal::wake_failed);
  EXPECT_EQ(second.refusal, Refusal::wake_failed);
  EXPECT_EQ(farm.told("WakeFailed"), 1);
  EXPECT_THAT(farm.status_of(other).wakes.results, testing::Each(0));
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, ABackendThatComesUpAfterItsWakeHasFailedIsSizedAsAnyOther) {
  Farm farm({.min = 1, .max = 5, .target = 1});
  farm.platform.start_time = 5s;
  farm.platform.extra.failure = {.cause = "its image cannot be pulled"};
  farm.run(5500ms);
  ASSERT_EQ(farm.status_of(farm.web()).ready, 1);
  farm.burst(3, 5s);
  farm.run(2s);
  EXPECT_EQ(farm.platform.size(), 3);
}

TEST(Workload, ASizeThatAFailedWakeAskedForInVainIsFoundLaterAllTheSame) {
  Farm farm({.retention = 10s});
  farm.platform.writable = false;
  farm.platform.start_time = 1h;
  farm.platform.extra.failure = {.cause = "a webhook refuses"};
  farm.platform.publish();
  // NOLINTNEXTLINE(misc-const-correctness): its gate changes it.
  TestRequest refused(farm.web().gate(0));
  farm.run(1s);
  ASSERT_EQ(refused.refusal, Refusal::wake_failed);
  farm.platform.writable = true;
  farm.platform.extra.failure.reset();
  farm.platform.set_size(1);
  farm.run(9s);
  EXPECT_EQ(farm.platform.size(), 1);
}

TEST(Workload, AReplicaThatHangsWhileStartingDoesNotStandInForOneThatHasDied) {
  Farm farm({.max = 2, .retention = 1h});
  farm.send(20ms);
  farm.run(1s);
  farm.platform.start_time = 24h;
  farm.platform.set_size(2);
  farm.run(1s);
  farm.platform.start_time = 1s;
  farm.platform.extra = {.exits = 1, .last_exit = Failure{.cause = "it crashed"}};
  farm.platform.set_size(1, {"1"});
  farm.run(3s);
  EXPECT_TRUE(farm.send(20ms).request.port);
}

TEST(Workload, ATenantThatOptsOutOrLeavesWhileAsleepIsWokenForGood) {
  for (const bool leaves : {false, true}) {
    Farm farm({});
    config::Service settings{
        .name = "web", .scale = {.retention = 1s}, .tenancy = {{.opted_in = true}}};
    farm.services.front().configure(Farm::on_kubernetes(settings));
    farm.run(5s);
    ASSERT_EQ(farm.platform.size(), 0);
    settings.tenancy->opted_in = false;
    if (leaves) {
      farm.services.front().retire([&farm] { farm.services.clear(); });
    } else {
      farm.services.front().configure(Farm::on_kubernetes(settings));
    }
    farm.run(1min);
    EXPECT_EQ(farm.platform.size(), 1);
    EXPECT_EQ(farm.services.empty(), leaves);
  }
}

TEST(Workload, ALimitCountsTheRequestsFromBeforeAChangeOfHowBackendsAreDialled) {
  Farm farm({.limit = 2});
  farm.burst(2, 1s);
  farm.services.front().configure(
      Farm::on_kubernetes({.name = "web", .scale = {.limit = 2}, .timeouts = {.connect = 9s}}));
  farm.burst(3, 1min);
  EXPECT_EQ(farm.load_on(1), 2);
  farm.run(2s);
  EXPECT_EQ(farm.load_on(1), 2);
  EXPECT_EQ(farm.jobs.size(), 3);
}

TEST(Workload, ARemovedServiceIsStillWokenForItsRequestsAndSoAreItsNeeds) {
  Farm farm({});
  FakePlatform db_platform(farm.threads[0]);
  db_platform.name = "db";
  Registration db(Farm::on_kubernetes({.name = "db"}), farm.on(db_platform));
  farm.web().set_needs({&db.service()});
  farm.settle();
  const TestRequest request(farm.web().gate(0));
  farm.services.front().retire([] {});
  db.retire([] {});
  farm.run(100ms);
  EXPECT_TRUE(request.in_flight());
  EXPECT_EQ(db_platform.size(), 1);
}

// Two workloads of one peer among several, in a pool that has room for one.
struct PeerWithPool : TestThreads {
  PeerWithPool() {
    workloads.peers = &peers;
    workloads.pools["one"] = std::make_shared<Pool>(
        threads[0], config::Pool{"one", {{"backends", 1}}}, workloads.pool_members);
    for (const std::string name : {"a", "b"}) {
      FakePlatform& platform = platforms.emplace_back(threads[0]);
      platform.name = name;
      services.emplace_back(Farm::on_kubernetes({.name = name, .pool = "one"}), on(platform));
    }
    settle();
  }

  ScriptedPeers peers;
  std::list<FakePlatform> platforms;
  std::list<Registration> services;
};

TEST(Workload, ARemovedServicesLastRequestStillCountsForRetention) {
  Farm farm({.retention = 1min});
  Service& other = farm.add({.name = "other", .scale = {.retention = 1min}});
  farm.send(100ms);
  farm.run(50s, 1s);
  farm.send(100ms, &other);
  farm.run(1s);
  farm.services.back().retire([] {});
  farm.run(30s, 500ms);
  EXPECT_EQ(farm.platform.size(), 1);
  farm.run(40s, 1s);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, ANamelessWakeIsNoConflictIfItMayBeAPeers) {
  Farm alone({});
  PeerWithPool peer;
  for (FakePlatform* platform : {&alone.platform, &peer.platforms.front()}) {
    platform->extra.conflicting_manager = "somebody";
    platform->extra.may_be_sized_by_rouse = true;
    platform->set_size(1);
  }
  EXPECT_THAT(alone.why(), HasSubstr("somebody keeps undoing"));
  EXPECT_THAT(explain(peer.status_of(peer.services.front().service())),
              testing::Not(HasSubstr("undoing")));
}

TEST(Workload, ARemovedMemberOfAPoolIsWokenForGoodEvenIfTheHolderNeverAnswers) {
  PeerWithPool peer;
  peer.services.front().retire([] {});
  peer.pass(1min, 1s);
  EXPECT_EQ(peer.platforms.front().size(), 0);
  peer.pass(2min, 1s);
  EXPECT_EQ(peer.platforms.front().size(), 1);
}

TEST(Workload, ARemovedMemberOfAPoolDoesNotWaitForAHolderThatHasForgottenIt) {
  PeerWithPool peer;
  const TestRequest request(peer.services.front().service().gate(0));
  peer.pass(1s);
  EXPECT_FALSE(request.in_flight());
  peer.services.front().retire([] {});
  peer.pass(1s);
  EXPECT_TRUE(request.in_flight());
}

TEST(Workload, AReplicaThatHasLostTheLeaseNoLongerLooksForRoomInAPool) {
  PeerWithPool peer;
  peer.peers.leads = true;
  const TestRequest running(peer.services.front().service().gate(0));
  peer.pass(1s);
  const TestRequest waiting(peer.services.back().service().gate(0));
  peer.pass(1s);
  EXPECT_GT(peer.peers.usage_polls, 0);
  peer.peers.leads = false;
  peer.pass(1s);
  peer.peers.usage_polls = 0;
  peer.pass(1s);
  EXPECT_EQ(peer.peers.usage_polls, 0);
}

TEST(Workload, ItStaysUpWhileAnotherReplicaHasABackendThatThisOneHasNotSeen) {
  PeerWithPool peer;
  peer.peers.leads = true;
  peer.peers.answer.backends["2"] = {};
  FakePlatform& platform = peer.platforms.front();
  platform.set_size(1);
  peer.pass(6min, 5s);
  EXPECT_THAT(explain(peer.status_of(peer.services.front().service())),
              HasSubstr("another replica has a backend that this one does not see"));

  platform.stop_time = 1h;
  platform.set_size(2);
  peer.settle();
  platform.set_size(1);
  peer.pass(6min, 5s);
  EXPECT_EQ(platform.size(), 0) << "one that is stopping is no stranger";
}

TEST(Workload, APodThatShowsOnlyAfterItsShrinkGetsNoRequest) {
  Farm farm({});
  farm.platform.lagging = true;
  farm.platform.set_size(1);
  farm.settle();
  farm.web().sleep(false, [](const auto&) {});
  farm.run(100ms);
  ASSERT_EQ(farm.platform.size(), 0);
  const TestJob& job = farm.send(1min);
  farm.platform.extra_endpoints = {{.id = "1", .addresses = {{Ip::loopback_v4(), 1}}}};
  farm.platform.publish();
  farm.run(1s);
  EXPECT_FALSE(job.request.port);

  farm.platform.extra_endpoints.clear();
  farm.platform.lagging = false;
  farm.platform.publish();
  farm.run(1s);
  EXPECT_EQ(job.request.port, 2);
}

TEST(Workload, OnlyTheReplicaThatHasWithdrawnABackendPutsItBack) {
  Farm farm({.min = 3, .max = 3});
  farm.run(1s);
  const auto tell = [&farm](const std::string& peer, const Cordon& cordon) {
    farm.workloads.find("fake")->answer_poll(peer, cordon, [](const Usage&) {});
    return farm.status_of(farm.web()).ready;
  };
  using Keys = std::set<std::string>;
  EXPECT_EQ(tell("holder", {.all_but = Keys{"1", "2"}}), 2);
  EXPECT_EQ(tell("former holder", {}), 2);
  EXPECT_EQ(tell("former holder", {.all_but = Keys{"2", "3"}}), 1);
  EXPECT_EQ(tell("holder", {}), 2);
  farm.run(Cordons::life + 1s, 1s);
  EXPECT_EQ(farm.status_of(farm.web()).ready, 3);
}

TEST(Workload, APinOutlastsRetentionAndAnOrderToSleepDropsItUnlessABackendIsBusy) {
  Farm farm({.retention = 1s}, cpu_check);
  EXPECT_FALSE(farm.web().wake({}, 1h));
  farm.run(10s);
  EXPECT_THAT(farm.why(), HasSubstr("pinned for 59 min 50 s"));

  std::vector<std::optional<OrderRefusal>> answers;
  const auto note = [&answers](const auto& refusal) { answers.push_back(refusal); };
  farm.script.verdicts[1] = Reading::Verdict::busy;
  farm.web().sleep(false, note);
  farm.run(2s);
  EXPECT_EQ(answers.at(0)->code, OrderRefusal::Code::needs_force);
  farm.send(3s);
  farm.web().sleep(true, note);
  farm.run(5s);
  EXPECT_EQ(farm.platform.size(), 0);
  EXPECT_FALSE(answers.at(1));

  farm.send(20ms);
  farm.run(4s);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Workload, ABackendThatTurnsReadyJustAfterAnOrderToSleepIsReadLikeAnyOther) {
  Farm farm({}, cpu_check);
  farm.platform.start_time = 1h;
  farm.script.verdicts[1] = Reading::Verdict::busy;
  farm.send(1s);
  std::optional<OrderRefusal> refusal;
  farm.web().sleep(false, [&refusal](const auto& answer) { refusal = answer; });
  farm.platform.pods.front().ready_at = {};
  farm.platform.publish();
  farm.run(5s);
  EXPECT_TRUE(farm.platform.runs(1));
  EXPECT_EQ(refusal.value_or(OrderRefusal()).code, OrderRefusal::Code::needs_force);
}

TEST(Workload, AnOrderToSleepCallsOffAWakeThatIsStuck) {
  Farm farm({});
  farm.platform.start_time = 1h;
  farm.web().wake({}, std::nullopt);
  farm.run(1s);
  farm.web().sleep(false, [](const auto& refusal) { EXPECT_FALSE(refusal); });
  farm.run(1s);
  EXPECT_EQ(farm.status_of(farm.web()).state, State::asleep);
}

// The threads run in any order, and mail waits for any time.
TEST(Workload, UnderAnyLoadNoWorkIsCutNoRequestStarvesAndAllEndsAtMin) {
  for (unsigned seed = 0; seed < 90; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&random](unsigned limit) {
      return static_cast<unsigned>(random() % limit);
    };
    const config::Scale scale{.min = below(2),
                              .max = 2 + below(5),
                              .limit = below(2) == 0 ? std::optional(1 + below(2)) : std::nullopt,
                              .target = 1,
                              .signal = static_cast<Signal>(below(3)),
                              .window = 2s,
                              .retention = below(3) * 500ms};
    Farm farm(scale, below(2) == 0 ? config::Busy{.cpu = 1, .interval = 100ms} : config::Busy{},
              static_cast<Kind>(seed % 3));
    farm.platform.start_time = below(3) * 200ms;
    for (int step = 0; step < 1500; ++step) {
      if (below(step % 500 < 150 ? 6 : 90) == 0) {
        farm.jobs.emplace_back(farm.web().gate(below(2)), never);
      } else if (below(10) == 0 && !farm.jobs.empty()) {
        farm.jobs.erase(
            std::next(farm.jobs.begin(), below(static_cast<unsigned>(farm.jobs.size()))));
      }
      // The clocks stay together, but each thread reads its mail when it likes.
      for (FakeClock& thread : farm.threads) {
        thread.skip(10ms);
      }
      farm.threads.at(below(3)).run_pending();
      ASSERT_LE(farm.platform.size(), scale.max);
      for (const TestJob& job : farm.jobs) {
        ASSERT_TRUE(!job.request.port || farm.platform.runs(*job.request.port));
        ASSERT_TRUE(!job.request.port ||
                    farm.load_on(*job.request.port) <= scale.limit.value_or(1000));
      }
    }
    for (TestJob& job : farm.jobs) {
      job.length = 50ms;
    }
    farm.run(10s, 50ms);
    EXPECT_THAT(farm.jobs, testing::IsEmpty());
    EXPECT_EQ(farm.platform.size(), scale.min);
    for (const FakeClock& thread : farm.threads) {
      EXPECT_FALSE(thread.has_timers());
    }
  }
}

}  // namespace
}  // namespace rouse::activator
