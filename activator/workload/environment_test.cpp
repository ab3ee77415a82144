#include "activator/workload/environment.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/service/registry.h"
#include "activator/testing/check.h"
#include "activator/testing/peers.h"
#include "activator/testing/rig.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// One CronJob, which follows every wish at once.
struct ScriptedJobs final : JobControl {
  explicit ScriptedJobs(ObservedJobs& truth) : state(truth) { publish(state); }

  void wish(Wish wanted) override {
    if (wanted != Wish::none) {
      state.suspended.assign(wanted == Wish::suspended ? 1 : 0, "report");
    }
    publish(state);
  }

  ObservedJobs& state;
};

// An api, a db, a web and a worker that sleep after 10 s. All are up at first.
struct Shop : TestThreads {
  explicit Shop(PeerGroup* peers = nullptr) {
    workloads.peers = peers;
    context.open_source = [this](const config::Service& service) {
      return platforms.at(service.name).source();
    };
    workloads.open_jobs = [this](const std::string&) {
      return std::make_unique<ScriptedJobs>(jobs);
    };
    workloads.make_checks = [this](const config::Service& service, config::Protocol) {
      std::vector<std::unique_ptr<Check>> checks;
      if (service.name == "db") {
        checks.push_back(std::make_unique<ScriptedCheck>(threads[0], db_check));
      }
      return checks;
    };
    for (const auto& [name, size] :
         {std::pair("api", 2U), {"db", 1U}, {"web", 1U}, {"worker", 3U}}) {
      FakePlatform& platform = platforms.try_emplace(name, threads[0]).first->second;
      platform.name = name;
      platform.set_size(size);
      platform.start_time = 1s;
      platform.stop_time = 1s;
      settings[name] = {.name = name,
                        .driver = config::Kubernetes{},
                        .scale = {.wake_to = std::nullopt, .retention = 10s},
                        .tenancy = config::Tenancy{.opted_in = true,
                                                   .routed = platform.name != "db",
                                                   .environment = "shop",
                                                   .awaited = platform.name != "worker"}};
    }
    settings["db"].busy = {.cpu = 1, .interval = 1s};
    configure();
  }

  void configure() {
    std::vector<std::shared_ptr<const config::Service>> all;
    all.reserve(settings.size());
    for (const auto& [name, service] : settings) {
      all.push_back(std::make_shared<const config::Service>(service));
    }
    registry->configure(all);
    settle();
  }
  void restart() {
    registry.emplace(context);
    settle();
    configure();
  }
  void fall_asleep() {
    pass(15s, 250ms);
    ASSERT_THAT(sizes(), testing::Each(0));
  }
  void set_running(std::vector<std::string> names) {
    jobs.running = std::move(names);
    whole().schedule();
    settle();
  }

  TestRequest& send(const std::string& name, Ticket::Kind kind = Ticket::Kind::ordinary) {
    TestRequest& request = requests.emplace_back(registry->find(name)->gate(0), kind);
    settle();
    return request;
  }
  TestRequest& call(const std::string& name) { return send(name, Ticket::Kind::member); }

  [[nodiscard]] std::vector<unsigned> sizes() const {
    std::vector<unsigned> all;
    all.reserve(platforms.size());
    for (const auto& [name, platform] : platforms) {
      all.push_back(platform.size());
    }
    return all;
  }
  Environment& whole() { return *workloads.find_environment("shop"); }
  std::string why() {
    std::string text;
    whole().inspect(Audience::machine, [&text](const Status& status) { text = explain(status); });
    settle();
    return text;
  }
  std::string why(const std::string& name) { return explain(status_of(*registry->find(name))); }
  // "pending" until it is answered.
  const std::string& order_sleep(bool force) {
    answer = "pending";
    whole().sleep(force, [this](const auto& refusal) { answer = refusal ? refusal->message : ""; });
    pass(3s);
    return answer;
  }

  ObservedJobs jobs{.synced = true};
  CheckScript db_check;
  std::map<std::string, FakePlatform> platforms;
  std::map<std::string, config::Service> settings;
  std::string answer;
  std::optional<Registry> registry{std::in_place, context};
  std::list<TestRequest> requests;
};

