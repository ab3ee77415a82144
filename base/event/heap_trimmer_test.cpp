#include "base/event/heap_trimmer.h"

#include <gtest/gtest.h>

#include "base/testing/clock.h"

namespace rouse {
namespace {

class TrimmedHeap : public testing::Test {
 protected:
  // As a loop reports: on each turn, and so after each timer too.
  void use(size_t mebibytes, Duration span) {
    for (Duration passed{}; passed < span; passed += 100ms) {
      trimmer_.note_use(mebibytes << 20);
      clock_.advance(100ms);
    }
  }

  FakeClock clock_;
  int trims_ = 0;
  HeapTrimmer trimmer_{clock_, [this] { ++trims_; }};
};

TEST_F(TrimmedHeap, IsTrimmedOnceAfterAFloodAndThenLeftAlone) {
  use(600, 10s);
  EXPECT_FALSE(clock_.has_timers());
  use(0, 10s);
  EXPECT_EQ(trims_, 1);
  EXPECT_FALSE(clock_.has_timers());
}

TEST_F(TrimmedHeap, IsTrimmedAgainIfTheFloodWasStillEbbing) {
  use(600, 100ms);
  use(300, 500ms);
  use(0, 10s);
  EXPECT_EQ(trims_, 2);
  EXPECT_FALSE(clock_.has_timers());
}

TEST_F(TrimmedHeap, KeepsWhatItsLoadNeedsAgainAndAgain) {
  for (int round = 0; round < 50; ++round) {
    use(50, 100ms);
    use(0, 300ms);
  }
  EXPECT_EQ(trims_, 0);
}

}  // namespace
}  // namespace rouse
