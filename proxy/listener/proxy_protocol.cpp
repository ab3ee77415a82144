#include "proxy/listener/proxy_protocol.h"

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view text_signature = "PROXY ";
constexpr std::string_view binary_signature = "\r\n\r\n\0\r\nQUIT\n"sv;
constexpr size_t longest_text_header = 107;
constexpr size_t binary_prefix_size = 16;

constexpr ProxyHeader incomplete_header{.verdict = ProxyHeader::Verdict::incomplete};

bool could_start_with(std::string_view bytes, std::string_view signature) {
  return bytes.starts_with(signature) || signature.starts_with(bytes);
}

ProxyHeader parse_text_header(std::string_view bytes) {
  const size_t end = bytes.substr(0, longest_text_header).find("\r\n");
  if (end == std::string_view::npos) {
    return bytes.size() < longest_text_header ? incomplete_header : ProxyHeader{};
  }
  std::string_view line = bytes.substr(0, end).substr(text_signature.size());
  const std::string_view family = take_until(line, ' ');
  ProxyHeader header{.verdict = ProxyHeader::Verdict::valid, .size = end + 2};
  if (family == "UNKNOWN") {
    return header;
  }
  const auto take_address = [&line, family] {
    const std::string_view text = take_until(line, ' ');
    const bool v6 = text.find(':') != std::string_view::npos;
    return family == (v6 ? "TCP6" : "TCP4") ? Ip::parse(text) : std::nullopt;
  };
  header.client = take_address();
  const bool valid = header.client && take_address() &&
                     parse_number<uint16_t>(take_until(line, ' ')) && parse_number<uint16_t>(line);
  return valid ? header : ProxyHeader{};
}

template <typename Address>
std::optional<Ip> source_in(std::string_view addresses) {
  if (addresses.size() < 2 * (sizeof(Address) + sizeof(uint16_t))) {
    return std::nullopt;
  }
  Address source{};
  addresses.copy(reinterpret_cast<char*>(&source), sizeof(source));
  return Ip(source);
}

ProxyHeader parse_binary_header(std::string_view bytes) {
  constexpr unsigned local = 0x20;
  constexpr unsigned proxied = 0x21;
  constexpr unsigned tcp_v4 = 0x11;
  constexpr unsigned tcp_v6 = 0x21;
  if (bytes.size() < binary_prefix_size) {
    return incomplete_header;
  }
  const auto byte = [bytes](size_t at) -> size_t { return static_cast<uint8_t>(bytes[at]); };
  const size_t command = byte(12);
  const size_t family = byte(13);
  const size_t size = binary_prefix_size + (byte(14) << 8 | byte(15));
  if (command != local && command != proxied) {
    return {};
  }
  if (bytes.size() < size) {
    return incomplete_header;
  }
  ProxyHeader header{.verdict = ProxyHeader::Verdict::valid, .size = size};
  if (command == local || (family != tcp_v4 && family != tcp_v6)) {
    return header;
  }
  const std::string_view addresses = bytes.substr(0, size).substr(binary_prefix_size);
  header.client = family == tcp_v4 ? source_in<in_addr>(addresses) : source_in<in6_addr>(addresses);
  return header.client ? header : ProxyHeader{};
}

}  // namespace

ProxyHeader parse_proxy_header(std::string_view bytes) {
  if (could_start_with(bytes, text_signature)) {
    return parse_text_header(bytes);
  }
  return could_start_with(bytes, binary_signature) ? parse_binary_header(bytes) : ProxyHeader{};
}

}  // namespace rouse::proxy
