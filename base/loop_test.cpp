#include "base/loop.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <system_error>
#include <thread>

#include "base/descriptor.h"
#include "base/poll.h"
#include "base/testing.h"

namespace rouse {
namespace {

TEST(Loop, FiresTimersInOrderAndNeverEarly) {
  Loop loop;
  const Instant start = loop.now();
  std::vector<int> order;
  Timer last(loop, [&] {
    EXPECT_GE(loop.now(), start + 5500us);
    order.push_back(3);
    loop.stop();
  });
  Timer middle(loop, [&] {
    EXPECT_GE(loop.now(), start + 1500us);
    order.push_back(2);
  });
  Timer first(loop, [&] { order.push_back(1); });
  last.start_at(start + 5500us);
  middle.start_at(start + 1500us);
  first.start_soon();
  loop.run();
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 3));
}

TEST(Loop, WaitsWithoutATimeoutOnceItsTimersAreGone) {
  Loop loop;
  Timer timer(loop, [] {});
  timer.start(1h);
  uv_run(loop.uv(), UV_RUN_NOWAIT);
  EXPECT_GT(uv_backend_timeout(loop.uv()), 0);
  timer.stop();
  uv_run(loop.uv(), UV_RUN_NOWAIT);
  EXPECT_EQ(uv_backend_timeout(loop.uv()), -1);
}

TEST(Loop, RunsEachThreadsTasksOnceAndInOrder) {
  constexpr int tasks = 2000;
  Loop loop;
  std::array<int, 4> next{};
  std::vector<std::jthread> threads;
  threads.reserve(next.size());
  for (int& expected : next) {
    threads.emplace_back([&loop, &expected] {
      for (int i = 0; i < tasks; ++i) {
        loop.post([&expected, i] { EXPECT_EQ(expected++, i); });
      }
    });
  }
  EXPECT_TRUE(run_until(loop, [&next] { return std::ranges::min(next) == tasks; }));
}

TEST(Loop, RunsATaskThatATaskPosted) {
  Loop loop;
  bool ran = false;
  loop.post([&] { loop.post([&ran] { ran = true; }); });
  EXPECT_TRUE(run_until(loop, [&ran] { return ran; }));
}

// The sanitizers see it if the poster still touches the loop by then.
TEST(Loop, MayBeDestroyedAsSoonAsAPostedTaskHasStoppedIt) {
  int stops = 0;
  for (int round = 0; round < 200; ++round) {
    auto owner = std::make_unique<Loop>();
    const std::jthread poster([&loop = *owner, &stops] {
      loop.post([] {});
      loop.post([&loop, &stops] {
        ++stops;
        loop.stop();
      });
    });
    owner->run();
    owner.reset();
  }
  EXPECT_EQ(stops, 200);
}

TEST(Loop, NamesWhatFailedAndWhy) {
  EXPECT_NO_THROW(check_uv(0, "bind"));
  EXPECT_THAT(
      [] { check_uv(UV_EADDRINUSE, "bind"); },
      testing::ThrowsMessage<std::system_error>(testing::StrEq("bind: Address already in use")));
}

TEST(Poll, ReportsOnlyTheEventsBeingWatched) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const Descriptor near(ends[0]);
  const Descriptor far(ends[1]);
  Loop loop;
  int seen = 0;
  Poll poll(loop, near.get(), [&seen](int events) { seen |= events; });
  const auto reported_when_watching = [&](int events) {
    seen = 0;
    poll.watch(events);
    uv_run(loop.uv(), UV_RUN_NOWAIT);
    return seen;
  };
  EXPECT_EQ(reported_when_watching(UV_READABLE), 0);
  EXPECT_EQ(reported_when_watching(UV_READABLE | UV_WRITABLE), UV_WRITABLE);
  ASSERT_EQ(::write(far.get(), "x", 1), 1);
  EXPECT_EQ(reported_when_watching(UV_READABLE), UV_READABLE);
  EXPECT_EQ(reported_when_watching(UV_READABLE), UV_READABLE);
  EXPECT_EQ(reported_when_watching(0), 0);
}

}  // namespace
}  // namespace rouse
