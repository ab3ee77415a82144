#include "activator/status/status.h"

#include <gmock/gmock.h>

namespace rouse::activator {
namespace {

// A monitor has called once a minute, last at `called`.
Status monitored_status(Instant called, Duration later, Duration retention) {
  const Visit visit{called, *Ip::parse("10.0.3.7"), "GET", "/api", "Kuma/1.23"};
  return {.time = called + later,
          .state = State::awake,
          .scaled = true,
          .usage = {.last_end = called,
                    .last_visit = visit,
                    .visitors = {{visit, {called - 3min, called - 2min, called - 1min, called}}}},
          .sleeps_at = called + retention};
}

TEST(Explain, NamesAMonitorOnlyWhileItPreventsSleep) {
  const Instant called{1h};
  EXPECT_EQ(explain(monitored_status(called, 12s, 5min)),
            "awake: GET /api from 10.0.3.7 (Kuma/1.23) 12 s ago; sleeps in 4 min 48 s, but a "
            "request comes every 1 min: add a quiet rule?");
  EXPECT_THAT(explain(monitored_status(called, 2min, 5min)), testing::EndsWith("sleeps in 3 min"));
  EXPECT_THAT(explain(monitored_status(called, 12s, 30s)), testing::EndsWith("sleeps in 18 s"));
}

TEST(Explain, NamesEachOfTwoMonitors) {
  const Instant called{1h};
  Status status = monitored_status(called, 12s, 5min);
  const Instant last = called - 5s;
  status.usage.visitors.push_back({{last, Ip::loopback_v4(), "HEAD", "/", "Gatus"},
                                   {last - 135s, last - 90s, last - 45s, last}});
  EXPECT_THAT(
      explain(status),
      testing::EndsWith(", but HEAD / from 127.0.0.1 (Gatus) comes every 45 s, and GET "
                        "/api from 10.0.3.7 (Kuma/1.23) comes every 1 min: add quiet rules?"));
}

TEST(Explain, NamesTheOrderThatWokeItRatherThanAnOlderRequest) {
  Status status = monitored_status(Instant{1h}, 1h, 65min);
  status.woken_by = Visit{status.time - 3s, Ip::loopback_v4(), "POST", "/v1/services/a/wake", ""};
  EXPECT_EQ(explain(status),
            "awake: woken by POST /v1/services/a/wake from 127.0.0.1 3 s ago; sleeps in 5 min");
}

}  // namespace
}  // namespace rouse::activator
