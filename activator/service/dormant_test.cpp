#include "activator/service/dormant.h"

#include <gmock/gmock.h>

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "activator/service/registry.h"
#include "activator/testing/platform.h"
#include "activator/testing/rig.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// Services that all lead to one workload, which is at a size of 0.
struct Dormitory : TestThreads {
  explicit Dormitory(const std::vector<config::Service>& services = {{.name = "web"}}) {
    on(platform);
    configure(services);
  }

  void configure(const std::vector<config::Service>& services) {
    std::vector<Service::Settings> settings;
    for (config::Service service : services) {
      service.driver = config::Kubernetes{};
      settings.push_back(std::make_shared<const config::Service>(std::move(service)));
    }
    registry.configure(settings);
    settle();
  }
  Status status() {
    Status result;
    registry.inspect(Audience::person, "web", 1,
                     [&result](const Registry::Slice& slice) { result = slice.statuses.at(0); });
    settle();
    return result;
  }
  [[nodiscard]] GateSet& gates() const { return registry.gates().at(0)->set(); }
  [[nodiscard]] bool dormant() const { return registry.active().empty(); }

  FakePlatform platform{threads[0]};
  Registry registry{context};
};

TEST(Dormant, WakesForItsFirstRequestAndOpensOnlyThatWorkersGate) {
  Dormitory farm;
  farm.pass(1min, 1s);
  ASSERT_TRUE(farm.dormant());
  EXPECT_FALSE(farm.threads[0].has_timers());
  const TestRequest request(farm.gates().on(1));
  farm.settle();
  EXPECT_EQ(request.port, 1);
  EXPECT_THAT(farm.gates().workers_with_gates(), testing::ElementsAre(1));
  EXPECT_EQ(TestRequest(farm.gates().on(0)).port, 1);
  EXPECT_EQ(farm.status().time_asleep, 1min);
}

TEST(Dormant, GrowsForTheBurstThatWakesIt) {
  Dormitory farm(
      std::vector<config::Service>{{.name = "web", .scale = {.max = 3, .limit = 1, .target = 1}}});
  farm.pass(1min, 1s);
  ASSERT_TRUE(farm.dormant());
  const TestRequest first(farm.gates().on(0));
  const TestRequest second(farm.gates().on(0));
  const TestRequest third(farm.gates().on(0));
  farm.pass(900ms, 100ms);  // A request that has waited for a second calls for a backend anyway.
  EXPECT_EQ(farm.status().desired, 3U);
}

TEST(Dormant, SaysWhatItsServiceWould) {
  config::Service web{.name = "web", .doze = config::Doze{}, .resources = {{"memory", 8}}};
  Dormitory farm({web});
  farm.platform.extra = {.resources = {{"cpu", 2}}, .obstacle = "the API server is away"};
  farm.platform.publish();
  farm.pass(10s, 1s);
  web.scale = {.max = 3, .retention = 1h};
  web.resources["memory"] = 4;
  farm.configure({web});
  farm.pass(10s, 1s);
  EXPECT_EQ(TestRequest(farm.gates().on(0), Ticket::Kind::quiet).refusal, Refusal::asleep);
  farm.gates().on(0).requests().count({.code = 503, .reason = "asleep", .count = 1});

  const auto told = [&farm] {
    const Status s = farm.status();
    EXPECT_EQ(s.saved.at("memory"), 120);
    return std::tuple(explain(s), s.state, s.since, s.scaled, s.workload_size, s.desired, s.synced,
                      s.obstacle, s.resources, s.time_asleep, s.saved, s.scale, s.last_retention,
                      s.wanted, s.has_woken, s.doze.enabled, s.usage.requests.outcomes.size());
  };
  const auto while_dormant = told();
  ASSERT_TRUE(farm.dormant());
  ASSERT_NE(farm.registry.find("web"), nullptr);
  EXPECT_EQ(told(), while_dormant);
}

