#include <sys/socket.h>

#include <algorithm>
#include <string>

#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

TEST(Http2Pool, ChecksInEachTurnThatAConnectionIsStillOpen) {
  Fixture fixture(web_service("protocol: http2"));
  fixture.serve = [](FarEnd& backend) {
    if (backend.output.empty()) {
      backend.output = write_frame(FrameType::settings, 0, 0, "");
    }
    const std::string frames =
        backend.input.substr(std::min(backend.input.size(), http2_preface.size()));
    for (const auto asked = read_http2(frames).messages; backend.answered < asked.size();) {
      backend.output += write_frame(FrameType::headers, end_headers | end_stream,
                                    asked[backend.answered++].stream, ":status 204");
    }
  };
  FarEnd& client = fixture.connect(post_request);
  fixture.send(client, post_request);
  EXPECT_EQ(fixture.backends.size(), 1);

  // It stops sending, but would still read a request.
  client.output += post_request;
  client.move(std::string::npos);
  ::shutdown(fixture.backends.at(0).socket.get(), SHUT_WR);
  fixture.settle();
  EXPECT_EQ(fixture.backends.size(), 2);
  EXPECT_THAT(fixture.outcomes(), testing::ElementsAre("3 x 204 proxied"));
}

}  // namespace
}  // namespace rouse::proxy::test
