#include "certs/acme/messages.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "base/text/printable.h"
#include "base/text/text.h"
#include "certs/acme/schedule.h"
#include "certs/pem.h"

namespace rouse::certs::acme {
namespace {

// Nothing here copies or prints one, which would recurse as deep as the CA cares to nest.
using CaJson = nlohmann::json;

constexpr size_t longest_ca_text = 1024;  // An error may end in a long link.
constexpr size_t longest_ca_url = 2048;
constexpr size_t longest_ca_list = 32;
constexpr size_t longest_ca_chain = 10;

CaJson parse_ca_object(std::string_view body) {
  CaJson json = CaJson::parse(body, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) {
    throw std::runtime_error("it is not a JSON object");
  }
  return json;
}

const CaJson& member_of(const CaJson& object, const char* key) {
  static const CaJson absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

// Empty if it is no string.
std::string_view string_in(const CaJson& value) {
  return value.is_string() ? std::string_view(value.get_ref<const std::string&>()) : "";
}

std::string short_text_in(const CaJson& value) {
  return printable(string_in(value).substr(0, longest_ca_text));
}

std::string url_at(const CaJson& object, const char* key) {
  if (!member_of(object, key).is_string()) {
    throw std::runtime_error(fmt::format("it has no \"{}\"", key));
  }
  return read_url(string_in(member_of(object, key)));
}

const CaJson& list_at(const CaJson& object, const char* key) {
  const CaJson& list = member_of(object, key);
  if ((!list.is_array() && !list.is_null()) || list.size() > longest_ca_list) {
    throw std::runtime_error(
        fmt::format("its \"{}\" is not a list of at most {}", key, longest_ca_list));
  }
  return list;
}

Progress progress_of(const CaJson& object) {
  constexpr auto names =
      std::to_array<std::string_view>({"pending", "ready", "processing", "valid"});
  const std::string_view status = string_in(member_of(object, "status"));
  if (status.empty()) {
    throw std::runtime_error("it has no \"status\"");
  }
  // Any other is invalid, expired, revoked or the like.
  return static_cast<Progress>(std::ranges::find(names, status) - names.begin());
}

std::optional<Problem> problem_in(const CaJson& object) {
  constexpr std::string_view prefix = "urn:ietf:params:acme:error:";
  Problem problem{.type = short_text_in(member_of(object, "type")),
                  .detail = short_text_in(member_of(object, "detail"))};
  if (problem.type.starts_with(prefix)) {
    problem.type.erase(0, prefix.size());
  }
  if (problem.type.empty() && problem.detail.empty()) {
    return std::nullopt;
  }
  return problem;
}

}  // namespace

std::string Problem::text() const {
  return type.empty() || detail.empty() ? type + detail : fmt::format("{} ({})", detail, type);
}

std::string_view name_of(ChallengeType type) {
  return type == ChallengeType::http ? "http-01" : "tls-alpn-01";
}

bool is_token(std::string_view text) {
  return !text.empty() && text.size() <= longest_ca_text && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || c == '-' || c == '_';
  });
}

std::string read_url(std::string_view text) {
  if (!text.starts_with("https://") || text.size() > longest_ca_url ||
      !std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; })) {
    throw std::runtime_error(
        fmt::format("\"{}\" is not an https:// URL", printable(text.substr(0, 100))));
  }
  return std::string(text);
}

DirectoryMessage read_directory(std::string_view body) {
  const CaJson json = parse_ca_object(body);
  return {.new_nonce = url_at(json, "newNonce"),
          .new_account = url_at(json, "newAccount"),
          .new_order = url_at(json, "newOrder")};
}

AccountMessage read_account(std::string_view body) {
  const CaJson json = parse_ca_object(body);
  AccountMessage account{.valid = progress_of(json) == Progress::valid};
  for (const CaJson& contact : list_at(json, "contact")) {
    account.contacts.push_back(short_text_in(contact));
  }
  return account;
}

OrderMessage read_order(std::string_view body) {
  const CaJson json = parse_ca_object(body);
  OrderMessage order{.status = progress_of(json), .error = problem_in(member_of(json, "error"))};
  for (const CaJson& url : list_at(json, "authorizations")) {
    order.authorizations.push_back(read_url(string_in(url)));
  }
  if (order.status == Progress::ready) {
    order.finalize = url_at(json, "finalize");
  } else if (order.status == Progress::valid) {
    order.certificate = url_at(json, "certificate");
  }
  return order;
}

AuthorizationMessage read_authorization(std::string_view body) {
  const CaJson json = parse_ca_object(body);
  AuthorizationMessage authorization{
      .host = to_lower(short_text_in(member_of(member_of(json, "identifier"), "value"))),
      .status = progress_of(json)};
  for (const CaJson& challenge : list_at(json, "challenges")) {
    for (const ChallengeType type : {ChallengeType::http, ChallengeType::tls_alpn}) {
      if (string_in(member_of(challenge, "type")) != name_of(type)) {
        continue;
      }
      const std::string_view token = string_in(member_of(challenge, "token"));
      if (!is_token(token)) {
        throw std::runtime_error("a challenge's token is not base64url");
      }
      authorization.challenges.push_back({.type = type,
                                          .status = progress_of(challenge),
                                          .url = url_at(challenge, "url"),
                                          .token = std::string(token),
                                          .error = problem_in(member_of(challenge, "error"))});
    }
  }
  return authorization;
}

std::optional<Problem> read_problem(std::string_view body) {
  return problem_in(CaJson::parse(body, nullptr, /*allow_exceptions=*/false));
}

Identity read_chain(std::string_view body, EVP_PKEY* key, const std::string& host, WallTime now) {
  Identity identity = Identity::parse({.origin = "the certificate", .text = std::string(body)},
                                      {.origin = "the order's key", .text = to_pem(key)});
  if (identity.chain.size() > longest_ca_chain) {
    throw std::runtime_error(fmt::format("the chain has over {} certificates", longest_ca_chain));
  }
  if (!is_for_host(identity, host)) {
    throw std::runtime_error("the certificate is not for " + host);
  }
  // A clock that is off by a time zone must not cost a certificate that clients would accept.
  constexpr Duration clock_skew = 24h;
  if (const auto [from, until] = validity_of(identity);
      until <= std::max(now, from) || from > now + clock_skew) {
    throw std::runtime_error(
        fmt::format("the certificate is valid from {} until {}, and this machine's clock says {}",
                    date_of(from), date_of(until), date_of(now)));
  }
  return identity;
}

bool is_for_host(const Identity& identity, const std::string& host) {
  const int verdict = X509_check_host(identity.chain.front().get(), host.data(), host.size(),
                                      X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr);
  ERR_clear_error();
  return verdict == 1;
}

}  // namespace rouse::certs::acme
