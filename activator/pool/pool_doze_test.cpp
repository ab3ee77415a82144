// Dozing in a pool, and its devices.

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "activator/drivers/doze_steps.h"
#include "activator/testing/fixture.h"
#include "config/model/devices.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

using config::gpu_resource;
using testing::ElementsAre;
using testing::HasSubstr;

// Pauses and resumes take a second. It fails the test if two backends are ever on one card, or
// if they use more memory than the pool has.
struct CardFixture : Fixture {
  class TimedSteps final : public DozeSteps {
   public:
    TimedSteps(Clock& clock, std::function<void()> on_end) : timer_(clock, std::move(on_end)) {
      timer_.start(1s);
    }

   private:
    Timer timer_;
  };
  struct Backend {
    Devices cards;
    bool paused = false;
    std::optional<Resources> remainder{};  // As of its last pause.
    Instant gone_at = end_of_time;
  };

  explicit CardFixture(const Devices& cards, double bytes = 100)
      : memory(bytes), pool(add_pool({})) {
    list(cards);
    on_step = [this] { check(); };
    workloads.start_doze_steps = [this](const DozeSteps::Order& order, const auto& on_done) {
      Backend& backend = backends.at(order.settings->name).at(order.replica.key);
      const bool pauses = order.steps == order.settings->doze->pause;
      backend.paused = false;
      backend.remainder = order.settings->doze->resources;
      check();
      return std::make_unique<TimedSteps>(threads[0], [this, &backend, pauses, on_done] {
        backend.paused = pauses && !pauses_fail;
        on_done(backend.paused == pauses ? DozeSteps::Outcome{}
                                         : DozeSteps::Outcome{.failure = Failure{.cause = "500"}});
      });
    };
  }

  void list(const Devices& cards) {
    pool.configure({.name = "gpus",
                    .capacity = {{gpu_resource, cards.size()}, {"memory", memory}},
                    .devices = cards});
  }

  static config::Doze keeping(const Resources& remainder) {
    return {.after = never,
            .pause = {config::Doze::Post{"/pause"}},
            .resume = {config::Doze::Post{"/resume"}},
            .resources = remainder};
  }

  Plot& join(config::Service settings, double gpus = 1, double bytes = 10) {
    settings.pool = "gpus";
    settings.resources = {{gpu_resource, gpus}, {"memory", bytes}};
    Plot& plot = add(settings);
    plot.platform.stop_time = 500ms;
    plot.platform.on_stop = [this, name = settings.name,
                             usual = plot.platform.on_stop](uint16_t port) {
      usual(port);
      check();
      backends.at(name).at(std::to_string(port)).gone_at = now() + 500ms;
    };
    return plot;
  }

  void ask(Plot& plot, Duration wait = 10s) {
    const size_t before = plot.answered;
    send(plot);
    run(wait, 250ms);
    EXPECT_EQ(plot.answered, before + 1) << why(plot);
  }

  void check() {
    std::set<std::string> taken;
    double used = 0;
    for (auto& [name, plot] : plots) {
      auto& own = backends[name];
      for (const FakePlatform::Pod& pod : plot.platform.pods) {
        own.try_emplace(std::to_string(pod.port), Backend{pod.devices.value_or(Devices())});
      }
      for (const auto& [key, backend] : own) {
        if (backend.gone_at > now()) {
          used += count(plot.service->settings(), backend, taken);
        }
      }
      for (const TestJob& job : plot.jobs) {
        EXPECT_FALSE(job.request.port && own.at(std::to_string(*job.request.port)).paused);
      }
    }
    EXPECT_LE(used, memory);
  }

  // Gives its memory.
  static double count(const config::Service& settings, const Backend& backend,
                      std::set<std::string>& taken) {
    const Resources use =
        backend.paused ? backend.remainder.value_or(settings.resources) : settings.resources;
    for (const std::string& card : amount_of(use, gpu_resource) > 0 ? backend.cards : Devices()) {
      EXPECT_TRUE(taken.insert(card).second) << settings.name << " shares " << card;
    }
    return amount_of(use, "memory");
  }

  Devices cards_of(Plot& plot) { return status_of(*plot.service).devices; }

  double memory;
  Pool& pool;
  bool pauses_fail = false;
  std::map<std::string, std::map<std::string, Backend>> backends;
};

