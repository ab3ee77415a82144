#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

TEST(Http2Client, ThatOpensNoStreamIsClosedAfterRequestHeadAndAGoaway) {
  Fixture fixture;
  EXPECT_EQ(fixture.time_until_closed(fixture.connect_http2()), 10s + 500ms);
}

TEST(Http2Client, IsKeptAliveForClientIdle) {
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  const FarEnd& client = fixture.connect_http2(http2_get(1));
  EXPECT_EQ(verdict_at(client), "200");
  EXPECT_EQ(fixture.time_until_closed(client), 75s + 500ms);
}

}  // namespace
}  // namespace rouse::proxy::test
