#include "config/controller/round_pacer.h"

#include <gtest/gtest.h>

namespace rouse::config {
namespace {

TEST(RoundPacer, LetsASeriesThroughAndGivesAFloodAQuarterOfTheTime) {
  RoundPacer pacer;
  Instant now = Instant() + 1h;
  const auto rest_after_round = [&] {
    const Instant ended = now + 20ms;
    pacer.note_round(now, ended);
    now = pacer.next();
    return now - ended;
  };
  for (int flood = 0; flood < 2; ++flood) {
    for (int round = 0; round < 70; ++round) {
      ASSERT_EQ(rest_after_round(), RoundPacer::shortest_rest) << round;
    }
    for (int round = 0; round < 10; ++round) {
      rest_after_round();
    }
    EXPECT_EQ(rest_after_round(), 60ms);
    now += 4s;
  }
}

}  // namespace
}  // namespace rouse::config