TEST(Environment, SleepsAsAWholeAndOneRequestBringsAllBackAtTheirSizes) {
  Shop shop;
  shop.pass(8s);
  shop.send("api").ticket.reset();
  shop.pass(9s);
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
  shop.fall_asleep();
  EXPECT_EQ(shop.why(), "asleep: the next request wakes all of it; CronJob report is suspended");
  EXPECT_FALSE(shop.threads[0].has_timers());
  EXPECT_EQ(shop.call("api").refusal, Refusal::asleep);

  shop.restart();
  shop.platforms.at("db").start_time = 3s;
  shop.platforms.at("worker").start_time = 1min;
  const TestRequest& page = shop.send("web");
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
  const TestRequest& at_start_up = shop.call("api");
  shop.pass(4200ms);
  EXPECT_TRUE(at_start_up.in_flight());
  EXPECT_FALSE(page.in_flight()) << "the nodes may not have routed db's Service yet";
  EXPECT_THAT(shop.why("web"),
              HasSubstr("its environment shop is waking for 4.2 s: it waits for db"));
  EXPECT_THAT(shop.why("db"), testing::ContainsRegex("^awake: .* waits for db .it is ready, but"));
  EXPECT_THAT(shop.jobs.suspended, ElementsAre("report"));
  shop.pass(100ms);
  EXPECT_TRUE(page.in_flight());
  EXPECT_TRUE(shop.jobs.suspended.empty());
  EXPECT_THAT(shop.why("db"), HasSubstr("its environment shop is awake: web has a request"));
}

TEST(Environment, StopsWorkersFirstAndKeepsTheOrderOfNeeds) {
  Shop shop;
  shop.settings["api"].needs = {"db"};
  shop.configure();
  shop.platforms.at("api").on_stop = [&shop](uint16_t) {
    EXPECT_EQ(shop.platforms.at("worker").alive(), 0);
  };
  shop.platforms.at("db").on_stop = [&shop](uint16_t) {
    EXPECT_EQ(shop.platforms.at("api").alive(), 0);
  };
  shop.fall_asleep();
  const TestRequest& page = shop.send("web");
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
  shop.pass(3250ms);
  EXPECT_TRUE(page.in_flight());
}

TEST(Environment, ARequestWaitsForNoRouteToItsOwnServiceOrToAnInterceptedOne) {
  for (const char* slowest : {"web", "db"}) {
    Shop shop;
    shop.settings["db"].tenancy->interception = config::Tenancy::Interception::intercepted;
    shop.configure();
    shop.fall_asleep();
    shop.platforms.at(slowest).start_time = 3s;
    const TestRequest& page = shop.send("web");
    shop.pass(3s);
    EXPECT_TRUE(page.in_flight()) << slowest;
  }
}

TEST(Environment, AMemberThatFailsOrHangsDelaysTheOthersOnlyOnce) {
  for (const bool hangs : {false, true}) {
    Shop shop;
    shop.fall_asleep();
    FakePlatform& db = shop.platforms.at("db");
    db.start_time = 24h;
    TestRequest& page = shop.send("web");
    if (!hangs) {
      db.extra.failure = Failure{.cause = "it crashes"};
      db.publish();
    }
    shop.pass(hangs ? config::Hold().timeout / 2 : 3s, 1s);
    EXPECT_TRUE(page.in_flight());
    EXPECT_THAT(shop.why(), HasSubstr("requests no longer wait for db"));
    EXPECT_EQ(db.size(), 1) << "it may yet come up";
    page.ticket.reset();
    EXPECT_TRUE(shop.send("api").in_flight());
    shop.requests.clear();
    shop.pass(config::Ready().timeout + 1min, 2s);
    EXPECT_THAT(shop.sizes(), testing::Each(0));
  }
}

TEST(Environment, PoolsAndPollsKeepNothingAwakeButACallInProgressIsAwaited) {
  Shop shop;
  shop.settings["api"].scale.max = 2;
  shop.configure();
  TestRequest& pool = shop.call("db");
  TestRequest& long_call = shop.call("api");
  for (int second = 0; second < 30; ++second) {
    shop.call("web").ticket.reset();
    shop.pass(1s, 250ms);
  }
  EXPECT_EQ(shop.platforms.at("worker").size(), 3);
  EXPECT_THAT(shop.why(), HasSubstr("api: a call to it is in progress"));
  long_call.ticket.reset();
  shop.pass(5s);
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 0, 0));
  pool.ticket.reset();
  shop.fall_asleep();
}

TEST(Environment, ACallThatNeverEndsIsCutInTheEnd) {
  Shop shop;
  shop.call("api");
  shop.pass(10s + 2 * shop.workloads.drain_timeout, 1s);
  EXPECT_EQ(shop.platforms.at("api").size(), 2);
  shop.fall_asleep();
}

