// A client that costs more than it asks for is cut off, in flat memory, and others are served.

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

constexpr uint8_t whole_request = NGHTTP2_FLAG_END_HEADERS | NGHTTP2_FLAG_END_STREAM;

// No timeout ends a connection here, and requests for /cold are held.
struct Flooded {
  explicit Flooded(const std::string& timeouts = "request_head: 1h, client_idle: 1h",
                   const std::string& settings = "")
      : rouse(one_service(backend.driver(), settings,
                          "  cold: {process: {command: [sleep, '600']}, routes: [{path: /cold}]}\n"
                          "workers: 1\ntimeouts: {" +
                              timeouts + "}"),
              without_quarantine()) {
    EXPECT_EQ(bystander.fetch().body, "hello");
    memory_before = rouse.peak_memory();
  }

  void expect_no_harm() {
    EXPECT_EQ(bystander.fetch().body, "hello");
    EXPECT_LT(rouse.peak_memory(), memory_before + flat_memory);
  }

  // Sends all of it without reading, and returns what rouse has said by the time that it closes.
  std::string answers_to(const std::string& frames) {
    Connection client = rouse.connect();
    client.send(std::string(client_preface) + settings_frame({}) + frames);
    expect_no_harm();
    return client.read_to_end();
  }

  RunningBackend backend;
  Rouse rouse;
  Http2 bystander{rouse.connect()};
  size_t memory_before = 0;
};

std::string cold_block() { return field_block(to_http2(Request{.target = "/cold"})); }

std::string times_over(std::string_view bytes, size_t count) {
  std::string all;
  while (count-- > 0) {
    all += bytes;
  }
  return all;
}

std::string on_streams(StreamId count, const std::function<std::string(StreamId)>& frames) {
  std::string all;
  for (StreamId id = 1; id < 2 * count; id += 2) {
    all += frames(id);
  }
  return all;
}

