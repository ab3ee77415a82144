#include "base/event/clock.h"

#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <random>

#include "base/testing/clock.h"

namespace rouse {
namespace {

TEST(Timer, FiresOnceAtItsLatestDeadlineWhateverWasDoneBefore) {
  FakeClock clock;
  std::array<Instant, 8> due{};
  due.fill(end_of_time);
  std::array<std::optional<Timer>, due.size()> timers;
  int fired = 0;
  const auto replace = [&](size_t i) {
    due.at(i) = end_of_time;
    timers.at(i).emplace(clock, [&, i] {
      EXPECT_EQ(std::exchange(due.at(i), end_of_time), clock.now());
      ++fired;
    });
  };
  for (size_t i = 0; i < timers.size(); ++i) {
    replace(i);
  }

  std::mt19937 random(1);
  for (int step = 0; step < 20000; ++step) {
    const size_t i = random() % timers.size();
    const Duration wait = random() % 50 * 1ms;
    switch (random() % 8) {
      case 0:
        replace(i);
        break;
      case 1:
        timers.at(i)->stop();
        due.at(i) = end_of_time;
        break;
      case 2:
        clock.advance(wait);
        ASSERT_GT(std::ranges::min(due), clock.now());
        break;
      default:
        timers.at(i)->start(wait);
        due.at(i) = clock.now() + wait;
    }
    ASSERT_EQ(timers.at(i)->running(), due.at(i) != end_of_time);
  }
  EXPECT_GT(fired, 1000);
}

TEST(Timer, ThatNeverFiresLeavesTheClockIdle) {
  FakeClock clock;
  Timer timer(clock, [] { ADD_FAILURE(); });
  timer.start(1s);
  timer.start(never);
  EXPECT_FALSE(timer.running());
  EXPECT_FALSE(clock.has_timers());
}

TEST(Timer, MayBeRestartedFromItsCallback) {
  FakeClock clock;
  int ticks = 0;
  Timer timer(clock, [&] {
    ++ticks;
    timer.start(1s);
  });
  timer.start_soon();
  EXPECT_EQ(ticks, 0);
  clock.advance(3500ms);
  EXPECT_EQ(ticks, 4);
}

TEST(Timer, DoesNotFireIfDestroyedByOneDueAtTheSameTime) {
  FakeClock clock;
  auto second = std::make_unique<Timer>(clock, [] { ADD_FAILURE(); });
  Timer first(clock, [&second] { second.reset(); });
  first.start(1s);
  second->start(1s);
  clock.advance(1s);
  EXPECT_EQ(second, nullptr);
}

}  // namespace
}  // namespace rouse
