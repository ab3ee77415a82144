#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

// Leaves one idle connection in the pool.
FarEnd& warm_up(Fixture& fixture) {
  FarEnd& client = fixture.connect(get_request);
  fixture.send(fixture.backends.at(0), ok_response);
  client.input.clear();
  return client;
}

TEST(Upstream, AnIdleConnectionLastsForBackendKeepalive) {
  Fixture fixture;
  warm_up(fixture);
  EXPECT_EQ(fixture.time_until_closed(fixture.backends.at(0)), 1s);
}

TEST(Upstream, AConnectThatIsNotAnsweredIsTriedElsewhereAfterItsTimeout) {
  Fixture fixture;
  fixture.set_backends({1, 2});
  fixture.on_dial = [dials = 0](uint16_t) mutable {
    return ++dials == 1 ? Fixture::Dial::ignore : Fixture::Dial::accept;
  };
  fixture.serve = [](FarEnd& backend) { answer_with(backend); };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(fixture.time_until_answered(client), 5s);
  EXPECT_EQ(verdict_at(client), "200");
}

TEST(Upstream, AStaticBackendThatRefusesIsTriedUntilTheConnectTimeout) {
  Fixture fixture("services: {web: {static: {endpoints: ['127.0.0.1:1']}}}");
  int dials = 0;
  fixture.on_dial = [&dials](uint16_t) {
    ++dials;
    return Fixture::Dial::refuse;
  };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(fixture.time_until_answered(client), 5s);
  EXPECT_EQ(verdict_at(client), "503 no_backend");
  EXPECT_EQ(dials, 25);  // At once, then after 5, 10, 20 ... and from there every 250 ms.
}

TEST(Upstream, AGetOnAStaleConnectionIsRepeatedOnce) {
  Fixture fixture;
  FarEnd& client = warm_up(fixture);
  fixture.send(client, get_request);
  fixture.close(fixture.backends.at(0));
  EXPECT_THAT(fixture.backends.at(1).input, testing::StartsWith("GET / "));
  fixture.close(fixture.backends.at(1));
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 2);
}

TEST(Upstream, APostThatMayHaveBeenReadIsNeverRepeated) {
  Fixture fixture;
  FarEnd& client = warm_up(fixture);
  fixture.send(client, post_request);
  fixture.close(fixture.backends.at(0));
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(fixture.backends.size(), 1);
}

TEST(Upstream, ABodyIsKeptForARepeatUpTo64KiB) {
  for (const auto& [size, connections] : {std::pair{65'536U, 2U}, {65'537U, 1U}}) {
    Fixture fixture;
    FarEnd& client = warm_up(fixture);
    fixture.send(client, fmt::format("PUT / HTTP/1.1\r\nHost: h\r\nContent-Length: {}\r\n\r\n{}",
                                     size, std::string(size, 'b')));
    fixture.close(fixture.backends.at(0));
    ASSERT_EQ(fixture.backends.size(), connections);
    EXPECT_EQ(read_http1_requests(fixture.backends.back().input).messages.back().body.size(), size);
  }
}

TEST(Upstream, ARefusedStreamIsSentAgainEightTimes) {
  Fixture fixture(web_service("protocol: http2"));
  size_t refusals = 0;
  fixture.serve = [&refusals](FarEnd& backend) {
    if (backend.output.empty()) {
      backend.output = write_frame(FrameType::settings, 0, 0, "");
    }
    const std::string frames =
        backend.input.substr(std::min(backend.input.size(), http2_preface.size()));
    for (const auto asked = read_http2(frames).messages; backend.answered < asked.size();
         ++refusals) {
      backend.output +=
          write_frame(FrameType::rst_stream, 0, asked[backend.answered++].stream, {"\0\0\0\7", 4});
    }
  };
  const FarEnd& client = fixture.connect(post_request);
  EXPECT_EQ(verdict_at(client), "502 backend_error");
  EXPECT_EQ(refusals, 1 + 8);
}

}  // namespace
}  // namespace rouse::proxy::test
