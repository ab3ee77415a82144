#include "kube/scale.h"

#include <gmock/gmock.h>

#include "kube/testing.h"

namespace rouse::kube {
namespace {

class ScaleTest : public testing::Test, protected ScriptedApi {
 protected:
  static Workload at(int version, unsigned replicas, unsigned generation = 1) {
    return {.name = "web",
            .version = std::to_string(version),
            .generation = generation,
            .replicas = replicas};
  }
  Scale deployment(unsigned replicas) {
    return {client,
            {.group = "apps", .version = "v1", .plural = "deployments"},
            "shop",
            at(9, replicas),
            [] {}};
  }
  Exchange next_patch(int version, int size) {
    Exchange patch = next();
    EXPECT_EQ(patch.method, "PATCH");
    EXPECT_EQ(patch.body,
              fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"spec":{{"replicas":{}}}}})",
                          version, size));
    return patch;
  }
  void finish(const Scale& workload) {
    wait_until([&] { return !workload.writing(); });
  }

  Client client{loop, http, {.server = server.url()}};
};

TEST_F(ScaleTest, WritesInOneRoundTripAndIgnoresALaggingWatch) {
  Scale web = deployment(0);
  web.write(0, 1);
  next_patch(9, 1).reply(200, scale(100, 1));
  finish(web);
  web.observe(at(99, 0));
  EXPECT_EQ(web.size(), 1);
  web.observe(at(101, 3));
  EXPECT_EQ(web.size(), 3);
  EXPECT_EQ(server.exchanges().size(), 1);
}

TEST_F(ScaleTest, TriesAgainAfterAConflictOnlyIfTheSizeIsUnchanged) {
  Scale web = deployment(0);
  web.write(0, 1);
  next_patch(9, 1).reply(409, "{}");
  next().reply(200, scale(10, 0));
  next_patch(10, 1).reply(409, "{}");
  next().reply(200, scale(11, 5));
  finish(web);
  EXPECT_EQ(web.size(), 5);
  EXPECT_FALSE(web.write_error());
  EXPECT_EQ(server.exchanges().size(), 4);
}

TEST_F(ScaleTest, AGrowthWaitsAsLongAsA429Asks) {
  Scale web = deployment(0);
  web.write(0, 1);
  const Exchange throttled = next_patch(9, 1);
  const Instant asked = loop.now();
  throttled.reply(429, "{}", "Retry-After: 1\r\n");
  finish(web);
  wait_until([&] {
    if (!web.writing()) {
      EXPECT_TRUE(web.write_error());
      web.write(0, 1);
    }
    return web.writing();
  });
  EXPECT_GE(loop.now() - asked, 1s);
  next_patch(9, 1).reply(200, scale(10, 1));
  finish(web);
  EXPECT_EQ(web.size(), 1);
}

TEST_F(ScaleTest, FollowsVersionsThatARestoreHasTurnedBack) {
  Scale web = deployment(2);
  web.observe(at(7, 0));
  EXPECT_EQ(web.size(), 0);

  web.write(0, 1);
  next_patch(7, 1).reply(409, "{}");
  next().reply(200, scale(5, 0));
  next_patch(5, 1).reply(200, scale(8, 1));
  finish(web);
  EXPECT_EQ(web.size(), 1);
}

TEST_F(ScaleTest, GivesUpOnEndlessConflicts) {
  handle = [](const Exchange& exchange) {
    exchange.reply(exchange.method == "PATCH" ? 409 : 200, scale(9, 0));
    return true;
  };
  Scale web = deployment(0);
  web.write(0, 1);
  finish(web);
  ASSERT_TRUE(web.write_error());
  EXPECT_FALSE(web.write_error()->refusal());
}

TEST_F(ScaleTest, AShrinkWhoseAnswerWasLostLastsUntilTheWatchTells) {
  Scale web = deployment(1);
  web.write(1, 0);
  next_patch(9, 0).cut();
  wait_until([&] { return web.write_error().has_value(); });
  web.observe(at(9, 1));
  EXPECT_TRUE(web.writing());
  web.observe(at(10, 0));
  EXPECT_FALSE(web.writing());
  EXPECT_EQ(web.size(), 0);
  EXPECT_FALSE(web.write_error());
}

TEST_F(ScaleTest, AShrinkThatConflictsWithItsOwnFirstCopyIsInDoubt) {
  Scale web = deployment(2);
  web.write(2, 3);
  next_patch(9, 3).reply(200, scale(10, 3));
  finish(web);

  web.write(3, 1);
  next_patch(10, 1).cut();
  next_patch(10, 1).reply(409, "{}");
  wait_until([&] { return web.write_error().has_value(); });
  EXPECT_TRUE(web.writing());
  web.observe(at(11, 1));
  EXPECT_FALSE(web.writing());
  EXPECT_EQ(web.size(), 1);
}

TEST_F(ScaleTest, AShrinkInDoubtEndsEvenIfTheWatchNeverTells) {
  Scale web = deployment(1);
  web.write(1, 0);
  next().reply(504, "{}");
  finish(web);
  EXPECT_EQ(web.size(), 1);
  EXPECT_TRUE(web.write_error());
}

TEST_F(ScaleTest, ReadsAnotherKindsSizeOnlyWhenItsSpecChanges) {
  Scale web(client, {.group = "a.test", .version = "v1", .plural = "widgets"}, "shop", at(9, 7),
            [] {});
  EXPECT_EQ(web.size(), std::nullopt);
  next().reply(200, scale(9, 0));
  wait_until([&] { return web.size() == 0U; });

  web.observe(at(10, 7));
  web.write(0, 1);
  next_patch(10, 1).reply(200, scale(11, 1));
  finish(web);

  web.observe(at(12, 7, 3));
  EXPECT_TRUE(web.behind());
  next().reply(200, scale(12, 4));
  wait_until([&] { return web.size() == 4U && !web.behind(); });
}

}  // namespace
}  // namespace rouse::kube
