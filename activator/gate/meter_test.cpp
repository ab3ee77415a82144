#include "activator/gate/meter.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "base/testing/clock.h"

namespace rouse::activator {
namespace {

TEST(Meter, ItsStepsAddUpToTheTimeThatRequestsCountedAndThenItRests) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    FakeClock clock;
    Duration measured{};
    std::atomic<unsigned> total = 0;
    Meter meter(clock, [&measured](const LoadStep& step) {
      EXPECT_EQ(step.start, LoadStep::start_of(step.start));
      EXPECT_LE(step.area, step.peak * LoadStep::length);
      measured += step.area;
    });
    std::vector<std::pair<Instant, Instant>> open;
    Duration expected{};
    for (int action = 0; action < 200 || !open.empty(); ++action) {
      clock.advance(random() % 3 * (random() % 200) * 1ms);
      meter.share_peaks(random() % 2 == 0 ? &total : nullptr);
      if (action < 200 && (open.empty() || random() % 2 == 0)) {
        const Instant until =
            after(clock.now(), random() % 2 == 0 ? never : Duration(random() % 300 * 1ms));
        meter.begin(clock.now(), until);
        open.emplace_back(clock.now(), until);
      } else {
        const auto [began, until] = open.front();
        meter.end(clock.now(), until);
        expected += std::min(clock.now(), until) - began;
        open.erase(open.begin());
      }
    }
    clock.advance(LoadStep::length);
    EXPECT_EQ(measured, expected);
    EXPECT_EQ(total, 0);
    EXPECT_FALSE(clock.has_timers());
  }
}

}  // namespace
}  // namespace rouse::activator