TEST(Http2Flood, OfFramesThatLeadToNoAnswer) {
  const std::string upload = frame(NGHTTP2_HEADERS, NGHTTP2_FLAG_END_HEADERS, 1, cold_block());
  const std::map<std::string, std::string> floods{
      {"PING", frame(NGHTTP2_PING, 0, 0, "8 bytes.")},
      {"acknowledged PING", frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, "8 bytes.")},
      {"SETTINGS", settings_frame({{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 1}})},
      {"WINDOW_UPDATE", frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1))},
      {"PRIORITY", frame(NGHTTP2_PRIORITY, 0, 1, big_endian(0, 5))},
      {"empty DATA", data_frame(1, "", false)},
      {"unknown", frame(0x7a, 0, 0)}};
  Flooded stage;
  for (const auto& [kind, one] : floods) {
    SCOPED_TRACE(kind);
    EXPECT_NO_THROW(stage.answers_to(upload + times_over(one, 60'000)));
  }
  EXPECT_TRUE(stage.rouse.logs("which floods it with HTTP/2 frames"));
  EXPECT_TRUE(stage.rouse.holds(0, "cold"));
}

TEST(Http2Flood, ThatStopsAtTheWarningLosesNoRunningStream) {
  Scripted stage;
  Http2 client(stage.rouse.connect());
  const StreamId running = client.send({});
  Connection server = stage.backend.accept();
  server.read_request();
  for (int batch = 0; batch < 100 && !client.goaway(); ++batch) {
    client.connection().send(times_over(frame(0x7a, 0, 0), 1000));
    ASSERT_TRUE(client.ping());
  }
  EXPECT_EQ(client.goaway().value_or(Http2::Goaway{}).error, NGHTTP2_ENHANCE_YOUR_CALM);
  server.send(Response{.body = "finished"});
  EXPECT_EQ(client.read_response(running).body, "finished");
}

TEST(Http2Flood, OfEmptyContinuations) {
  Flooded stage;
  EXPECT_NO_THROW(stage.answers_to(frame(NGHTTP2_HEADERS, 0, 1, cold_block()) +
                                   times_over(frame(NGHTTP2_CONTINUATION, 0, 1), 60'000)));
}

TEST(Http2Flood, OfStreamsThatEitherSideResets) {
  Flooded stage;
  const std::string block = cold_block();
  EXPECT_NO_THROW(stage.answers_to(on_streams(10'000, [&](StreamId id) {
    return frame(NGHTTP2_HEADERS, whole_request, id, block) +
           frame(NGHTTP2_RST_STREAM, 0, id, big_endian(NGHTTP2_CANCEL));
  })));
  // nghttp2 counts only the client's resets, and these are rouse's.
  const std::string malformed = block + field_block({{"Upper-Case", "1"}});
  EXPECT_NO_THROW(stage.answers_to(on_streams(
      10'000, [&](StreamId id) { return frame(NGHTTP2_HEADERS, whole_request, id, malformed); })));
  EXPECT_TRUE(stage.rouse.holds(0, "cold"));
}

// RFC 7541, 6.1 and 6.2.1: a field of 4,000 bytes goes into the table, and one byte repeats it.
TEST(Http2Flood, OfHeadsThatHpackBlowsUp) {
  const std::string entry = '\x40' + field_block({{"x-a", pattern(4000)}}).substr(1);
  const auto bombs = [&entry](StreamId count, size_t copies) {
    const std::string repeats(copies, '\xbe');
    return on_streams(count, [&](StreamId id) {
      return frame(NGHTTP2_HEADERS, whole_request, id,
                   cold_block() + (id == 1 ? entry : "") + repeats);
    });
  };
  Flooded stage;
  EXPECT_THAT(stage.answers_to(bombs(1, 12'000)), Not(HasSubstr("too large")));  // 48 MB at once.
  EXPECT_NO_THROW(stage.answers_to(bombs(2000, 50)));
  EXPECT_TRUE(stage.rouse.logs("which floods it with HTTP/2 frames"));

  Http2 client(stage.rouse.connect());
  client.connection().send(bombs(1, 50));
  EXPECT_EQ(verdict(client.read_response(1)), "431 bad_request");
  EXPECT_EQ(stage.rouse.service("cold").state, "asleep");
}

TEST(SlowClients, HeadsThatNeverEndAreAllRefused) {
  Flooded stage("request_head: 500ms");
  std::vector<Connection> plain;
  std::vector<Http2> framed;
  for (int count = 0; count < 50; ++count) {
    plain.push_back(stage.rouse.connect());
    plain.back().send("GET / HTTP/1.1\r\nX-A: " + pattern(30'000));
    framed.emplace_back(stage.rouse.connect())
        .connection()
        .send(frame(NGHTTP2_HEADERS, 0, 1, cold_block()));
  }
  stage.expect_no_harm();
  for (Connection& client : plain) {
    EXPECT_EQ(verdict(client.read_response()), "408 bad_request");
  }
  for (Http2& client : framed) {
    EXPECT_NO_THROW(client.connection().read_to_end());
  }
}

TEST(SlowClients, BodiesThatStallAreAllRefused) {
  Flooded stage("client_idle: 1h", "timeouts: {stream_idle: 1s}");
  const Request upload{.method = "POST", .headers = {{"Content-Length", "1000000000"}}};
  std::vector<Connection> plain;
  Http2 framed(stage.rouse.connect());
  std::vector<StreamId> streams;
  for (int count = 0; count < 20; ++count) {
    plain.push_back(stage.rouse.connect());
    plain.back().send("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000000\r\n\r\n" +
                      pattern(30'000));
    streams.push_back(framed.begin(upload));
    framed.send_data(streams.back(), pattern(30'000));
  }
  stage.expect_no_harm();
  for (Connection& client : plain) {
    EXPECT_EQ(verdict(client.read_response()), "408 bad_request");
  }
  for (const StreamId id : streams) {
    EXPECT_EQ(verdict(framed.read_response(id)), "408 bad_request");
  }
}

TEST(SlowClients, ReadersThatStopCostLittleMemoryEach) {
  Flooded stage;
  const Request download{.target = "/bytes?count=1000000000"};
  Http2 framed(stage.rouse.connect(), Http2::Role::client,
               {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0}});
  std::vector<Connection> plain;
  for (int count = 0; count < 8; ++count) {
    EXPECT_EQ(framed.read_response_head(framed.send(download)).status, 200);
    plain.push_back(stage.rouse.send(download));
    EXPECT_EQ(plain.back().read_response_head().status, 200);
  }
  EXPECT_TRUE(throughout(a_moment, [&] { return stage.rouse.service().in_flight == 16; }));
  stage.expect_no_harm();
}

}  // namespace
}  // namespace rouse::conformance
