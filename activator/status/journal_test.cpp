#include "activator/status/journal.h"

#include <gmock/gmock.h>

#include <list>
#include <tuple>

#include "activator/status/sight_format.h"
#include "activator/testing/farm.h"

namespace rouse::activator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> told_in(const History& history) {
  std::vector<std::string> lines;
  lines.reserve(history.timeline.size());
  for (const TimelineEntry& entry : history.timeline) {
    lines.push_back(std::string(TimelineEntry::kind_names.at(static_cast<size_t>(entry.kind))) +
                    ": " + entry.text);
  }
  return lines;
}

Sample total_of(const History& history, size_t span) {
  Sample total;
  for (const Sample& sample : history.series.at(span).samples) {
    total.add(sample);
  }
  return total;
}

TEST(Journal, FollowsAServiceFromItsFirstUseAndHasNoTimer) {
  Farm farm({.retention = 10s});
  farm.run(1min, 1s);
  EXPECT_EQ(farm.context.history_room.bytes, 0);

  farm.web().gate(0).note_visit(farm.now(), Ip::loopback_v4(), "GET", "/a", "");
  farm.send(100s);
  farm.send(20s);
  farm.run(30s, 1s);
  EXPECT_THAT(farm.status_of(farm.web()).lately.load,
              ElementsAre(0, 0, 0, 0, 0, 2, 2, 2, 2, 1, 1, 0));
  farm.run(2min, 1s);
  ASSERT_EQ(farm.status_of(farm.web()).state, State::asleep);
  for (const FakeClock& thread : farm.threads) {
    EXPECT_FALSE(thread.has_timers());
  }

  const History history = farm.web().journal().history(farm.now());
  EXPECT_THAT(told_in(history), ElementsAre("wake: GET /a from 127.0.0.1", "sleep: idle for 10 s"));
  EXPECT_TRUE(history.timeline.front().wake);
  for (size_t span = 0; span < history_spans.size(); ++span) {
    EXPECT_DOUBLE_EQ(total_of(history, span).request_seconds, 120);
    EXPECT_EQ(total_of(history, span).requests, 2);
  }
  EXPECT_EQ(std::ranges::count(history.series[0].samples, 1U, &Sample::backends), 23);

  const History restored = read_history(write_history(history), farm.now()).value();
  EXPECT_EQ(write_history(restored), write_history(history));
}

TEST(Journal, TellsOfAStartByOthersAndOfABackendThatKeepsCrashing) {
  Farm farm({.retention = 1h});
  farm.platform.set_size(1);
  farm.run(1s);
  farm.platform.extra.last_restart = "it ran out of memory";
  for (int crashes = 0; crashes < 3; ++crashes) {
    ++farm.platform.extra.restarts;
    farm.platform.publish();
    farm.run(1min, 1s);
  }
  EXPECT_EQ(told_in(farm.web().journal().history(farm.now())).front(),
            "start: someone else has started it");
  EXPECT_THAT(farm.why(),
              HasSubstr("; a backend has crashed 3 times in the last 3 min: it ran out of memory"));
  farm.run(30min, 10s);
  EXPECT_THAT(farm.why(), testing::Not(HasSubstr("crashed")));
}

TEST(Journal, AFailedWakeIsStillToldOfOnceTheServiceIsAsleep) {
  Farm farm({.retention = 1h});
  farm.platform.writable = false;
  farm.platform.extra.failure = Failure{.cause = "no such image"};
  farm.platform.publish();
  farm.web().wake({}, std::nullopt);
  farm.run(6min, 1s);
  EXPECT_THAT(farm.why(),
              testing::ContainsRegex("^asleep .*last wake failed .* ago: no such image"));
  const History history = farm.web().journal().history(farm.now());
  EXPECT_TRUE(history.timeline.front().failed);
  EXPECT_EQ(told_in(history).back(), "failure: no such image");
}

TEST(Journal, IsBoundedForEachServiceAndInAll) {
  HistoryRoom room{.most_bytes = 150'000};
  std::list<Journal> journals;
  Instant now{24h};
  while (journals.size() < 4) {
    Journal& journal = journals.emplace_back(room);
    for (int step = 0; step < 300; ++step) {
      journal.add({.start = now, .length = 10min, .request_seconds = 1});
      journal.record_order(std::to_string(step) + std::string(1000, 'x'), "root", "", now += 10min);
    }
    const History history = journal.history(now);
    EXPECT_EQ(history.timeline.size(), History::most_entries);
    EXPECT_EQ(history.series[0].samples.size(), 120);
    EXPECT_EQ(history.series[2].samples.size(), 144);
    EXPECT_LE(room.bytes, room.most_bytes);
  }
  EXPECT_FALSE(journals.front().used());
  EXPECT_TRUE(journals.back().used());
  journals.clear();
  EXPECT_EQ(room.bytes, 0);
}

TEST(Journal, AScannerPushesOutNoHistory) {
  HistoryRoom room{.most_bytes = 10'000};
  std::list<Journal> journals;
  journals.emplace_back(room).add({.start = Instant(24h), .requests = 1});
  while (journals.size() < 100) {
    journals.emplace_back(room).add({.start = Instant(24h), .mishaps = {0, 0, 1}});
  }
  EXPECT_TRUE(journals.front().used());
}

TEST(Journal, TellsOfNoCrashFromBeforeItsTime) {
  HistoryRoom room;
  Journal journal(room);
  journal.sync(State::awake, 1, {.size = 1, .restarts = 3}, Instant(24h));
  EXPECT_THAT(told_in(journal.history(Instant(24h))), ElementsAre());
}

TEST(Journal, APeersLoadKeepsItsLevelWhereverItsStepsBegin) {
  const Span& span = history_spans.front();
  const Instant now{24h + 100ms};
  History other;
  other.series.front().samples = {{.start = now - 7s, .request_seconds = 5},
                                  {.start = now - 2s, .request_seconds = 2}};
  History own;
  own.merge(other, now);
  const std::vector<Sample> steps = own.series.front().in_full(span, now);
  EXPECT_NEAR(load_of(steps.back(), now), 1, 0.001);
  EXPECT_NEAR(load_of(steps.at(steps.size() - 2), now), 1, 0.001);
}

TEST(Journal, WhatTwoPeersHaveBothSeenIsToldOnce) {
  using Kind = TimelineEntry::Kind;
  const auto history_of = [](const std::vector<std::tuple<Duration, Kind, const char*>>& rows) {
    History history;
    for (const auto& [time, kind, text] : rows) {
      history.add({.time = Instant{24h} + time, .kind = kind, .text = text});
    }
    return history;
  };
  const History leader = history_of({{1s, Kind::start, "others"},
                                     {20s, Kind::crash, "oom"},
                                     {21s, Kind::crash, "oom"},
                                     {60s, Kind::sleep, "idle"},
                                     {62s, Kind::wake, "GET /b"}});
  const History follower = history_of({{0s, Kind::wake, "GET /a"},
                                       {20s, Kind::crash, "oom"},
                                       {21s, Kind::crash, "oom"},
                                       {61s, Kind::sleep, ""},
                                       {63s, Kind::wake, "GET /c"}});
  for (auto [own, other] : {std::pair(leader, follower), std::pair(follower, leader)}) {
    own.merge(other, Instant{25h});
    EXPECT_THAT(told_in(own), ElementsAre("wake: GET /a", "crash: oom", "crash: oom", "sleep: idle",
                                          "wake: GET /b"));
  }
}

}  // namespace
}  // namespace rouse::activator
