#include "base/text/base64.h"

#include <openssl/evp.h>

#include <cstddef>
#include <utility>

namespace rouse {

bool decode_base64_groups(std::string_view groups, std::span<char> bytes) {
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(groups.data()),
                                   static_cast<int>(groups.size()));
  return std::cmp_equal(size, bytes.size());
}

std::string encode_base64(std::string_view bytes) {
  std::string text(bytes.size() * 4 / 3 + 5, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(
      reinterpret_cast<unsigned char*>(text.data()),
      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()))));
  return text;
}

}  // namespace rouse
