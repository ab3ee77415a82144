#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <list>
#include <memory>
#include <optional>
#include <random>

#include "activator/gate/gate.h"
#include "activator/testing/rig.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

struct MemberCall : testing::TestWithParam<std::optional<unsigned>> {
  using Passage = EndpointSnapshot::Passage;
  static constexpr Ticket::Kind of_member = Ticket::Kind::member;

  MemberCall() {
    config::Service settings{.tenancy = config::Tenancy{.environment = "shop"}};
    settings.scale.limit = GetParam();
    snapshot = {.settings = std::make_shared<const config::Service>(settings), .scaled = true};
    shared_state.held_requests.set_limit(100);
    gate.emplace(
        clock, std::make_shared<const EndpointSnapshot>(snapshot), shared_state,
        Gate::Callbacks{[this](uint64_t, const Visit&) { ++demands; },
                        [this](const LoadStep& step) { peak = std::max(peak, step.peak); }});
  }

  void publish(Passage passage, bool has_backend) {
    ++snapshot.serial;
    snapshot.passage = passage;
    snapshot.backends.assign(has_backend ? 1 : 0, {.id = "pod", .replica = "pod"});
    shared_state.slots.update(snapshot.backends, GetParam(), clock.now());
    gate->apply(std::make_shared<const EndpointSnapshot>(snapshot));
    settle();
  }
  void set_environment(const char* name) {
    config::Service settings = *snapshot.settings;
    settings.tenancy = config::Tenancy{.environment = name};
    snapshot.settings = std::make_shared<const config::Service>(settings);
  }
  void settle() {
    while (clock.run_pending()) {
    }
  }

  FakeClock clock;
  Quota held_bytes{size_t{1} << 20};
  Quota held_connections{1000};
  SharedState shared_state{.held_bytes = Quota::Party(held_bytes),
                           .held_connections = Quota::Party(held_connections)};
  EndpointSnapshot snapshot;
  unsigned demands = 0;
  unsigned peak = 0;
  std::optional<Gate> gate;
};

TEST_P(MemberCall, ARequestFromOutsideThatIsBarredCountsOnceLoadIsMeasured) {
  shared_state.mean_response_time = 1s;
  publish(Passage::members_only, false);
  const TestRequest request(*gate);
  snapshot.signal = config::Signal::average;
  publish(Passage::members_only, false);
  clock.advance(2 * LoadStep::length);
  EXPECT_EQ(peak, 1U);
}

TEST_P(MemberCall, IsHeldWithoutAWakeAndIsNoUseButDelaysAShrink) {
  publish(Passage::members_only, false);
  TestRequest call(*gate, of_member);
  settle();
  EXPECT_TRUE(call.ticket->held());
  EXPECT_FALSE(gate->usage().active());
  publish(Passage::members_only, true);
  EXPECT_TRUE(call.in_flight());
  publish(Passage::open, false);
  EXPECT_TRUE(call.in_flight());
  EXPECT_FALSE(gate->usage().active());
  EXPECT_EQ(gate->usage().in_flight_on("pod"), 1U);
  EXPECT_EQ(gate->usage().member_calls, 1U);
  call.ticket.reset();
  EXPECT_EQ(gate->usage().last_end, std::nullopt);
  EXPECT_EQ(demands, 0U);
}

TEST_P(MemberCall, PassesTheRequestsThatWaitForTheWholeEnvironment) {
  publish(Passage::open, false);
  const TestRequest visitor(*gate);
  publish(Passage::members_only, false);
  TestRequest call(*gate, of_member);
  publish(Passage::members_only, true);
  EXPECT_TRUE(call.in_flight());
  call.ticket.reset();
  settle();
  EXPECT_TRUE(visitor.ticket->held());
  EXPECT_EQ(gate->usage().held, 1U);
  EXPECT_EQ(TestRequest(*gate, Ticket::Kind::quiet).refusal, Refusal::asleep);
  publish(Passage::open, true);
  EXPECT_TRUE(visitor.in_flight());
}

TEST_P(MemberCall, IsRefusedOnceTheEnvironmentSleepsAndNoBackendIsLeft) {
  publish(Passage::asleep, true);
  EXPECT_TRUE(TestRequest(*gate, of_member).in_flight());
  publish(Passage::members_only, false);
  const TestRequest held(*gate, of_member);
  publish(Passage::asleep, false);
  EXPECT_EQ(held.refusal, Refusal::asleep);
  EXPECT_EQ(TestRequest(*gate, of_member).refusal, Refusal::asleep);
  EXPECT_EQ(demands, 0U);
  EXPECT_TRUE(TestRequest(*gate).ticket->held());
  EXPECT_EQ(demands, 1U);
}

TEST_P(MemberCall, AFailedWakeRefusesVisitorsAndTimeRunsOutForThem) {
  publish(Passage::members_only, true);
  const TestRequest late(*gate);
  clock.advance(config::Hold().timeout);
  EXPECT_EQ(late.refusal, Refusal::hold_timeout);
  const TestRequest visitor(*gate);
  snapshot.refuse_until = clock.now() + 1s;
  publish(Passage::members_only, true);
  EXPECT_EQ(visitor.refusal, Refusal::wake_failed);
  EXPECT_EQ(TestRequest(*gate).refusal, Refusal::wake_failed);
  EXPECT_TRUE(TestRequest(*gate, of_member).in_flight());
}

TEST_P(MemberCall, IsOrdinaryForAsLongAsTheServiceIsInNoEnvironment) {
  set_environment("");
  publish(Passage::open, true);
  TestRequest pooled(*gate, of_member);
  EXPECT_EQ(gate->usage().in_flight, 1U);
  set_environment("shop");
  publish(Passage::open, false);
  const TestRequest held(*gate, of_member);
  settle();
  EXPECT_FALSE(gate->usage().active());
  EXPECT_EQ(demands, 0U);
  set_environment("");
  publish(Passage::open, false);
  EXPECT_EQ(gate->usage().held + gate->usage().in_flight, 2U);
  EXPECT_EQ(demands, 1U);
  pooled.ticket.reset();
  EXPECT_NE(gate->usage().last_end, std::nullopt);
}

TEST_P(MemberCall, TheCountsAndTheLimitHoldInAnyOrderOfEvents) {
  std::minstd_rand random(19);
  std::list<TestRequest> requests;
  for (int step = 0; step < 3000; ++step) {
    if (const auto choice = random() % 5; choice == 0) {
      const auto passage = static_cast<Passage>(random() % 3);
      set_environment(random() % 4 == 0 ? "" : "shop");
      publish(passage, random() % 2 == 0);
    } else if (choice <= 2 && requests.size() < 20) {
      requests.emplace_back(*gate, choice == 1 ? of_member : Ticket::Kind::ordinary);
    } else if (!requests.empty()) {
      requests.erase(std::next(requests.begin(), static_cast<int>(random() % requests.size())));
    }
    settle();
    requests.remove_if([](const TestRequest& request) { return !request.ticket; });
    const auto members = static_cast<size_t>(std::ranges::count_if(
        requests, [](const TestRequest& request) { return request.ticket->of_member(); }));
    const Usage usage = gate->usage();
    ASSERT_EQ(usage.member_calls, members);
    ASSERT_EQ(usage.held + usage.in_flight, requests.size() - members);
    ASSERT_LE(usage.in_flight_on("pod"), GetParam().value_or(20));
  }
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutALimit, MemberCall,
                         testing::Values(std::nullopt, std::optional(1U)));

}  // namespace
}  // namespace rouse::activator
