#include <gmock/gmock.h>

#include <string>

#include "proxy/testing/fixture.h"

// What a stop does with streams that may never end.
namespace rouse::proxy::test {
namespace {

void begin_stop(Fixture& fixture) {
  fixture.rig.drain();
  fixture.rig.dismiss_idle();
  fixture.settle();
}

struct OpenWebSocket {
  static constexpr const char* upgrade = "Connection: Upgrade\r\nUpgrade: WebSocket\r\n\r\n";

  OpenWebSocket() { fixture.send(backend, std::string("HTTP/1.1 101 OK\r\n") + upgrade); }

  void ask() { fixture.send(client, "\x81\x81maskq"); }
  void answer() { fixture.send(backend, "\x81\x01!"); }

  Fixture fixture;
  FarEnd& client = fixture.connect(std::string("GET / HTTP/1.1\r\nHost: h\r\n") + upgrade);
  FarEnd& backend = fixture.backends.at(0);
};

TEST(AtAStop, AnIdleWebSocketIsClosedAtOnceWhateverItsPings) {
  OpenWebSocket socket;
  socket.ask();
  socket.fixture.pass(5s);
  socket.fixture.send(socket.backend, "\x89\x01p");
  begin_stop(socket.fixture);
  EXPECT_THAT(socket.client.input, testing::EndsWith("p\x88\x02\x03\xE9"));
}

TEST(AtAStop, AWebSocketsClientGetsTheAnswerThatItAwaits) {
  OpenWebSocket socket;
  socket.ask();
  begin_stop(socket.fixture);
  socket.fixture.pass(4500ms);
  socket.answer();
  EXPECT_LE(socket.fixture.time_until_closed(socket.client), 250ms);
  EXPECT_THAT(socket.client.input, testing::EndsWith("!\x88\x02\x03\xE9"));
}

TEST(AtAStop, AWebSocketThatNeverPausesIsClosedAllTheSame) {
  for (const bool client_speaks : {false, true}) {
    OpenWebSocket socket;
    begin_stop(socket.fixture);
    Duration lasted = 0s;
    for (; !socket.client.input_ended && lasted < 20s; lasted += 1s) {
      client_speaks ? socket.ask() : socket.answer();
      socket.fixture.pass(1s);
    }
    EXPECT_EQ(lasted, client_speaks ? 10s : 4s);
  }
}

TEST(AtAStop, AWebSocketIsClosedOnlyWhenNeitherSideIsInsideAFrame) {
  OpenWebSocket socket;
  auto& [fixture, client, backend] = socket;
  fixture.send(backend, "\x81\x04hi");
  fixture.send(client, "\x81\x82maskh");
  begin_stop(fixture);
  fixture.pass(10s);
  fixture.send(backend, "!!");
  fixture.pass(10s);
  EXPECT_FALSE(client.input_ended);
  fixture.send(client, "i");
  EXPECT_LE(fixture.time_until_closed(client), 250ms);
  EXPECT_THAT(client.input, testing::EndsWith("hi!!\x88\x02\x03\xE9"));
  EXPECT_THAT(backend.input, testing::HasSubstr("maskhi\x88\x82"));
}

TEST(AtAStop, AnEventStreamEndsOnceItIsSilentUnlessItAnswersAPost) {
  Fixture fixture;
  const FarEnd& subscriber = fixture.connect(get_request);
  const FarEnd& asker = fixture.connect(post_request);
  for (FarEnd& backend : fixture.backends) {
    fixture.send(backend,
                 "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                 "Transfer-Encoding: chunked\r\n\r\n");
  }
  begin_stop(fixture);
  for (int second = 0; second < 5; ++second) {
    fixture.pass(1s);
    fixture.send(fixture.backends.at(0), "2\r\n:\n\r\n");
  }
  EXPECT_EQ(fixture.time_until([&] { return subscriber.input.ends_with("\r\n0\r\n\r\n"); }),
            2250ms);
  EXPECT_EQ(fixture.time_until_closed(subscriber), drain_grace);
  fixture.pass(20s);
  EXPECT_FALSE(asker.input_ended);
}

TEST(AtAStop, ATunnelEndsOnceItIsSilentAndOwesNoAnswer) {
  Fixture fixture("listeners: [{address: '127.0.0.1:5432', tcp: web}]\n" + web_service());
  const FarEnd& client = fixture.connect("query");
  begin_stop(fixture);
  fixture.pass(20s);
  EXPECT_FALSE(client.input_ended);
  fixture.send(fixture.backends.at(0), "rows");
  EXPECT_EQ(fixture.time_until_closed(client), 2250ms);
  EXPECT_EQ(client.input, "rows");
  EXPECT_TRUE(fixture.backends.at(0).input_ended);
}

TEST(AtAStop, ATunnelThatCarriesTlsIsWaitedFor) {
  Fixture fixture("listeners: [{address: '127.0.0.1:5432', tcp: web}]\n" + web_service());
  const FarEnd& client = fixture.connect("\x16\x03 a handshake and a request");
  fixture.send(fixture.backends.at(0), "a ticket");
  begin_stop(fixture);
  fixture.pass(20s);
  EXPECT_FALSE(client.input_ended);
}

}  // namespace
}  // namespace rouse::proxy::test
