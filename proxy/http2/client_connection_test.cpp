#include <nghttp2/nghttp2.h>

#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

TEST(Http2Client, ThatOpensNoStreamIsClosedAfterRequestHeadAndAGoaway) {
  Fixture fixture;
  EXPECT_EQ(fixture.time_until_closed(fixture.connect_http2()), 10s + 500ms);
}

TEST(Http2Client, WhoseHeadNeverEndsIsClosedAfterRequestHead) {
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  FarEnd& client = fixture.connect_http2(http2_get(1));
  fixture.pass(1min);
  fixture.send(client, write_frame(FrameType::headers, 0, 3, ":method GET"));
  EXPECT_EQ(fixture.time_until_closed(client), 10s);
  EXPECT_EQ(responses_at(client).size(), 1);
}

TEST(Http2Client, IsKeptAliveForClientIdle) {
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  const FarEnd& client = fixture.connect_http2(http2_get(1));
  EXPECT_EQ(verdict_at(client), "200");
  EXPECT_EQ(fixture.time_until_closed(client), 75s + 500ms);
}

TEST(Http2Client, ThatIsNewKeepsRequestHeadWhenOthersWait) {
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  FarEnd& client = fixture.connect_http2();
  fixture.rig.make_room();
  fixture.pass(9s);
  fixture.send(client, http2_get(1));
  EXPECT_EQ(verdict_at(client), "200");
  EXPECT_EQ(fixture.time_until_closed(client), 500ms);
}

std::string reset_frame(uint32_t stream, uint32_t error) {
  return write_frame(FrameType::rst_stream, 0, stream, big_endian(error, 4));
}

std::string goaway_frame(uint32_t last, uint32_t error) {
  return write_frame(FrameType::goaway, 0, 0, big_endian(last, 4) + big_endian(error, 4));
}

TEST(Http2Client, IsToldOfFramesOnAClosedStreamAndLosesNoOtherStream) {
  const std::string data = write_frame(FrameType::data, end_stream, 5, "x");
  const std::string priority = write_frame(FrameType::priority, 0, 9, big_endian(9, 4) + '\1');
  for (const auto& [frame, answer] : {std::pair{data, reset_frame(5, NGHTTP2_STREAM_CLOSED)},
                                      {http2_get(5), goaway_frame(5, NGHTTP2_STREAM_CLOSED)},
                                      {http2_get(3), goaway_frame(5, NGHTTP2_PROTOCOL_ERROR)},
                                      {priority, goaway_frame(5, NGHTTP2_PROTOCOL_ERROR)}}) {
    Fixture fixture;
    FarEnd& client = fixture.connect_http2(http2_get(1) + http2_get(5));
    fixture.send(client, reset_frame(5, NGHTTP2_CANCEL));
    fixture.send(client, frame);
    EXPECT_THAT(client.input, testing::EndsWith(answer));
    fixture.send(fixture.backends.at(0), ok_response);
    EXPECT_EQ(verdict_at(client), "200");
  }
}

// RFC 9113, 6.8.
TEST(Http2Client, HasHalfASecondToOpenAStreamThatCrossesTheFirstGoaway) {
  Fixture fixture;
  FarEnd& client = fixture.connect_http2(http2_get(1));
  fixture.rig.drain();
  fixture.settle();
  EXPECT_THAT(client.input, testing::EndsWith(goaway_frame(0x7fff'ffff, NGHTTP2_NO_ERROR)));
  fixture.pass(499ms);
  fixture.send(client, http2_get(3));
  fixture.pass(1ms);
  EXPECT_THAT(client.input, testing::EndsWith(goaway_frame(3, NGHTTP2_NO_ERROR)));
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  fixture.send(client, http2_get(5));
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("2 x 200 proxied"));
  EXPECT_TRUE(client.input_ended);
}

// The client may send that request again elsewhere.
TEST(Http2Client, HasNoRequestForwardedThatAWaitingGoawayCallsUnprocessed) {
  constexpr uint32_t size = 1 << 20;
  Fixture fixture;
  FarEnd& client =
      fixture.connect_http2(http2_get(1) + window_update(0, size) + window_update(1, size));
  client.reading = false;
  fixture.send(fixture.backends.at(0), sized_response(size));
  fixture.rig.drain();
  fixture.pass(1s);
  fixture.send(client, http2_get(3));
  client.reading = true;
  fixture.settle();
  EXPECT_THAT(client.input, testing::HasSubstr(goaway_frame(1, NGHTTP2_NO_ERROR)));
  EXPECT_EQ(fixture.backends.size(), 1);
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("1 x 200 proxied"));
}

std::string open_upload_frame(uint32_t stream) {
  return write_frame(FrameType::headers, end_headers, stream,
                     ":method POST\n:scheme http\n:authority h\n:path /");
}

TEST(Http2Client, MaySendOnAStreamUntilItHearsOfItsReset) {
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) {
    answer_with(backend, "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n");
  };
  FarEnd& client = fixture.connect_http2(open_upload_frame(1));
  EXPECT_THAT(client.input, testing::EndsWith(reset_frame(1, NGHTTP2_NO_ERROR)));
  client.input.clear();
  fixture.send(client, write_frame(FrameType::data, 0, 1, "x") +
                           write_frame(FrameType::headers, end_headers | end_stream, 1, "sum 1"));
  EXPECT_EQ(client.input, "");
}

