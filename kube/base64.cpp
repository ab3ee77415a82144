#include "kube/base64.h"

#include <openssl/evp.h>

#include <algorithm>

#include "base/text/text.h"

namespace rouse::kube {

std::optional<std::string> decode_base64(std::string text) {
  std::erase_if(text, [](char c) { return trim({&c, 1}).empty(); });
  const auto padding = static_cast<size_t>(std::ranges::count(text, '='));
  std::string bytes(text.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  if (size < 0 || padding > 2) {
    return std::nullopt;
  }
  bytes.resize(static_cast<size_t>(size) - padding);
  return bytes;
}

std::string encode_base64(std::string_view bytes) {
  std::string text(bytes.size() * 4 / 3 + 5, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(
      reinterpret_cast<unsigned char*>(text.data()),
      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()))));
  return text;
}

}  // namespace rouse::kube
