#include "base/event/loop.h"

#include <gmock/gmock.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <array>
#include <deque>
#include <set>
#include <string>
#include <system_error>
#include <thread>

#include "base/descriptor.h"
#include "base/event/poll.h"
#include "base/files/file.h"
#include "base/process/limits.h"
#include "base/testing/clock.h"

namespace rouse {
namespace {

// Its thread may first run when the kernel has no room left, and libuv would abort then.
TEST(Loop, WatchesLibuvsOwnDescriptorsBeforeItRuns) {
  Loop loop;
  const std::string watches = "/proc/self/fdinfo/" + std::to_string(uv_backend_fd(loop.uv()));
  EXPECT_THAT(read_file(watches), testing::HasSubstr("tfd:"));
}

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

TEST(Loop, DoesNotWakeOnceItsTimersAreGone) {
  const auto sleeps_and_cpu = [] {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return std::pair(usage.ru_nvcsw,
                     usage.ru_utime.tv_usec + usage.ru_stime.tv_usec +
                         (1'000'000 * (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec)));
  };
  Loop loop;
  Timer timer(loop, [] {});
  timer.start(1ms);
  timer.stop();
  const std::jthread stopper([&loop] {
    std::this_thread::sleep_for(200ms);
    loop.post([&loop] { loop.stop(); });
  });
  const auto [sleeps, microseconds] = sleeps_and_cpu();
  loop.run();
  EXPECT_LT(sleeps_and_cpu().first - sleeps, 10);
  EXPECT_LT(sleeps_and_cpu().second - microseconds, 50'000);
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

void run_one_turn(Loop& loop) {
  Timer end(loop, [&loop] { loop.stop(); });
  end.start_soon();
  loop.run();
}

TEST(Poll, OneThatGoesDuringATurnIsToldNothingMore) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  const std::array descriptors{Descriptor(ends[0]), Descriptor(ends[1])};
  Loop loop;
  int calls = 0;
  std::array<std::unique_ptr<Poll>, 2> polls;
  for (size_t side = 0; side < polls.size(); ++side) {
    polls.at(side) = std::make_unique<Poll>(loop, ends.at(side), [&, side](int) {
      ++calls;
      polls.at(1 - side).reset();
    });
    polls.at(side)->watch(UV_WRITABLE);
  }
  run_one_turn(loop);
  EXPECT_EQ(calls, 1);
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
    run_one_turn(loop);
    return seen;
  };
  EXPECT_EQ(reported_when_watching(UV_READABLE), 0);
  EXPECT_EQ(reported_when_watching(UV_READABLE | UV_WRITABLE), UV_WRITABLE);
  ASSERT_EQ(::write(far.get(), "x", 1), 1);
  EXPECT_EQ(reported_when_watching(UV_READABLE), UV_READABLE);
  EXPECT_EQ(reported_when_watching(UV_READABLE), UV_READABLE);
  EXPECT_EQ(reported_when_watching(0), 0);
}

// More than one wait can return.
TEST(Loop, ReadsAllInputThatCameBeforeATimersDeadline) {
  raise_descriptor_limit();
  for (const size_t count : {1U, 2500U}) {
    Loop loop;
    std::deque<Descriptor> ready;
    std::deque<Poll> polls;
    std::set<size_t> told;
    while (polls.size() < count) {
      polls
          .emplace_back(loop, ready.emplace_back(::eventfd(1, 0)).get(),
                        [&told, place = polls.size()](int) { told.insert(place); })
          .watch(UV_READABLE);
    }
    Timer timer(loop, [&] {
      EXPECT_EQ(told.size(), count);
      loop.stop();
    });
    timer.start(0s);
    loop.run();
  }
}

}  // namespace
}  // namespace rouse