TEST(Environment, AJobARolloutOrABusyMemberKeepsTheWholeAwake) {
  Shop shop;
  const auto stays_for = [&shop](const std::string& cause) {
    shop.pass(30s, 500ms);
    EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
    EXPECT_THAT(shop.why("web"), HasSubstr(cause));
  };
  shop.call("db");
  shop.db_check.verdicts[1] = Reading::Verdict::busy;
  stays_for("db is busy");
  shop.requests.clear();
  shop.db_check.verdicts[1] = Reading::Verdict::idle;
  FakePlatform& api = shop.platforms.at("api");
  api.extra.rolling_out = true;
  api.publish();
  stays_for("api is kept up by a start or rollout");
  api.extra.rolling_out = false;
  api.publish();
  shop.set_running({"report-1"});
  stays_for("Job report-1 is running");
  shop.set_running({});
  shop.pass(4s);
  EXPECT_THAT(shop.sizes(), testing::Each(0)) << "no retention follows a Job";
  shop.set_running({"migration"});
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
}

TEST(Environment, ARequestAtAnyMomentOfItsSleepFindsItWhole) {
  for (Duration gap = 9900ms; gap < 13s; gap += 300ms) {
    Shop shop;
    shop.pass(gap, 100ms);
    const TestRequest& page = shop.send("web");
    shop.pass(4s, 100ms);
    EXPECT_TRUE(page.in_flight()) << describe(gap);
    EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
    EXPECT_TRUE(shop.jobs.suspended.empty());
  }
}

TEST(Environment, WhatItsOwnerHasScaledToZeroStaysThere) {
  Shop shop;
  shop.platforms.at("api").set_size(0);
  EXPECT_TRUE(shop.send("web").in_flight());
  shop.requests.clear();
  shop.fall_asleep();
  shop.restart();
  EXPECT_FALSE(shop.whole().wake({}, std::nullopt));
  shop.pass(2s);
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
  EXPECT_TRUE(shop.status_of(*shop.registry->find("api")).parked);

  shop.fall_asleep();
  shop.settings.clear();
  shop.configure();
  shop.pass(5s);
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3)) << "the annotation has gone";
  EXPECT_TRUE(shop.jobs.suspended.empty());
}

TEST(Environment, AParkedMemberThatStartsHoldsUpNoOther) {
  Shop shop;
  FakePlatform& api = shop.platforms.at("api");
  api.set_size(0);
  shop.settle();
  api.extra.resizing = true;
  api.publish();
  shop.settle();
  EXPECT_TRUE(shop.send("web").in_flight());
}

TEST(Environment, AFollowerLeavesAMemberAtZeroWhileTheLeaderParksIt) {
  ScriptedPeers peers;
  Shop shop(&peers);
  shop.settings["db"].scale.min = 1;
  shop.configure();
  shop.platforms.at("api").set_size(0);
  shop.settle();
  EXPECT_TRUE(shop.send("web").in_flight());
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
}

TEST(Environment, AFollowerHoldsRequestsFromOutsideWhileTheLeaderHasItClosed) {
  ScriptedPeers peers;
  Shop shop(&peers);
  shop.whole().answer_poll("leader", true, [](const Usage&) {});
  shop.settle();
  const TestRequest& page = shop.send("web");
  EXPECT_FALSE(page.in_flight());
  EXPECT_TRUE(shop.call("api").in_flight());
  shop.whole().answer_poll("leader", false, [](const Usage&) {});
  shop.settle();
  EXPECT_TRUE(page.in_flight());
}

TEST(Environment, AMemberThatIsDeployedFirstAndAtZeroStaysThere) {
  Shop shop;
  const auto all = std::exchange(shop.settings, {});
  shop.restart();
  shop.platforms.at("api").set_size(0);
  shop.settings["api"] = all.at("api");
  shop.configure();
  shop.settings = all;
  shop.configure();
  shop.pass(2s);
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
}

TEST(Environment, AParkedMemberThatIsObservedLastStaysAtZero) {
  Shop shop;
  FakePlatform& api = shop.platforms.at("api");
  api.set_size(0);
  shop.settle();
  api.synced = false;
  shop.restart();
  api.synced = true;
  api.publish();
  shop.pass(2s);
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
}