TEST(Dormant, GivesWayToWhateverCouldChangeItsSize) {
  const std::vector<void (*)(Dormitory&)> causes{
      [](Dormitory& farm) { farm.platform.set_size(1); },
      [](Dormitory& farm) {
        farm.platform.extra.stored.pinned_until = farm.workloads.wall_time() + 1h;
        farm.platform.publish();
      },
      [](Dormitory& farm) { farm.configure({{.name = "web", .scale = {.min = 1}}}); },
      [](Dormitory& farm) { farm.configure({}); },  // What rouse no longer scales is woken.
      [](Dormitory& farm) { farm.workloads.find("fake")->wake({}, 1h); },  // As for a peer.
      [](Dormitory& farm) {
        farm.configure({{.name = "a", .scale = {.min = 1}}, {.name = "web"}});
      }};
  for (size_t number = 0; const auto& cause : causes) {
    SCOPED_TRACE(number++);
    Dormitory farm;
    ASSERT_TRUE(farm.dormant());
    cause(farm);
    farm.pass(2s);
    EXPECT_EQ(farm.platform.size(), 1);
    EXPECT_TRUE(farm.registry.gates().empty() || farm.status().state == State::awake);
  }
}

TEST(Dormant, IsNotTakenForOneThatWasFoundAwakeAndHasGoneToSleep) {
  Dormitory farm(std::vector<config::Service>{});
  farm.platform.set_size(1);
  farm.configure({{.name = "web", .scale = {.retention = 1s}}});
  farm.pass(5s);
  EXPECT_EQ(farm.status().state, State::asleep);
  EXPECT_TRUE(farm.status().has_woken);
  EXPECT_FALSE(Dormitory().status().has_woken);
}

TEST(Dormant, WakesNothingOnceRouseExits) {
  Dormitory farm;
  const TestRequest request(farm.gates().on(0));
  farm.registry.shut_down(false);
  farm.pass(1s);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Dormant, AsksNoWorkerOnceRouseExits) {
  Dormitory farm;
  EXPECT_EQ(TestRequest(farm.gates().on(0), Ticket::Kind::quiet).refusal, Refusal::asleep);
  farm.registry.shut_down(false);
  std::optional<Status> status;
  farm.registry.entry("web")->inspect(Audience::person,
                                      [&status](Status told) { status = std::move(told); });
  while (farm.threads[0].run_pending()) {
  }
  ASSERT_TRUE(status);
  EXPECT_TRUE(status->exiting);
}

TEST(Dormant, StaysSoInAnUpgradeAndNeverTakesItsGatesBack) {
  Dormitory farm(std::vector<config::Service>{});
  farm.context.needs_driver_at_rest = [](const config::Service&) { return false; };
  farm.configure({{.name = "web"}});
  unsigned demands = 0;
  Gates& gates = *farm.registry.let_go().at(0);
  gates.redirect({.on_demand = [&demands] { ++demands; }});
  farm.pass(1s);
  EXPECT_TRUE(farm.dormant());

  gates.post({.settings = gates.published().settings, .scaled = true, .wakes = 7});
  ASSERT_NE(farm.registry.find("web"), nullptr);
  const TestRequest request(farm.gates().on(0));
  farm.pass(1s);
  EXPECT_EQ(gates.published().wakes, 7);
  EXPECT_EQ(demands, 1);
  EXPECT_EQ(farm.platform.size(), 0);
}

TEST(Dormant, KeepsNoFormerFileInMemory) {
  Dormitory farm(std::vector<config::Service>{});
  auto file = std::make_shared<const config::Service>(
      config::Service{.name = "web", .driver = config::Kubernetes{}});
  for (const bool used : {false, true}) {
    farm.registry.configure({file});
    if (used) {
      ASSERT_NE(farm.registry.find("web"), nullptr);
    }
    const std::weak_ptr former = file;
    file = std::make_shared<const config::Service>(*file);
    farm.registry.configure({file});
    EXPECT_TRUE(former.expired());
  }
}

TEST(Dormant, IsRemovedOnlyOnceEveryWorkerHasReadItsMail) {
  Dormitory farm;
  GateSet& gates = farm.gates();
  farm.registry.configure({});
  farm.threads[0].advance(5s);
  farm.threads[1].advance(5s);
  farm.threads[0].advance(5s);
  const TestRequest late(gates.on(1));  // That worker has stalled, with its former router.
  farm.pass(5s);
  EXPECT_TRUE(late.in_flight());
  EXPECT_EQ(farm.registry.active().size(), 1);
}

}  // namespace
}  // namespace rouse::activator
