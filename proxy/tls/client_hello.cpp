#include "proxy/tls/client_hello.h"

#include <cstdint>

#include "certs/acme/challenges.h"

namespace rouse::proxy {
namespace {

constexpr size_t longest_hello = size_t{128} << 10;
constexpr size_t record_header_size = 5;
constexpr size_t message_header_size = 4;
constexpr size_t client_hello_type = 1;
constexpr size_t server_name_extension = 0;
constexpr size_t alpn_extension = 16;
constexpr size_t host_name_type = 0;

// Reads TLS's big-endian numbers and counted vectors. Past the end it reads nothing.
struct TlsCursor {
  std::string_view rest;

  std::string_view take(size_t size) {
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(taken.size());
    return taken.size() == size ? taken : "";
  }
  size_t number(size_t size) {
    size_t value = 0;
    for (const char byte : take(size)) {
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }
  TlsCursor vector(size_t length_size) { return {take(number(length_size))}; }
};

// RFC 8446, 4.1.2. Empty if it has none.
TlsCursor extension_in_hello(TlsCursor hello, size_t wanted) {
  hello.take(2 + 32);  // The version and the random.
  hello.vector(1);     // The session id.
  hello.vector(2);     // The cipher suites.
  hello.vector(1);     // The compression methods.
  for (TlsCursor extensions = hello.vector(2); !extensions.rest.empty();) {
    const size_t type = extensions.number(2);
    if (const TlsCursor data = extensions.vector(2); type == wanted) {
      return data;
    }
  }
  return {};
}

// RFC 6066, 3.
std::string_view name_in_hello(TlsCursor hello) {
  TlsCursor names = extension_in_hello(hello, server_name_extension).vector(2);
  return names.number(1) == host_name_type ? names.vector(2).rest : "";
}

}  // namespace

std::optional<std::string_view> ClientHelloReader::server_name(std::string_view bytes) {
  while (bytes.size() - joined_ >= record_header_size) {
    TlsCursor record{bytes.substr(joined_)};
    if (record.take(3).front() != tls_handshake_record) {
      return "";
    }
    const size_t size = record.number(2);
    if (size > record.rest.size()) {
      break;
    }
    message_.append(record.take(size));
    joined_ += record_header_size + size;

    if (TlsCursor message{message_.view()}; message_.size() >= message_header_size) {
      if (message.number(1) != client_hello_type) {
        return "";
      }
      if (const size_t length = message.number(3); length <= message.rest.size()) {
        return name_in_hello({message.take(length)});
      }
    }
  }
  return bytes.size() > longest_hello ? std::optional<std::string_view>("") : std::nullopt;
}

bool ClientHelloReader::asks_for_challenge() const {
  TlsCursor message{message_.view()};
  message.take(1);
  return certs::acme::Challenges::is_tls_offer(
      extension_in_hello(message.vector(3), alpn_extension).rest);
}

}  // namespace rouse::proxy
