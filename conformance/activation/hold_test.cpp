// The limits on requests that wait for a backend.

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

void expect_hold_full(const Response& response) {
  EXPECT_EQ(verdict(response), "503 hold_full");
  EXPECT_THAT(response.headers.get("Retry-After"),
              testing::Optional(testing::MatchesRegex("[0-9]+")));
}

TEST(Hold, RefusesTheNewestPastItsCount) {
  const Gated stage("hold: {requests: 5}");
  std::vector<Connection> clients;
  clients.reserve(5);
  for (size_t id = 0; id < 5; ++id) {
    clients.push_back(stage.rouse.send(numbered(id)));
  }
  ASSERT_TRUE(stage.rouse.holds(5));
  for (int i = 0; i < 8; ++i) {
    expect_hold_full(stage.rouse.fetch());
  }
  stage.open_gate();
  for (Connection& client : clients) {
    EXPECT_EQ(verdict(client.read_response()), "200");
  }
  EXPECT_THAT(misdelivered(stage.journal, 5), testing::IsEmpty());
}

TEST(Hold, RefusesPastItsBytesAndGetsThemBack) {
  constexpr size_t count = 20;
  constexpr size_t body = 50'000;
  const Gated stage("", "limits: {held_bytes: 256KiB}");
  for (int round = 0; round < 2; ++round) {
    std::vector<Connection> clients;
    for (size_t id = 0; id < count; ++id) {
      Connection client = stage.rouse.send(numbered(id, body));
      ASSERT_TRUE(eventually([&] {
        return !client.silent_for(5ms) ||
               std::cmp_greater(stage.rouse.service().held, clients.size());
      }));
      if (client.silent_for(20ms)) {
        clients.push_back(std::move(client));
      } else {
        expect_hold_full(client.read_response());
      }
    }
    EXPECT_GE(clients.size(), 3U);
    EXPECT_LE(stage.rouse.service().held, 6);
    clients.clear();
    ASSERT_TRUE(stage.rouse.holds(0));
  }
}

TEST(Hold, TimesOutEachRequestFromItsOwnArrival) {
  const Gated stage("hold: {timeout: 300ms}");
  Connection first = stage.rouse.send();
  std::this_thread::sleep_for(150ms);
  const Instant start = now();
  EXPECT_EQ(verdict(stage.rouse.fetch()), "504 hold_timeout");
  EXPECT_GE(now() - start, 300ms);
  EXPECT_EQ(verdict(first.read_response()), "504 hold_timeout");

  stage.open_gate();
  EXPECT_TRUE(stage.rouse.becomes("awake"));
  EXPECT_EQ(stage.journal.count("request"), 0U);
}

TEST(Hold, FreesThePlaceOfAClientThatLeaves) {
  const Gated stage("hold: {requests: 1}");
  for (const auto leave : {&Connection::close, &Connection::half_close, &Connection::reset}) {
    // Beyond 64 KiB rouse has stopped reading, and must notice all the same.
    for (const size_t body : {size_t{0}, size_t{100}, size_t{80'000}}) {
      SCOPED_TRACE(body);
      Connection client = stage.rouse.send(numbered(1, body));
      ASSERT_TRUE(stage.rouse.holds(1));
      (client.*leave)();
      ASSERT_TRUE(stage.rouse.holds(0));
    }
  }
  Connection patient = stage.rouse.send(numbered(0));
  ASSERT_TRUE(stage.rouse.holds(1));
  stage.open_gate();
  EXPECT_EQ(verdict(patient.read_response()), "200");
  EXPECT_EQ(stage.journal.count("request"), 1U);
}

TEST(Hold, KeepsABodyThatComesInPieces) {
  const Gated stage;
  Connection client = stage.rouse.connect();
  client.send("POST /echo HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk("a"));
  ASSERT_TRUE(stage.rouse.holds(1));
  client.send(chunk("b"));
  stage.open_gate();
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  client.send(chunk("c") + chunk(""));
  EXPECT_EQ(client.read_response().body, "abc");
}

TEST(Hold, DoesNotLimitAnAwakeService) {
  const Gated stage("hold: {requests: 1}, scale: {min: 1}");
  stage.open_gate();
  ASSERT_TRUE(stage.rouse.becomes("awake"));
  std::vector<Connection> clients;
  clients.reserve(20);
  for (int i = 0; i < 20; ++i) {
    clients.push_back(stage.rouse.send({.target = "/sleep?ms=50"}));
  }
  for (Connection& client : clients) {
    EXPECT_EQ(verdict(client.read_response()), "200");
  }
}

}  // namespace
}  // namespace rouse::conformance
