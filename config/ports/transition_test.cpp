#include "config/ports/transition.h"

#include <gtest/gtest.h>

#include "config/ports/failure_detector.h"

namespace rouse::config::ports {
namespace {

constexpr Instant transition_start = Instant() + 1h;

Transition joined_transition() {
  Transition transition;
  transition.join(transition_start);
  transition.advance({.listed_in = 9}, transition_start);
  return transition;
}

TEST(PortsTransition, AReplicaJoinsOnceItIsListedOrThatStopsMakingProgress) {
  EXPECT_TRUE(joined_transition().joined());
  Transition transition;
  transition.join(transition_start);
  transition.advance({.recorded = false}, transition_start);
  transition.advance({.missing_from = 9}, transition_start + 20s);
  transition.advance({.missing_from = 8}, transition_start + 40s);
  EXPECT_FALSE(transition.joined());
  EXPECT_EQ(transition.next_deadline(transition_start + 40s), transition_start + 70s);
  EXPECT_FALSE(transition.advance({.missing_from = 8}, transition_start + 70s));
  EXPECT_TRUE(transition.joined());
}

TEST(PortsTransition, AReplicaLingersFromWhenTheLastSliceHasDroppedIt) {
  Transition transition = joined_transition();
  transition.leave(5s, transition_start);
  transition.advance({.listed_in = 4, .has_successor = true}, transition_start + 9s);
  transition.advance({.has_successor = true}, transition_start + 18s);
  EXPECT_FALSE(transition.has_left(transition_start + 22s));
  EXPECT_TRUE(transition.has_left(transition_start + 23s));
}

TEST(PortsTransition, TheLastReplicaServesWhileItLingersAndAnOutageDoesNotKeepIt) {
  Transition transition = joined_transition();
  transition.leave(5s, transition_start);
  transition.advance({.listed_in = 9}, transition_start + 4s);
  EXPECT_EQ(transition.stage(), Replica::Stage::leaving);
  transition.advance({.listed_in = 9}, transition_start + 5s);
  EXPECT_EQ(transition.stage(), Replica::Stage::closing);
  EXPECT_FALSE(transition.has_left(transition_start + 14s));
  transition.advance({.recorded = false, .listed_in = 9}, transition_start + 15s);
  EXPECT_TRUE(transition.has_left(transition_start + 15s));
}

TEST(PortsTransition, ACrashOrAHangCountsAtOnceAndAFirewallOrAStopDoesNot) {
  using enum BeaconWatch::State;
  using enum Vitals::Pod;
  const auto grace = [](const Vitals& vitals) { return vitals.gone_at() - vitals.last_sign; };
  EXPECT_EQ(grace({.beacon = out, .pod = ready}), 0s);
  EXPECT_EQ(grace({.beacon = lit, .pod = unready, .was_ready = true}), 0s);
  EXPECT_EQ(grace({.beacon = silent, .pod = absent}), 3s);
  EXPECT_GT(grace({.beacon = refused, .pod = ready}), 1h);
  EXPECT_GT(grace({.beacon = lit, .pod = unready}), 1h);
  EXPECT_GT(grace({.beacon = lit, .pod = unready, .was_ready = true, .stopping = true}), 1h);
}

}  // namespace
}  // namespace rouse::config::ports
