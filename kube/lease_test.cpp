#include "kube/lease.h"

#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "kube/testing.h"

namespace rouse::kube {
namespace {

class LeaseTest : public testing::Test, protected ScriptedApi {
 protected:
  LeaseTest() {
    handle = [this](const Exchange& exchange) {
      const bool follows = exchange.target.find("fieldSelector=") != std::string::npos;
      if (exchange.target.find("watch=") != std::string::npos) {
        watch = exchange;
      } else if (follows) {
        exchange.reply(200, list("1"));
      }
      return follows;
    };
  }

  static std::string held_by(std::string_view holder, int version, int seconds = 1) {
    return fmt::format(
        R"({{"metadata":{{"resourceVersion":"{0}"}},"spec":{{"holderIdentity":"{1}",)"
        R"("leaseDurationSeconds":{2},"renewTime":"{0}"}}}})",
        version, holder, seconds);
  }

  // `retry` is also the time limit of each call that releases the Lease.
  Lease start(Duration retry) {
    return {client, "n",   "l",
            "me",   [] {}, {.duration = 60s, .renew_deadline = 40s, .retry = retry}};
  }

  void expect_cleared_at_the_latest_version(const Lease& lease) {
    next().reply(200, held_by("me", 3));
    const Exchange release = next();
    EXPECT_EQ(release.body,
              R"({"metadata":{"resourceVersion":"3"},"spec":{"holderIdentity":null}})");
    release.reply(200, "{}");
    wait_until([&lease] { return !lease.releasing(); });
  }

  Client client{loop, http, {.server = server.url()}};
  std::optional<Exchange> watch;
};

TEST_F(LeaseTest, IsTakenOnlyOnceItsHolderHasBeenSilentForItsDuration) {
  Lease lease = start(10ms);
  next().reply(200, held_by("other", 1));
  next().reply(200, held_by("other", 2));
  const Instant renewed = loop.now();
  Exchange request = next();
  for (; request.method == "GET"; request = next()) {
    request.reply(200, held_by("other", 2));
  }
  EXPECT_GE(loop.now(), renewed + 1s);
  EXPECT_THAT(request.body, testing::HasSubstr(R"("resourceVersion":"2")"));
  EXPECT_FALSE(lease.held());
  request.reply(200, held_by("me", 3));
  wait_until([&] { return lease.held(); });
}

TEST_F(LeaseTest, AFollowerLearnsOfRenewalsAndOfAReleaseWithoutAsking) {
  const Lease lease = start(1h);
  next().reply(200, held_by("other", 1, 60));
  wait_until([&] { return watch && lease.holder() == "other"; });
  watch.value().begin_stream();
  watch.value().chunk(event("MODIFIED", held_by("third", 2, 60)));
  wait_until([&] { return lease.holder() == "third"; });
  EXPECT_THAT(requests, testing::IsEmpty());
  watch.value().chunk(event("MODIFIED", held_by("", 3)));
  next().reply(200, held_by("", 3));
  next().reply(200, held_by("me", 4));
  wait_until([&] { return lease.held(); });
}

TEST_F(LeaseTest, IsMadeIfItIsMissingAndLetGoWhenAnotherHasIt) {
  Lease lease = start(10ms);
  next().reply(404, "{}");
  const Exchange creation = next();
  EXPECT_EQ(creation.method + creation.target,
            "POST/apis/coordination.k8s.io/v1/namespaces/n/leases");
  creation.reply(201, held_by("me", 1));
  wait_until([&] { return lease.held(); });
  next().reply(409, "{}");
  next().reply(200, held_by("other", 2));
  wait_until([&] { return !lease.held(); });
  EXPECT_EQ(lease.holder(), "other");
}

TEST_F(LeaseTest, IsGivenUpAtOnceAndThenCleared) {
  Lease lease = start(1h);
  next().reply(200, held_by("", 1));
  next().reply(200, held_by("me", 2));
  wait_until([&] { return lease.held(); });
  lease.release();
  EXPECT_FALSE(lease.held());
  expect_cleared_at_the_latest_version(lease);
}

TEST_F(LeaseTest, IsClearedThoughARenewalIsOnItsWay) {
  Lease lease = start(1h);
  next().reply(200, held_by("me", 2));
  EXPECT_EQ(next().method, "PATCH");  // It lands, but is not answered.
  lease.release();
  expect_cleared_at_the_latest_version(lease);
}

}  // namespace
}  // namespace rouse::kube