TEST(Http2Client, MayFinishItsTrailersAfterItsStreamWasReset) {
  Fixture fixture;
  FarEnd& client = fixture.connect_http2(open_upload_frame(1));
  const std::string trailers =
      write_frame(FrameType::headers, end_headers | end_stream, 1, "a 1\nb 2");
  fixture.send(client, trailers.substr(0, trailers.size() - 2));
  fixture.send(fixture.backends.at(0), "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n");
  ASSERT_THAT(client.input, testing::EndsWith(reset_frame(1, NGHTTP2_NO_ERROR)));
  fixture.send(client, trailers.substr(trailers.size() - 2) + http2_get(3));
  fixture.send(fixture.backends.at(1), ok_response);
  EXPECT_EQ(verdict_at(client), "200");
}

TEST(Http2Client, GetsAWideWindowOnlyForALargeUploadThatIsBeingForwarded) {
  const std::string widening = window_update(1, widest_window - NGHTTP2_INITIAL_WINDOW_SIZE);
  for (const bool held : {false, true}) {
    Fixture fixture;
    if (held) {
      fixture.set_backends({});
    }
    FarEnd& client = fixture.connect_http2();
    client.input.clear();
    fixture.send(client, open_upload_frame(1) +
                             write_frame(FrameType::data, 0, 1, std::string(16'383, 'x')));
    EXPECT_EQ(client.input, "");
    fixture.send(client, write_frame(FrameType::data, 0, 1, "x"));
    EXPECT_EQ(client.input, held ? "" : widening);
    fixture.set_backends({1});
    EXPECT_EQ(client.input, widening);
  }
}

TEST(Http2Client, ThatReadsNoneOfItsResponsesCostsUnder4MiB) {
  Fixture fixture;
  fixture.serve = [response = sized_response(100'000)](FarEnd& backend) {
    answer_with(backend, response);
  };
  const std::ptrdiff_t before = block_bytes_in_use();
  fixture.connect_http2(http2_gets(256));
  EXPECT_EQ(fixture.backends.size(), 256);
  EXPECT_LT(block_bytes_in_use() - before,
            3 << 20);  // Its connections to the backend take the rest.
  EXPECT_THAT(fixture.outcomes(), testing::IsEmpty());
}

TEST(Http2Client, ResponsesTakeTurns) {
  const auto windows_of = [](size_t size) {
    return write_frame(FrameType::settings, 0, 0,
                       big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(size, 4));
  };
  Fixture fixture;
  fixture.serve = [](FarEnd& backend) { answer_with(backend, sized_response(60'000)); };
  FarEnd& client = fixture.connect_http2(windows_of(0) + http2_gets(2));
  fixture.send(client, windows_of(60'000));
  // The connection's window has room for one response and a tenth of the other.
  const std::vector<Message> responses = responses_at(client);
  ASSERT_EQ(responses.size(), 2);
  for (const Message& response : responses) {
    EXPECT_GE(response.body.size(), 16'384);
  }
}

TEST(Http2Client, AStreamMovesWhileAllOthersAreStalled) {
  Fixture fixture;
  fixture.serve = [response = sized_response(100'000)](FarEnd& backend) {
    answer_with(backend, response);
  };
  FarEnd& client = fixture.connect_http2(
      write_frame(FrameType::settings, 0, 0,
                  big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(0, 4)) +
      http2_gets(100));
  fixture.send(client, window_update(0, 1 << 20) + window_update(199, 1 << 20));
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("1 x 200 proxied"));
}

}  // namespace
}  // namespace rouse::proxy::test
