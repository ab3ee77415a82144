#include "activator/state/lifecycle.h"

#include <gtest/gtest.h>

#include <random>
#include <set>
#include <utility>

namespace rouse::activator::lifecycle {
namespace {

Observed any_observation(std::mt19937& random, Instant now) {
  const auto one_in = [&random](unsigned odds) { return random() % odds == 0; };
  const auto size = one_in(12) ? std::nullopt : std::optional<unsigned>(random() % 2);
  return {.size = size,
          .resizing = one_in(8),
          .has_replicas = size > 0U,
          .has_stopping = one_in(4),
          .failure = one_in(5),
          .exits = random() % 8 / 7,
          .owned = one_in(2),
          .sized_by_peer = one_in(4),
          .ready = size > 0U && one_in(2),
          .drain = static_cast<DrainPhase>(one_in(4) ? random() % 4 : 0),
          .demand = static_cast<Demand>(random() % 3),
          .barred = one_in(10),
          .futile = one_in(20),
          .granted = static_cast<unsigned>(random() % 3),
          .last_start = now - (random() % 4) * 500ms,
          .ready_timeout = 2s};
}

void check_step(const State& before, const Step& step, const Observed& observed, Instant now) {
  const bool was_waking = attempt_of(before) != nullptr;
  const bool is_waking = attempt_of(step.state) != nullptr;
  EXPECT_EQ(std::holds_alternative<Begin>(step.action), !was_waking && is_waking);
  EXPECT_FALSE(was_waking && !is_waking && std::holds_alternative<std::monostate>(step.action));
  EXPECT_GT(step.again_at, now);
  if (std::holds_alternative<Begin>(step.action)) {
    EXPECT_TRUE(!observed.barred && observed.drain == DrainPhase::none);
  }
  if (const auto* resize = std::get_if<Resize>(&step.action)) {
    EXPECT_TRUE(observed.size == 0U && !observed.resizing && !observed.barred);
    EXPECT_EQ(resize->to, observed.granted);
  }
}

// Even a target that ignores every resize, and so shows the same again, lets the steps end.
TEST(Lifecycle, BeginsAndEndsEachWakeOnceResizesOnlyFromZeroAndAlwaysComesToRest) {
  std::mt19937 random(1);
  std::set<size_t> visited;
  State state;
  Instant now{1h};
  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    now += (random() % 50 == 0 ? 3min : 0min) + (random() % 4) * 400ms;
    const Observed observed = any_observation(random, now);
    for (int steps = 0;; ++steps) {
      ASSERT_LT(steps, 8) << "in round " << round;
      const Step next = step(state, observed, now);
      check_step(state, next, observed, now);
      visited.insert(next.state.index());
      if (std::exchange(state, next.state).index() == next.state.index()) {
        break;
      }
    }
  }
  EXPECT_EQ(visited.size(), std::variant_size_v<State> - 1);  // Only a drain leads to Dozing.
}

TEST(Lifecycle, AStopThatFailsDoesNotMakeAWakeOfAWorkloadThatHasBeenReady) {
  const Instant now{1h};
  Observed observed{.size = 1,
                    .has_replicas = true,
                    .failure = true,
                    .sized_by_peer = true,
                    .demand = Demand::urgent};
  State state = Awake{.ready_at = now - 1min};
  for (const DrainPhase phase :
       {DrainPhase::all_cordoned, DrainPhase::stopping_all, DrainPhase::none}) {
    observed.drain = phase;
    state = step(step(state, observed, now).state, observed, now).state;
  }
  EXPECT_TRUE(std::holds_alternative<Awake>(state));
  EXPECT_FALSE(cold(state));
}

}  // namespace
}  // namespace rouse::activator::lifecycle
