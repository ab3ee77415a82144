#include "base/text/base64.h"

#include <openssl/evp.h>

#include <cstddef>
#include <utility>

namespace rouse {

// OpenSSL wants whole groups of four, and decodes the padding as zeros.
std::optional<std::string> decode_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1 || text.find('=') != std::string_view::npos) {
    return std::nullopt;
  }
  std::string padded(text);
  padded.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(padded.data()),
                                   static_cast<int>(padded.size()));
  if (std::cmp_not_equal(size, bytes.size())) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text(bytes.size() * 4 / 3 + 5, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(
      reinterpret_cast<unsigned char*>(text.data()),
      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()))));
  return text;
}

}  // namespace rouse
