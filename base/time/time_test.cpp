#include "base/time/time.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace rouse {
namespace {

TEST(Time, DescribesADurationInAtMostTwoUnits) {
  const std::vector<std::pair<Duration, const char*>> cases{
      {-1s, "0 ms"},     {250ms, "250 ms"},        {999999us, "999 ms"}, {1s, "1 s"},
      {1450ms, "1.4 s"}, {10500ms, "10 s"},        {60s, "1 min"},       {288s, "4 min 48 s"},
      {1h + 59s, "1 h"}, {2h + 5min, "2 h 5 min"}, {24h, "1 d"},         {49h + 1min, "2 d 1 h"},
      {never, "ever"},
  };
  for (const auto& [duration, text] : cases) {
    EXPECT_EQ(describe(duration), text);
  }
}

TEST(Time, StopsAtTheEndOfTime) {
  const Instant start{1h};
  EXPECT_EQ(after(start, 1s), start + 1s);
  EXPECT_EQ(after(start, never), end_of_time);
  EXPECT_EQ(after(start, never - 1s), end_of_time);
  EXPECT_EQ(after(end_of_time, 1ns), end_of_time);
  EXPECT_EQ(to_wall_time(end_of_time), WallTime::max());
}

TEST(Time, StampsInUtcAndRoundsDown) {
  EXPECT_EQ(timestamp(WallTime{}), "1970-01-01T00:00:00.000Z");
  EXPECT_EQ(timestamp(WallTime{1709251199s + 999999us}), "2024-02-29T23:59:59.999Z");
}

TEST(Time, ConvertsAnInstantToTheWallClock) {
  const WallTime converted = to_wall_time(std::chrono::steady_clock::now() + 24h);
  EXPECT_LT(std::chrono::abs(converted - std::chrono::system_clock::now() - 24h), 10min);
}

}  // namespace
}  // namespace rouse
