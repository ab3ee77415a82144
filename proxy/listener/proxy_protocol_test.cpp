#include "proxy/listener/proxy_protocol.h"

#include <gtest/gtest.h>

namespace rouse::proxy {
namespace {

using namespace std::string_literals;
using Verdict = ProxyHeader::Verdict;

std::string binary_header(char command, char family, const std::string& rest) {
  return "\r\n\r\n\0\r\nQUIT\n"s + command + family + '\0' + static_cast<char>(rest.size()) + rest;
}

TEST(ProxyHeader, IsIncompleteUntilItsLastByteAndTakesNoMore) {
  const std::string ports = "\x01\x02\x01\xbb";
  const std::vector<std::pair<std::string, std::optional<Ip>>> cases{
      {"PROXY TCP4 192.0.2.7 192.0.2.1 50000 443\r\n", Ip::parse("192.0.2.7")},
      {"PROXY TCP6 2001:db8::7 2001:db8::1 1 2\r\n", Ip::parse("2001:db8::7")},
      {"PROXY UNKNOWN\r\n", std::nullopt},
      {binary_header(0x21, 0x11, "\xc0\0\2\7\xc0\0\2\1"s + ports + "\4\0\1x"s),
       Ip::parse("192.0.2.7")},
      {binary_header(0x21, 0x21, std::string(15, '\0') + '\1' + std::string(16, 'a') + ports),
       Ip::loopback_v6()},
      {binary_header(0x20, 0x00, ""), std::nullopt},
  };
  for (const auto& [bytes, client] : cases) {
    for (size_t size = 1; size < bytes.size(); ++size) {
      EXPECT_EQ(parse_proxy_header(bytes.substr(0, size)).verdict, Verdict::incomplete);
    }
    const ProxyHeader header = parse_proxy_header(bytes + "GET / HTTP/1.1\r\n");
    EXPECT_EQ(header.verdict, Verdict::valid);
    EXPECT_EQ(header.size, bytes.size());
    EXPECT_EQ(header.client, client);
  }
}

TEST(ProxyHeader, AnythingElseIsInvalid) {
  for (const std::string& bytes :
       {"GET / HTTP/1.1\r\n"s, "PROXY TCP4 192.0.2.7 192.0.2.1 1\r\n"s,
        "PROXY TCP4 192.0.2.7 192.0.2.1 1 65536\r\n"s, "PROXY TCP4 name 192.0.2.1 1 2\r\n"s,
        "PROXY TCP4 192.0.2.7\0x 192.0.2.1 1 2\r\n"s, "PROXY UNKNOWN " + std::string(100, 'x'),
        binary_header(0x11, 0x11, ""), binary_header(0x21, 0x11, "short")}) {
    EXPECT_EQ(parse_proxy_header(bytes).verdict, Verdict::invalid) << bytes;
  }
}

}  // namespace
}  // namespace rouse::proxy
