#include "proxy/http2/websocket.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

namespace rouse::proxy::http2 {
namespace {

template <size_t size>
std::string to_base64(const std::array<unsigned char, size>& bytes) {
  std::array<unsigned char, 2 * size> text{};
  const int length = EVP_EncodeBlock(text.data(), bytes.data(), size);
  return {text.begin(), text.begin() + length};
}

}  // namespace

std::string new_websocket_key() {
  std::array<unsigned char, 16> nonce{};
  RAND_bytes(nonce.data(), nonce.size());
  return to_base64(nonce);
}

std::string websocket_accept(std::string_view key) {
  const std::string salted = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(), digest.data());
  return to_base64(digest);
}

}  // namespace rouse::proxy::http2
