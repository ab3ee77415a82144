#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time/time.h"
#include "certs/acme/plan.h"
#include "certs/identity.h"

// What a CA sends (RFC 8555, 7.1). The readers throw std::runtime_error. Each URL that they give
// is https://, and each text is short and printable.
namespace rouse::certs::acme {

inline constexpr size_t longest_message = size_t{64} << 10;

enum class Progress : uint8_t { pending, ready, processing, valid, ended };

struct Problem {
  std::string type;  // Without ACME's prefix: "badNonce".
  std::string detail;

  [[nodiscard]] std::string text() const;
};

struct DirectoryMessage {
  std::string new_nonce;
  std::string new_account;
  std::string new_order;
};

struct AccountMessage {
  bool valid = false;
  std::vector<std::string> contacts;
};

struct OrderMessage {
  Progress status = Progress::pending;
  std::vector<std::string> authorizations;
  std::string finalize;
  std::string certificate;  // Once it is valid.
  std::optional<Problem> error;
};

struct AuthorizationMessage {
  struct Challenge {
    ChallengeType type = ChallengeType::http;
    Progress status = Progress::pending;
    std::string url;
    std::string token;
    std::optional<Problem> error;
  };

  std::string host;
  Progress status = Progress::pending;
  std::vector<Challenge> challenges;  // Of the types that rouse can answer.
};

// As ACME spells it: "http-01".
std::string_view name_of(ChallengeType type);

bool is_token(std::string_view text);  // Nonces have the same form.
std::string read_url(std::string_view text);

DirectoryMessage read_directory(std::string_view body);
AccountMessage read_account(std::string_view body);
OrderMessage read_order(std::string_view body);
AuthorizationMessage read_authorization(std::string_view body);
// Unset if it is none, as when a gateway answers in the CA's place.
std::optional<Problem> read_problem(std::string_view body);

// Refuses a certificate that is not for this key and host, or not valid at about `now`.
Identity read_chain(std::string_view body, EVP_PKEY* key, const std::string& host, WallTime now);
bool is_for_host(const Identity& identity, const std::string& host);

}  // namespace rouse::certs::acme