TEST(PoolDoze, AMemberDozesIfThatFreesEnoughAndIsStoppedIfNot) {
  CardFixture fixture({"0"});
  auto& a = fixture.join({.name = "a", .doze = CardFixture::keeping({{"memory", 40}})}, 1, 50);
  auto& b = fixture.join({.name = "b"}, 1, 60);
  auto& big = fixture.join({.name = "big"}, 1, 70);
  fixture.ask(a);
  fixture.send(b);
  fixture.run(500ms);
  EXPECT_THAT(fixture.why(b), HasSubstr("where a is being paused"));
  fixture.run(10s);
  EXPECT_EQ(b.answered, 1);
  fixture.ask(a);
  EXPECT_EQ(a.platform.started, 1);
  fixture.ask(b);
  fixture.ask(big);
  EXPECT_EQ(a.platform.alive(), 0);
}

TEST(PoolDoze, AMemberWhosePauseFailsIsStoppedInstead) {
  CardFixture fixture({"0"});
  auto& a = fixture.join({.name = "a", .doze = CardFixture::keeping({})});
  auto& b = fixture.join({.name = "b"});
  fixture.ask(a);
  fixture.pauses_fail = true;
  fixture.ask(b);
  EXPECT_EQ(a.platform.alive(), 0);
}

TEST(PoolDoze, TwoResumesThatEachLackWhatTheOtherHoldsAreBothAnswered) {
  CardFixture fixture({"0", "1"});
  config::Doze doze = CardFixture::keeping({{"memory", 30}});
  doze.after = 2s;
  auto& a = fixture.join({.name = "a", .doze = doze}, 1, 60);
  auto& b = fixture.join({.name = "b", .doze = doze}, 1, 60);
  fixture.ask(a);
  fixture.ask(b);
  fixture.memory = 80;
  fixture.list({"0", "1"});
  a.jobs.emplace_back(a.service->gate(0), 50ms);
  fixture.send(b);
  fixture.run(15s);
  EXPECT_EQ(a.answered + b.answered, 4);
  EXPECT_EQ(a.platform.started, 1) << "the earlier one resumes";
}

TEST(PoolDoze, TwoMembersUnderSteadyLoadTakeTurnsAndKeepTheirState) {
  CardFixture fixture({"0"});
  auto& a = fixture.join({.name = "a", .doze = CardFixture::keeping({{"memory", 5}})});
  auto& b = fixture.join({.name = "b", .doze = CardFixture::keeping({{"memory", 5}})});
  for (int second = 0; second < 80; ++second) {
    fixture.send(a, 1500ms);
    fixture.send(b, 1500ms);
    fixture.run(1s, 250ms);
  }
  EXPECT_EQ(fixture.pool.eviction_attempts(), 2);
  fixture.run(1min, 250ms);
  EXPECT_EQ(a.answered + b.answered, 160);
  EXPECT_EQ(a.platform.started + b.platform.started, 2);
}

TEST(PoolDoze, ShortDozesThatFreeNothingDoNotRenewAMembersTurn) {
  CardFixture fixture({"0"});
  config::Doze doze = CardFixture::keeping({});
  doze.after = 100ms;
  doze.resources.reset();
  auto& a = fixture.join({.name = "a", .doze = doze});
  auto& b = fixture.join({.name = "b"});
  fixture.ask(a, 3s);
  fixture.send(b);
  for (int round = 0; round < 12; ++round) {
    EXPECT_TRUE(round > 8 || a.platform.size() == 1) << round;
    fixture.send(a);
    fixture.run(3s);
  }
  EXPECT_EQ(b.answered, 1);
}

TEST(PoolDevices, ADozerResumesOnItsOwnCardWhichOthersGetLast) {
  CardFixture fixture({"0", "1"});
  config::Doze doze = CardFixture::keeping({});
  doze.after = 2s;
  auto& a = fixture.join({.name = "a", .doze = doze});
  auto& b = fixture.join({.name = "b"});
  auto& c = fixture.join({.name = "c"});
  fixture.ask(a);
  fixture.ask(b);
  fixture.ask(c);
  EXPECT_THAT(fixture.why(b), HasSubstr("; on device 1"));
  EXPECT_THAT(fixture.cards_of(c), ElementsAre("0"));
  fixture.ask(a);
  EXPECT_EQ(c.platform.size(), 0) << "although b has been idle longer";
  EXPECT_EQ(b.platform.size(), 1);
}

