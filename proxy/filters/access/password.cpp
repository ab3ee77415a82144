#include "proxy/filters/access/password.h"

#include <crypt.h>
#include <openssl/evp.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "base/text/base64.h"
#include "base/text/text.h"
#include "proxy/filters/access/fingerprint.h"

namespace rouse::proxy {
namespace {

bool is_same_secret(std::string_view a, std::string_view b) {
  return fingerprint_of(a) == fingerprint_of(b);
}

// Empty if OpenSSL does not allow the algorithm.
std::string raw_digest(const EVP_MD* algorithm, std::string_view bytes) {
  std::string digest(EVP_MAX_MD_SIZE, '\0');
  unsigned size = 0;
  const bool done =
      EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), &size,
                 algorithm, nullptr) == 1;
  digest.resize(done ? size : 0);
  return digest;
}

// FreeBSD's MD5-crypt with another prefix, which is why libcrypt cannot compute it.
std::string apr1_digest(const std::string& password, const std::string& salt) {
  std::string digest = raw_digest(EVP_md5(), password + salt + password);
  if (digest.empty()) {
    return digest;
  }
  std::string input = password + "$apr1$" + salt;
  for (size_t place = 0; place < password.size(); ++place) {
    input += digest[place % digest.size()];
  }
  for (size_t bits = password.size(); bits != 0; bits /= 2) {
    input += bits % 2 == 1 ? '\0' : password.front();
  }
  digest = raw_digest(EVP_md5(), input);
  for (int round = 0; round < 1000; ++round) {
    const bool odd = round % 2 == 1;
    input = odd ? password : digest;
    input.append(salt, 0, round % 3 == 0 ? 0 : salt.size());
    input.append(password, 0, round % 7 == 0 ? 0 : password.size());
    input += odd ? digest : password;
    digest = raw_digest(EVP_md5(), input);
  }
  return digest;
}

// The 16 bytes in MD5-crypt's own order, six bits at a time from the lowest.
std::string apr1_text(std::string_view digest) {
  constexpr std::string_view alphabet =
      "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  constexpr std::array<size_t, 16> order{12, 6, 0, 13, 7, 1, 14, 8, 2, 15, 9, 3, 5, 10, 4, 11};
  std::string text;
  uint32_t bits = 0;
  unsigned count = 0;
  for (const size_t place : order) {
    bits |= uint32_t{static_cast<uint8_t>(digest[place])} << count;
    for (count += 8; count >= 6; count -= 6, bits >>= 6) {
      text += alphabet[bits % 64];
    }
  }
  return text + alphabet[bits];
}

bool matches_apr1(std::string_view salt_and_digest, const std::string& password) {
  const std::string salt(take_until(salt_and_digest, '$'));
  const std::string digest = apr1_digest(password, salt);
  return !digest.empty() && is_same_secret(apr1_text(digest), salt_and_digest);
}

bool matches_sha1(std::string_view encoded, const std::string& password) {
  constexpr size_t digest_size = 20;
  const std::string decoded = decode_base64(encoded).value_or("");
  const std::string_view stored = decoded;
  return stored.size() >= digest_size &&
         is_same_secret(raw_digest(EVP_sha1(), password + std::string(stored.substr(digest_size))),
                        stored.substr(0, digest_size));
}

bool matches_crypt(const std::string& hash, const std::string& password) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* computed = crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof(*scratch));
  return computed != nullptr && is_same_secret(computed, hash);
}

}  // namespace

bool password_matches(const config::PasswordHash& hash, const std::string& password) {
  // libcrypt would not look past a NUL.
  if (password.size() > max_password_bytes || password.find('\0') != std::string::npos) {
    return false;
  }
  const std::string_view text = hash.text;
  switch (hash.scheme) {
    case config::PasswordHash::Scheme::apr1:
      return matches_apr1(text.substr(text.find('$', 1) + 1), password);
    case config::PasswordHash::Scheme::sha1:
      return matches_sha1(text.substr(text.find('}') + 1), password);
    case config::PasswordHash::Scheme::plain:
      return is_same_secret(text.substr(text.find('}') + 1), password);
    default:
      return matches_crypt(hash.text, password);
  }
}

}  // namespace rouse::proxy
