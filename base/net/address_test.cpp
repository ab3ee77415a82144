#include "base/net/address.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>

namespace rouse {
namespace {

Ip ip_from(std::string_view text) { return Ip::parse(text).value(); }

Ip ip_with_bit_flipped(const Ip& ip, unsigned bit) {
  Ip::Bytes bytes = ip.bytes();
  bytes.at(bit / 8) ^= static_cast<uint8_t>(0x80U >> (bit % 8));
  in6_addr address{};
  std::memcpy(&address, bytes.data(), bytes.size());
  return Ip(address);
}

Ip random_ip(std::mt19937& random) {
  const bool v4 = random() % 2 == 0;
  Ip ip = v4 ? Ip(in_addr{}) : Ip();
  for (unsigned bit = v4 ? 96 : 0; bit < 128; ++bit) {
    ip = random() % 2 == 0 ? ip_with_bit_flipped(ip, bit) : ip;
  }
  return ip;
}

TEST(Ip, HasOneFormForEachAddress) {
  EXPECT_EQ(ip_from("::ffff:10.1.2.3"), ip_from("10.1.2.3"));
  EXPECT_EQ(ip_from("::FFFF:a01:203").text(), "10.1.2.3");
  EXPECT_EQ(ip_from("FD00:0:0:0:0:0:0:1").text(), "fd00::1");
}

TEST(Ip, RefusesWhatIsNotExactlyAnAddress) {
  for (const char* text : {"", "1.2.3", "1.2.3.256", "01.2.3.4", " 1.2.3.4", "[::1]", "a.test"}) {
    EXPECT_FALSE(Ip::parse(text)) << text;
  }
  EXPECT_FALSE(Ip::parse(std::string("127.0.0.1") + '\0' + ".a.test"));
}

TEST(Ip, KnowsLoopbackAndUnspecifiedInBothFamilies) {
  EXPECT_TRUE(ip_from("127.9.8.7").is_loopback());
  EXPECT_TRUE(ip_from("::1").is_loopback());
  EXPECT_FALSE(ip_from("128.0.0.1").is_loopback());
  EXPECT_FALSE(ip_from("::127.0.0.1").is_loopback());
  EXPECT_TRUE(ip_from("0.0.0.0").is_unspecified());
  EXPECT_TRUE(ip_from("::").is_unspecified());
  EXPECT_FALSE(Ip::loopback_v4().is_unspecified());
}

TEST(Cidr, ContainsAnAddressExactlyIfThePrefixAgrees) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const Ip base = random_ip(random);
    const unsigned implied = base.is_v4() ? 96 : 0;
    const auto length = static_cast<unsigned>(random() % (129 - implied));
    const std::string text = fmt::format("{}/{}", base.text(), length);
    const Cidr range = Cidr::parse(text).value();
    EXPECT_EQ(range.text(), text);
    for (unsigned bit = 0; bit < 128; ++bit) {
      ASSERT_EQ(range.contains(ip_with_bit_flipped(base, bit)), bit >= implied + length)
          << text << ", bit " << bit;
    }
  }
}

TEST(Cidr, ReadsEverySpelling) {
  EXPECT_EQ(Cidr::parse("10.0.0.1"), Cidr::parse("10.0.0.1/32"));
  EXPECT_EQ(Cidr::parse("fd00::1").value().text(), "fd00::1/128");
  EXPECT_EQ(Cidr::parse("::ffff:10.0.0.0/104").value().text(), "10.0.0.0/8");
  EXPECT_EQ(Cidr::parse("::ffff:10.0.0.0/90").value().text(), "::ffff:10.0.0.0/90");
  for (const char* text : {"/8", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "::/129", "::/8/8"}) {
    EXPECT_FALSE(Cidr::parse(text)) << text;
  }
}

TEST(SocketAddress, SurvivesTheNativeAndTheWrittenForm) {
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    const SocketAddress address{.ip = random_ip(random), .port = static_cast<uint16_t>(random())};
    NativeAddress native = address.native();
    EXPECT_EQ(native.size, address.ip.is_v4() ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
    EXPECT_EQ(SocketAddress::from_native(native.get()), address) << address.text();

    const HostPort written = HostPort::parse(address.text()).value();
    EXPECT_EQ(ip_from(written.host), address.ip) << address.text();
    EXPECT_EQ(written.port, address.port);
  }
}

TEST(HostPort, ReadsNamesBracketsAndABarePort) {
  EXPECT_EQ(HostPort::parse("Web_1.A-b.test:80"), (HostPort{"web_1.a-b.test", 80}));
  EXPECT_EQ(HostPort::parse("[::]:0"), (HostPort{"::", 0}));
  EXPECT_EQ(HostPort::parse(":65535"), (HostPort{"", 65535}));
  for (const char* text : {"", "80", "a.test", "a:", "a:65536", "::1:80", "[a]:80", "[]:80",
                           "a b:80", "http://a:80"}) {
    EXPECT_FALSE(HostPort::parse(text)) << text;
  }
}

}  // namespace
}  // namespace rouse