TEST(PoolDevices, AReloadDoesNotGiveADozerBackACardThatAnotherHas) {
  CardFixture fixture({"0"});
  auto& a = fixture.join({.name = "a", .doze = CardFixture::keeping({})});
  auto& b = fixture.join({.name = "b"});
  fixture.ask(a);
  fixture.ask(b);
  config::Service greedy = a.service->settings();
  greedy.doze->resources.reset();
  a.entry->configure(Fixture::as_process(greedy));
  fixture.ask(a);
  EXPECT_EQ(b.platform.alive(), 0);
  EXPECT_EQ(a.platform.started, 1);
}

TEST(PoolDevices, AreNotGivenWhileAStrangerOrAFormerMemberMayBeOnThem) {
  CardFixture fixture({"0", "1"});
  auto& a = fixture.join({.name = "a"});
  auto& b = fixture.join({.name = "b"}, 2);
  auto& c = fixture.join({.name = "c"});
  a.platform.set_size(1);
  fixture.run(10s);
  fixture.ask(c);
  EXPECT_EQ(a.platform.alive(), 0);

  config::Service outside = c.service->settings();
  outside.pool.reset();
  c.entry->configure(Fixture::as_process(outside));
  fixture.send(b);
  fixture.run(1min);
  EXPECT_THAT(fixture.why(b), HasSubstr("where device 0 is still held outside the pool"));
  EXPECT_EQ(fixture.refusal_to_sleep(c), "");
  fixture.run(2s);
  EXPECT_THAT(fixture.cards_of(b), ElementsAre("0", "1"));
}

TEST(PoolDevices, ADozerDoesNotResumeOnACardThatHasGoneToAnotherPool) {
  CardFixture fixture({"0"});
  config::Doze doze = CardFixture::keeping({});
  doze.after = 2s;
  auto& a = fixture.join({.name = "a", .doze = doze});
  fixture.ask(a);
  fixture.list({"1"});
  fixture.workloads.pools["other"] = std::make_shared<Pool>(
      fixture.threads[0],
      config::Pool{.name = "other", .capacity = {{gpu_resource, 1}}, .devices = {"0"}},
      fixture.workloads.pool_members);
  auto& b = fixture.add({.name = "b",
                         .scale = {.retention = 20s},
                         .pool = "other",
                         .resources = {{gpu_resource, 1}}});
  fixture.ask(b);
  fixture.send(a);
  fixture.run(1s);
  EXPECT_THAT(fixture.why(a), HasSubstr("where device 0 is still held outside the pool"));
}

TEST(PoolDevices, UnderAnyLoadAndReloadsNoCardIsSharedAndEveryRequestIsAnswered) {
  // --gtest_random_seed tries others.
  const auto first = static_cast<unsigned>(GTEST_FLAG_GET(random_seed));
  for (unsigned seed = first; seed < first + 3; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&random](unsigned limit) {
      return static_cast<unsigned>(random() % limit);
    };
    const std::vector<Devices> lists{{"0", "1"}, {"1", "2", "3"}, {"3", "0"}};
    const std::vector<Resources> remainders{{}, {{"memory", 30}}, {{gpu_resource, 2}}};
    CardFixture fixture(lists[0]);
    std::vector<Fixture::Plot*> members;
    for (const char* name : {"a", "b", "c", "d"}) {
      config::Service settings{.name = name,
                               .scale = {.max = 1 + below(2),
                                         .target = 1,
                                         .retention = 20s + below(2) * 1min,
                                         .preempt_after = below(3) * 2s}};
      if (below(4) > 0) {
        settings.doze = CardFixture::keeping(remainders[below(3)]);
        settings.doze->after = below(3) * 4s;
      }
      const unsigned gpus = 1 + (below(3) / 2);
      members.push_back(&fixture.join(settings, gpus, 30 + (25 * below(3))));
      members.back()->platform.start_time = below(2) * 2s;
    }
    for (int step = 0; step < 80; ++step) {
      if (below(15) == 0) {
        fixture.list(lists[below(3)]);
      }
      Fixture::Plot& member = *members[below(4)];
      fixture.send(member, below(8) * 250ms);
      fixture.run(below(4) == 0 ? 8s : 500ms, 250ms);
    }
    fixture.run(4min, 1s);
    for (Fixture::Plot* member : members) {
      EXPECT_EQ(member->refused + member->jobs.size() + member->platform.alive(), 0)
          << fixture.why(*member);
    }
    EXPECT_FALSE(fixture.threads[0].has_timers());
  }
}

}  // namespace
}  // namespace rouse::activator
