#include <string>

#include "proxy/testing/two_services.h"

namespace rouse::proxy::test {
namespace {

// The first service dozes, and has port 1. The second does not, and has port 2.
struct BesideDozer : Fixture {
  BesideDozer()
      : Fixture(R"(
services:
  llm:
    process: {command: [x]}
    doze: {pause: {post: "/sleep?level=1"}, resume: [{command: [x]}, {post: /wake_up}]}
    routes:
      - {path: /}
      - {path: /api, strip_prefix: true}
      - {path: /nap, rewrite: {path: /sleep}}
      - {path: /v1, model: m, strip_prefix: true}
  web:
    process: {command: [x]}
    routes:
      - {path: /own, strip_prefix: true}
      - {path: /split, strip_prefix: true, split: {llm: 1}}
      - {path: /copy, strip_prefix: true, mirror: {service: llm}}
)") {
    serve = answer_with_port;
    set_backends({2}, 1);
  }

  std::string verdict_of(const std::string& line) {
    return verdict_at(
        connect(line + " HTTP/1.1\r\nHost: h\r\nContent-Length: 13\r\n\r\n" + R"({"model":"m"})"));
  }
};

TEST(DozePaths, NoSpellingOrRouteLeadsThere) {
  BesideDozer fixture;
  for (const char* line :
       {"POST /sleep", "GET /sleep?level=2", "PUT /wake_up", "POST /sleep/", "POST //sleep",
        "POST /SLEEP", "POST /sl%65ep", "POST /sl%2565ep", "POST /%2Fsleep", "POST /sleep;a",
        "POST /sleep%00.png", "POST //a/sleep", "POST /a/%252e%252e/sleep", "POST http://h/sleep",
        "POST /api/sleep", "POST /nap", "POST /v1/wake_up", "POST /split/sleep"}) {
    EXPECT_EQ(fixture.verdict_of(line), "404 no_route") << line;
  }
  EXPECT_EQ(fixture.verdict_of("POST /copy/sleep"), "200");
  ASSERT_EQ(fixture.backends.size(), 1);
  EXPECT_EQ(fixture.backends.front().port, 2);
  EXPECT_FALSE(fixture.rig.has_noticed());
}

TEST(DozePaths, OtherPathsAndServicesAreNotAffected) {
  BesideDozer fixture;
  for (const char* line : {"POST /sleepy", "POST /a/sleep", "GET /sleep/a", "GET /a%2Fb?/sleep",
                           "POST /own/sleep", "POST /v1/chat"}) {
    EXPECT_EQ(fixture.verdict_of(line), "200") << line;
  }
}

}  // namespace
}  // namespace rouse::proxy::test
