#include "activator/status/pollers.h"

#include <gmock/gmock.h>

#include <list>
#include <map>
#include <random>

#include "activator/gate/traffic.h"

namespace rouse::activator {
namespace {

using testing::ElementsAre;

// Requests that reach the workers at random, as new connections do.
class PollerSearch : public testing::Test {
 protected:
  static constexpr Instant begin{24h};

  void every(Duration period, const std::string& agent, const std::string& path = "/",
             Duration offset = 0s) {
    for (Instant time = begin + offset; time < end; time += period) {
      call(time + random() % 20 * 1ms, agent, path);
    }
  }
  void call(Instant time, const std::string& agent, const std::string& path = "/") {
    visits.emplace(time, Visit{time, Ip::loopback_v4(), "GET", path, agent});
  }

  // Each as "agent seconds".
  std::vector<std::string> found(size_t workers = 3, Duration later = 0s) {
    std::list<Traffic> gates;
    while (gates.size() < workers) {
      gates.emplace_back([](const Sample&) {});
    }
    for (const auto& [time, visit] : visits) {
      std::next(gates.begin(), static_cast<ptrdiff_t>(random() % workers))->note_visit(visit);
    }
    Usage usage;
    for (const Traffic& gate : gates) {
      usage.add({.visitors = gate.visitors()});
    }
    std::vector<std::string> names;
    for (const Poller& poller : find_pollers(usage.visitors, end + later)) {
      names.push_back(poller.latest.user_agent + " " +
                      std::to_string(std::chrono::round<std::chrono::seconds>(poller.period) / 1s));
    }
    return names;
  }

  Instant end = begin + 10min + 20s;
  std::multimap<Instant, Visit> visits;
  std::mt19937 random{1};
};

TEST_F(PollerSearch, TwoPollersAreToldApartEvenWhenTheyCallAtOnce) {
  every(1min, "kuma");
  every(5s, "prometheus", "/metrics");
  EXPECT_THAT(found(1), ElementsAre("prometheus 5", "kuma 60"));
  EXPECT_THAT(found(), ElementsAre("prometheus 5", "kuma 60"));
  EXPECT_THAT(found(3, 30s), ElementsAre("kuma 60"));
  EXPECT_THAT(found(3, 2min), ElementsAre());
}

TEST_F(PollerSearch, SoAreTwoThatLookAlike) {
  every(45s, "curl");
  every(1min, "curl", "/", 7s);
  EXPECT_THAT(found(), ElementsAre("curl 45", "curl 60"));
}

TEST_F(PollerSearch, APollOfSeveralRequestsIsOne) {
  for (int step = 0; step < 5; ++step) {
    every(1min, "browser", "/part" + std::to_string(step), step * 30ms);
    every(30s, "script", "/", step * 1s);
  }
  EXPECT_THAT(found(1), ElementsAre("script 30", "browser 60"));
  EXPECT_THAT(found(), ElementsAre("script 30", "browser 60"));
}

TEST_F(PollerSearch, OneThatIsAloneMayBeSomeSecondsOff) {
  for (const Duration ago : {190s, 135s, 70s, 10s}) {
    call(end - ago, "cron");
  }
  EXPECT_THAT(found(), ElementsAre("cron 60"));
}

TEST_F(PollerSearch, APollerMayAskForANewPathEachTime) {
  for (int round = 0; round <= 10; ++round) {
    call(begin + round * 1min, "robot", "/" + std::to_string(round));
  }
  call(end - 33s, "person");
  EXPECT_THAT(found(), ElementsAre("robot 60"));
}

TEST_F(PollerSearch, RequestsAtRandomSeldomPassForAPoller) {
  int mistaken = 0;
  for (int trial = 0; trial < 200; ++trial) {
    visits.clear();
    while (visits.size() < 30) {
      call(begin + random() % 620'000 * 1ms, "person");
    }
    mistaken += found().empty() ? 0 : 1;
  }
  EXPECT_LE(mistaken, 10);
}

}  // namespace
}  // namespace rouse::activator
