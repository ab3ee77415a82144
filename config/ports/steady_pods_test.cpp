#include "config/ports/steady_pods.h"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace rouse::config::ports {
namespace {

class PortsSteadyPods : public testing::Test {
 protected:
  bool lists_after(Duration time, std::vector<kube::EndpointSlice::Endpoint> endpoints) {
    now += time;
    pods.begin_round(now);
    return pods.has_steady_pod({.endpoints = std::move(endpoints)});
  }

  Instant now = Instant() + 1h;
  SteadyPods pods;
};

TEST_F(PortsSteadyPods, APodThatWasScaledAwayJustBeforeTheOptOutGetsNoCallsBack) {
  EXPECT_FALSE(lists_after(0s, {{.pod_uid = "old", .ready = true}}));
  EXPECT_FALSE(lists_after(2s, {{.pod_uid = "old", .ready = true, .terminating = true}}));
  EXPECT_EQ(pods.review_at(), end_of_time);

  EXPECT_FALSE(lists_after(4s, {{.pod_uid = "new", .ready = true}}));
  EXPECT_EQ(pods.review_at(), now + 5s);
  EXPECT_TRUE(lists_after(5s, {{.pod_uid = "new", .ready = true}}));
  EXPECT_EQ(pods.review_at(), end_of_time);
}

TEST_F(PortsSteadyPods, APodThatWasNotReadyInBetweenStartsAnew) {
  EXPECT_FALSE(lists_after(0s, {{.pod_uid = "a", .ready = true}}));
  EXPECT_FALSE(lists_after(3s, {{.pod_uid = "a"}}));
  EXPECT_FALSE(lists_after(3s, {{.pod_uid = "a", .ready = true}}));
  EXPECT_TRUE(lists_after(5s, {{.pod_uid = "b"}, {.pod_uid = "a", .ready = true}}));
}

}  // namespace
}  // namespace rouse::config::ports
