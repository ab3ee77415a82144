#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/time/time.h"
#include "certs/identity.h"

// What ACME has a client sign. Every key is one from new_key().
namespace rouse::certs::acme {

std::string base64url(std::string_view bytes);
std::string sha256(std::string_view bytes);

struct Signer {
  std::shared_ptr<EVP_PKEY> key;
  std::string account;  // Its URL. While this is empty, requests carry the public key instead.

  // The body of a POST (RFC 8555, 6.2). An empty payload makes it a POST-as-GET.
  [[nodiscard]] std::string sign(const std::string& url, const std::string& nonce,
                                 std::string_view payload) const;
  // RFC 8555, 8.1.
  [[nodiscard]] std::string key_authorization(std::string_view token) const;
};

// A PKCS #10 request, in DER.
std::string certificate_request(const std::string& host, EVP_PKEY* key);

// The answer to a TLS-ALPN-01 challenge (RFC 8737, 3).
Identity challenge_identity(const std::string& host, std::string_view key_authorization,
                            WallTime now);

}  // namespace rouse::certs::acme