TEST(Environment, StoredSizesThatAreSeenLateWakeThoseThatSleptAndNoOther) {
  for (const bool asked_first : {false, true}) {
    Shop shop;
    shop.platforms.at("api").set_size(0);
    shop.fall_asleep();
    std::map<std::string, ObservedScale> truth;
    for (auto& [name, platform] : shop.platforms) {
      truth[name] = std::exchange(platform.extra, {.stale = asked_first});
    }
    shop.restart();
    if (asked_first) {
      shop.send("web");
    }
    for (auto& [name, platform] : shop.platforms) {
      platform.extra = truth.at(name);
      platform.publish();
      shop.settle();
    }
    shop.send("web");
    EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3)) << asked_first;
  }
}

TEST(Environment, AWakeStartsAllIfAllAreParked) {
  Shop shop;
  for (auto& [name, platform] : shop.platforms) {
    platform.set_size(0);
    shop.settle();
  }
  shop.send("web");
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
}

TEST(Environment, AMemberThatIsParkedWhileNobodyLeadsStaysAtZero) {
  ScriptedPeers peers;
  Shop shop(&peers);
  shop.platforms.at("api").set_size(0);
  shop.settle();
  EXPECT_FALSE(shop.whole().wake({}, std::nullopt));
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
  peers.leads = true;
  shop.workloads.start_afresh();
  shop.settle();
  shop.restart();
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
}

TEST(Environment, ANewLeaderParksNothingForASleepThatItWasNotToldOf) {
  ScriptedPeers peers;
  Shop shop(&peers);
  for (auto& [name, platform] : shop.platforms) {
    platform.set_size(0);
    shop.settle();
  }
  peers.leads = true;
  shop.send("web");
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
  EXPECT_NE(shop.platforms.at("api").extra.stored.last_size, 0U);
}

TEST(Environment, ANewLeaderUndoesASleepThatItHeardOfBeforeItSawTheSizes) {
  ScriptedPeers peers;
  Shop shop(&peers);
  FakePlatform& worker = shop.platforms.at("worker");
  worker.synced = false;
  shop.restart();
  shop.whole().answer_poll("leader", true, [](const Usage&) {});
  shop.whole().answer_poll("leader", false, [](const Usage&) {});
  peers.leads = worker.synced = true;
  worker.publish();
  shop.settle();
  worker.set_size(0);
  shop.settle();
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
}

TEST(Environment, AMemberCanBeParkedJustAfterASleepWasCalledOff) {
  Shop shop;
  shop.db_check.verdicts[1] = Reading::Verdict::busy;
  EXPECT_THAT(shop.order_sleep(false), HasSubstr("is busy"));
  shop.platforms.at("api").set_size(0);
  shop.settle();
  EXPECT_THAT(shop.sizes(), ElementsAre(0, 1, 1, 3));
}

TEST(Environment, DeletingItsNamespaceStartsNothing) {
  Shop shop;
  shop.fall_asleep();
  for (auto& [name, service] : shop.settings) {
    service.tenancy->terminating = true;
  }
  shop.configure();
  const TestRequest& page = shop.send("web");
  shop.pass(30s, 1s);
  EXPECT_EQ(page.refusal, Refusal::no_backend);
  shop.settings.clear();
  shop.configure();
  shop.pass(5s);
  EXPECT_THAT(shop.sizes(), testing::Each(0));
  EXPECT_THAT(shop.jobs.suspended, ElementsAre("report"));
  EXPECT_FALSE(shop.threads[0].has_timers());
}

TEST(Environment, OrdersTakeTheWholeOrNothing) {
  Shop shop;
  EXPECT_FALSE(shop.whole().wake({}, 1h));
  shop.pass(1min, 1s);
  EXPECT_THAT(shop.why(), HasSubstr("is kept up by its pin; it sleeps in 59 min"));
  shop.registry->find("web")->sleep(
      true, [&shop](const auto& refusal) { shop.answer = refusal ? refusal->message : ""; });
  EXPECT_EQ(shop.answer, "it sleeps only with its environment: rouse sleep shop");

  shop.db_check.verdicts[1] = Reading::Verdict::busy;
  EXPECT_THAT(shop.order_sleep(false), HasSubstr("db: a backend is busy"));
  shop.set_running({"report-1"});
  EXPECT_EQ(shop.order_sleep(false), "Job report-1 is running");
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
  EXPECT_TRUE(shop.jobs.suspended.empty());

  TestRequest& page = shop.send("web");
  EXPECT_EQ(shop.order_sleep(true), "pending");
  EXPECT_THAT(shop.sizes(), ElementsAre(2, 1, 1, 3));
  page.ticket.reset();
  shop.fall_asleep();
  EXPECT_EQ(shop.answer, "");
}

}  // namespace
}  // namespace rouse::activator
