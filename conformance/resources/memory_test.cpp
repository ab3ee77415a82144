// What clients can make rouse hold, and that it gives that back.

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/pairs.h"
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

TEST(Flood, LeavesNoMemoryBehindWhateverItWasMadeOf) {
  if (is_sanitized()) {
    GTEST_SKIP() << "a sanitizer has its own allocator";
  }
  raise_descriptor_limit();
  const std::string filler(60'000, 'x');
  const Request upload{.method = "POST", .body = filler};
  const auto begin_head = [&filler](Party& client) {
    client.connection().send("GET / HTTP/1.1\r\nX: " + filler);
  };
  const auto be_held = [&upload](Party& client) { client.send(upload); };
  struct Kind {
    ProtocolPair pair;
    std::function<void(Party&)> act;
  };
  const std::vector<Kind> kinds{{.act = begin_head},
                                {.act = be_held},
                                {.pair = {.http2_client = true, .tls = true}, .act = be_held}};
  std::deque<Wiring> wirings;
  std::deque<Rouse> rouses;
  std::vector<size_t> before;
  std::vector<std::unique_ptr<Party>> bystanders;
  for (const auto& [pair, act] : kinds) {
    const Wiring& wiring = wirings.emplace_back(pair);
    const Rouse& rouse = rouses.emplace_back(
        one_service("process: {command: [sleep, '600']}", "", wiring.settings()));
    bystanders.push_back(wiring.connect(rouse));
    before.push_back(rouse.memory());
    std::vector<std::unique_ptr<Party>> flood;
    while (flood.size() < 250) {
      act(*flood.emplace_back(wiring.connect(rouse)));
    }
    ASSERT_TRUE(eventually([&] { return rouse.memory() > before.back() + (12 * mebibyte); }));
    // These lie above the flood in the heap, which therefore cannot just shrink.
    for (int count = 0; count < 8; ++count) {
      act(*bystanders.emplace_back(wiring.connect(rouse)));
    }
    for (const auto& client : flood) {
      client->connection().reset();
    }
  }
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    EXPECT_TRUE(eventually([&] { return rouses[kind].memory() < before[kind] + (6 * mebibyte); }))
        << kind << ": " << before[kind] << " bytes before, and now " << rouses[kind].memory();
  }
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
