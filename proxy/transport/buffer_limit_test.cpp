#include "proxy/transport/buffer_limit.h"

#include <random>

#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {
namespace {

TEST(Shedding, TakesTheHeaviestConnectionOfTheHeaviestAddressUntilEnoughIsFree) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<Holding> holdings(random() % 20);
    for (Holding& holding : holdings) {
      holding = {.client = Ip(in_addr{static_cast<uint32_t>(random() % 4)}),
                 .bytes = random() % 100};
    }
    const auto total_of = [&holdings](const Ip& client) {
      size_t total = 0;
      for (const Holding& holding : holdings) {
        total += holding.client == client ? holding.bytes : 0;
      }
      return total;
    };
    const size_t excess = random() % 1000;
    size_t freed = 0;
    for (const size_t place : choose_heaviest(holdings, excess)) {
      Holding& chosen = holdings.at(place);
      ASSERT_LT(freed, excess) << seed;
      for (const Holding& other : holdings) {
        ASSERT_GE(total_of(chosen.client), total_of(other.client)) << seed;
        ASSERT_TRUE(other.client != chosen.client || other.bytes <= chosen.bytes) << seed;
      }
      freed += std::exchange(chosen.bytes, 0);
    }
    EXPECT_TRUE(freed >= excess ||
                std::ranges::count(holdings, 0, &Holding::bytes) == std::ssize(holdings))
        << seed;
  }
}

TEST(Shedding, KeepsEveryKindOfHoardWithinTheLimitAndSparesOthers) {
  const std::string big(60'000, 'b');
  const std::vector<std::function<void(Fixture&)>> hoards{
      [](Fixture& fixture) { fixture.connect_http2(http2_gets(3), "10.6.6.6"); },
      [&](Fixture& fixture) { fixture.connect("GET / HTTP/1.1\r\nA: " + big, "10.6.6.6"); },
      [&](Fixture& fixture) {
        fixture.connect("PUT /never HTTP/1.1\r\nHost: h\r\nContent-Length: 60000\r\n\r\n" + big,
                        "10.6.6.6");
      },
      [](Fixture& fixture) {
        FarEnd& client = fixture.connect("", "10.6.6.6");
        client.reading = false;
        fixture.send(client, get_request);
      }};
  for (const auto& hoard : hoards) {
    Fixture fixture(web_service() + "limits: {buffer_bytes: 4MiB}");
    const FarEnd& patient =
        fixture.connect("PUT /never HTTP/1.1\r\nHost: h\r\nContent-Length: 60000\r\n\r\n" + big);
    fixture.serve = [response = sized_response(200'000)](FarEnd& backend) {
      if (backend.input.starts_with("GET")) {
        answer_with(backend, response);
      }
    };
    for (int count = 0; count < 80; ++count) {
      hoard(fixture);
      ASSERT_LT(block_bytes_in_use(), (4 << 20) + (512 << 10)) << count;
    }
    EXPECT_THAT(fixture.cuts(), testing::ElementsAre(testing::EndsWith("limits.buffer_bytes")));
    EXPECT_TRUE(responses_at(fixture.connect(get_request)).at(0).complete);
    fixture.send(fixture.backends.at(0), ok_response);
    EXPECT_EQ(verdict_at(patient), "200");
  }
}

TEST(Shedding, SeesWhatIdleHttp2ConnectionsHold) {
  Fixture fixture(web_service() + "limits: {buffer_bytes: 4MiB}");
  const FarEnd& patient = fixture.connect(get_request);
  for (int count = 0; count < 1500; ++count) {
    auto [near, far] = socket_pair();
    fixture.rig.accept(std::move(near), Ip::parse("10.6.6.6").value());
    fixture.clients.push_back(
        {.socket = std::move(far),
         .output = std::string(http2_preface) + write_frame(FrameType::settings, 0, 0, "")});
  }
  fixture.settle();
  EXPECT_LT(block_bytes_in_use(), (4 << 20) + (512 << 10));
  fixture.send(fixture.backends.at(0), ok_response);
  EXPECT_EQ(verdict_at(patient), "200");
}

}  // namespace
}  // namespace rouse::proxy::test
