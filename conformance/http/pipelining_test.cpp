#include <future>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

TEST(Pipelining, AnswersInOrderWhateverIsFaster) {
  const Served stage("routes: [{host: localhost}]");
  Connection client = stage.rouse.connect();
  client.send(to_http1(Request{.target = "/sleep?ms=50"}) +
              to_http1(Request{.headers = {{"Host", "b.test"}}}) +
              to_http1(Request{.method = "HEAD"}) + to_http1(numbered(1)) +
              to_http1(Request{.target = "/stream?count=2"}));
  EXPECT_EQ(client.read_response().body, "hello");
  EXPECT_EQ(verdict(client.read_response()), "404 no_route");
  EXPECT_EQ(client.read_response("HEAD").status, 200);
  EXPECT_EQ(client.read_response().body, numbered(1).body);
  EXPECT_EQ(client.read_response().body, "0\n1\n");
}

TEST(Pipelining, DeliversEachOfALongRunOnceThroughAWake) {
  constexpr size_t count = 1000;
  const Gated stage;
  std::string run;
  for (size_t id = 0; id < count; ++id) {
    run += to_http1(numbered(id));
  }
  Connection client = stage.rouse.connect();
  auto sending = std::async(std::launch::async, [&] { return client.send(run); });
  ASSERT_TRUE(stage.rouse.holds(1));
  stage.open_gate();
  for (size_t id = 0; id < count; ++id) {
    ASSERT_EQ(client.read_response().body, numbered(id).body);
  }
  EXPECT_TRUE(sending.get());
  EXPECT_THAT(misdelivered(stage.journal, count), testing::IsEmpty());
}

TEST(Pipelining, SurvivesALongRunOfRefusals) {
  constexpr size_t count = 10000;
  const Served stage("routes: [{host: b.test}]");
  std::string run;
  for (size_t i = 0; i < count; ++i) {
    run += "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
  }
  Connection client = stage.rouse.connect();
  auto sending = std::async(std::launch::async, [&] { return client.send(run); });
  for (size_t i = 0; i < count; ++i) {
    ASSERT_EQ(client.read_response().status, 404);
  }
  EXPECT_TRUE(sending.get());
}

TEST(Pipelining, StopsAtARequestThatAsksToClose) {
  const Served stage;
  Connection client = stage.rouse.connect();
  client.send(to_http1(Request{.headers = {{"Connection", "close"}}}) + to_http1(numbered(1)));
  EXPECT_EQ(client.read_response().body, "hello");
  EXPECT_TRUE(client.ends());
  EXPECT_EQ(stage.backend.journal().count("request"), 1U);
}

TEST(Pipelining, AnswersWhatCameBeforeAMalformedRequest) {
  const Served stage;
  Connection client = stage.rouse.connect();
  client.send(to_http1(Request{.target = "/sleep?ms=20"}) + "nonsense\r\n\r\n" +
              to_http1(numbered(1)));
  EXPECT_EQ(client.read_response().body, "hello");
  EXPECT_EQ(verdict(client.read_response()), "400 bad_request");
  EXPECT_TRUE(client.ends());
  EXPECT_EQ(stage.backend.journal().count("request"), 1U);
}

TEST(Pipelining, AnswersAllThatCameBeforeAHalfClose) {
  const Served stage;
  Connection client = stage.rouse.connect();
  client.send(to_http1(numbered(0)) + to_http1(numbered(1)) + to_http1(numbered(2)));
  client.half_close();
  for (size_t id = 0; id < 3; ++id) {
    EXPECT_EQ(client.read_response().body, numbered(id).body);
  }
  EXPECT_TRUE(client.ends());
}

}  // namespace
}  // namespace rouse::conformance
