#include "certs/acme/signing.h"

#include <fmt/core.h>
#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "base/text/base64.h"
#include "certs/issue.h"

namespace rouse::certs::acme {
namespace {

template <auto free>
struct FreedBy {
  void operator()(auto* pointer) const { free(pointer); }
};
template <typename Object, auto free>
using OwnedObject = std::unique_ptr<Object, FreedBy<free>>;

const uint8_t* octets_of(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}
uint8_t* room_in(std::string& bytes) { return reinterpret_cast<uint8_t*>(bytes.data()); }

// JOSE wants a number of P-256 at its full width, leading zeros and all.
std::string at_full_width(const BIGNUM* number) {
  constexpr int width = 32;
  std::string bytes(width, '\0');
  require(BN_bn2binpad(number, room_in(bytes), width) == width);
  return bytes;
}

// Its keys are sorted and it is written without spaces, as a thumbprint needs (RFC 7638).
nlohmann::json jwk_of(const EVP_PKEY* key) {
  const auto coordinate = [key](const char* name) {
    BIGNUM* number = nullptr;
    require(EVP_PKEY_get_bn_param(key, name, &number) == 1);
    return base64url(at_full_width(OwnedObject<BIGNUM, BN_free>(number).get()));
  };
  return {{"crv", "P-256"},
          {"kty", "EC"},
          {"x", coordinate(OSSL_PKEY_PARAM_EC_PUB_X)},
          {"y", coordinate(OSSL_PKEY_PARAM_EC_PUB_Y)}};
}

// RFC 7518, 3.4: R and S side by side, where OpenSSL gives DER.
std::string es256_signature(EVP_PKEY* key, std::string_view message) {
  const OwnedObject<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  std::array<uint8_t, 80> der{};
  size_t size = der.size();
  require(context && EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key) == 1 &&
          EVP_DigestSign(context.get(), der.data(), &size, octets_of(message), message.size()) ==
              1);
  const uint8_t* cursor = der.data();
  const OwnedObject<ECDSA_SIG, ECDSA_SIG_free> parts(
      d2i_ECDSA_SIG(nullptr, &cursor, static_cast<long>(size)));
  require(parts != nullptr);
  return at_full_width(ECDSA_SIG_get0_r(parts.get())) +
         at_full_width(ECDSA_SIG_get0_s(parts.get()));
}

}  // namespace

std::string base64url(std::string_view bytes) {
  std::string text = encode_base64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  require(SHA256(octets_of(bytes), bytes.size(), room_in(digest)) != nullptr);
  return digest;
}

std::string Signer::sign(const std::string& url, const std::string& nonce,
                         std::string_view payload) const {
  nlohmann::json header{{"alg", "ES256"}, {"nonce", nonce}, {"url", url}};
  if (account.empty()) {
    header["jwk"] = jwk_of(key.get());
  } else {
    header["kid"] = account;
  }
  const std::string head = base64url(header.dump());
  const std::string body = base64url(payload);
  const std::string signature = base64url(es256_signature(key.get(), head + "." + body));
  return nlohmann::json{{"protected", head}, {"payload", body}, {"signature", signature}}.dump();
}

std::string Signer::key_authorization(std::string_view token) const {
  return fmt::format("{}.{}", token, base64url(sha256(jwk_of(key.get()).dump())));
}

// The name is not in the subject too, where only 64 characters would fit.
std::string certificate_request(const std::string& host, EVP_PKEY* key) {
  const OwnedObject<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
  GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_DNS, host.c_str(), 0);
  require(name != nullptr && sk_GENERAL_NAME_push(names.get(), name) > 0);

  const OwnedObject<X509_REQ, X509_REQ_free> request(X509_REQ_new());
  STACK_OF(X509_EXTENSION)* extensions = nullptr;
  const bool named = request &&
                     X509V3_add1_i2d(&extensions, NID_subject_alt_name, names.get(), 1, 0) == 1 &&
                     X509_REQ_add_extensions(request.get(), extensions) == 1;
  sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
  require(named && X509_REQ_set_pubkey(request.get(), key) == 1 &&
          X509_REQ_sign(request.get(), key, EVP_sha256()) > 0);

  const int size = i2d_X509_REQ(request.get(), nullptr);
  require(size > 0);
  std::string der(static_cast<size_t>(size), '\0');
  uint8_t* cursor = room_in(der);
  require(i2d_X509_REQ(request.get(), &cursor) == size);
  return der;
}

Identity challenge_identity(const std::string& host, std::string_view key_authorization,
                            WallTime now) {
  Identity identity = issue({.common_name = "rouse ACME challenge",
                             .hosts = {host},
                             .from = now - 24h,
                             .until = now + 24h},
                            new_key(), nullptr);
  constexpr const char* acme_identifier = "1.3.6.1.5.5.7.1.31";
  const std::string der = "\x04\x20" + sha256(key_authorization);  // An OCTET STRING of 32 bytes.
  const OwnedObject<ASN1_OBJECT, ASN1_OBJECT_free> kind(OBJ_txt2obj(acme_identifier, 1));
  const OwnedObject<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> value(ASN1_OCTET_STRING_new());
  require(kind && value &&
          ASN1_OCTET_STRING_set(value.get(), octets_of(der), static_cast<int>(der.size())) == 1);
  constexpr int critical = 1;
  const OwnedObject<X509_EXTENSION, X509_EXTENSION_free> extension(
      X509_EXTENSION_create_by_OBJ(nullptr, kind.get(), critical, value.get()));
  X509* certificate = identity.chain.front().get();
  require(extension && X509_add_ext(certificate, extension.get(), -1) == 1 &&
          X509_sign(certificate, identity.key.get(), EVP_sha256()) > 0);
  return identity;
}

}  // namespace rouse::certs::acme
