// What clients that do not read can make rouse hold.

#include <deque>

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

constexpr int most_streams = 256;
constexpr size_t response_size = 100'000;

// Its windows stay shut.
Http2 hoard(const Rouse& rouse) {
  Http2 client(rouse.connect(), Http2::Role::client, {{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 0}});
  for (int stream = 0; stream < most_streams; ++stream) {
    client.send({.target = fmt::format("/bytes?count={}", response_size)});
  }
  return client;
}

TEST(Hoarder, CostsUnder4MiBWhicheverProtocolItsBackendSpeaks) {
  raise_descriptor_limit();
  const Served front_of_http1("timeouts: {connect: 1m}");
  const Rouse front_of_http2(
      one_service("static: {endpoints: ['" + front_of_http1.rouse.address().text() + "']}",
                  "protocol: http2, timeouts: {connect: 1m}"));
  for (const Rouse* rouse : {&front_of_http1.rouse, &front_of_http2}) {
    constexpr int count = 4;
    ASSERT_EQ(verdict(rouse->fetch()), "200");
    const size_t before = rouse->memory();
    std::deque<Http2> hoarders;
    while (hoarders.size() < count) {
      Http2& client = hoarders.emplace_back(hoard(*rouse));
      for (StreamId id = 1; id < 2 * most_streams; id += 2) {
        ASSERT_EQ(client.read_response_head(id).status, 200);
      }
    }
    EXPECT_TRUE(
        throughout(a_moment, [&] { return rouse->service().in_flight == count * most_streams; }));
    EXPECT_LT(scrape(*rouse).at("rouse_buffer_bytes"), 3.5 * count * mebibyte);
    if (!is_sanitized()) {
      EXPECT_LT(rouse->memory(), before + (4 * mebibyte * count));
    }
  }
}

TEST(Hoarder, IsShedAtBufferBytesWhileOthersAreServed) {
  raise_descriptor_limit();
  const Served stage("timeouts: {connect: 1m}", "limits: {buffer_bytes: 6MiB}");
  Connection bystander = stage.rouse.connect();
  std::deque<Http2> hoarders;
  for (int count = 0; count < 6; ++count) {
    hoarders.push_back(hoard(stage.rouse));
    hoarders.back().read_response_head((2 * most_streams) - 1);
    EXPECT_EQ(bystander.fetch({.target = "/bytes?count=100000"}).body, pattern(response_size));
  }
  EXPECT_TRUE(stage.rouse.logs("limits.buffer_bytes ended a connection from 127.0.0.1 that held"));
  EXPECT_TRUE(
      eventually([&] { return scrape(stage.rouse).at("rouse_buffer_bytes") < 6.5 * mebibyte; }));
  EXPECT_GT(scrape(stage.rouse).at("rouse_cuts_total{setting=limits.buffer_bytes}"), 0);
}

TEST(BufferBytes, AreHalfOfALimitedAddressSpaceByDefault) {
  if (is_sanitized()) {
    GTEST_SKIP() << "a sanitizer needs terabytes of address space";
  }
  const Scripted stage("", "", {.prefix = {"sh", "-c", "ulimit -v 1048576; exec \"$@\"", "sh"}});
  EXPECT_EQ(scrape(stage.rouse).at("rouse_buffer_limit_bytes"), 512 * mebibyte);
}

}  // namespace
}  // namespace rouse::conformance
