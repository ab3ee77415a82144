#include "config/cluster/secrets/secret_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <optional>
#include <string_view>

#include "base/text/encoding.h"
#include "base/text/text.h"
#include "config/credentials/htpasswd.h"
#include "config/credentials/key_list.h"

namespace rouse::config {
namespace {

std::string value_in_secret(const kube::SecretData& data, const std::string& key) {
  const auto found = data.find(key);
  return found == data.end() ? std::string() : found->second;
}

SecretState secret_without(std::string_view key) {
  return {.fault = fmt::format("has no key \"{}\"", key)};
}

SecretState read_key_pair_secret(const kube::SecretData& data, const SecretReaders& readers) {
  const std::string certificate = value_in_secret(data, "tls.crt");
  const std::string key = value_in_secret(data, "tls.key");
  if (std::max(certificate.size(), key.size()) > largest_key_pair_pem) {
    return {.fault =
                fmt::format("has a certificate or key of over {} KiB", largest_key_pair_pem >> 10)};
  }
  return {.key_pair = readers.read_key_pair(certificate, key)};
}

SecretState read_ca_secret(const kube::SecretData& data, const SecretReaders& readers) {
  const auto found = data.find("ca.crt");
  if (found == data.end()) {
    return secret_without("ca.crt");
  }
  if (found->second.size() > largest_ca_pem) {
    return {.fault = fmt::format("has a ca.crt of over {} KiB", largest_ca_pem >> 10)};
  }
  const std::string text = decode_text(found->second).value_or("");
  readers.check_authorities(text);
  return {.text = SharedText(text)};
}

// A faulty line lets nobody in, and so need not keep the others out.
SecretState credentials_state(std::string_view text, size_t count,
                              const CredentialProblems& problems) {
  if (count == 0 && !problems.errors.empty()) {
    return {.fault = fmt::format("cannot be used ({})", problems.errors.front())};
  }
  SecretState state{.text = SharedText(text)};
  for (const std::string& error : problems.errors) {
    state.warnings.push_back(fmt::format("has a line that lets nobody in ({})", error));
  }
  for (const std::string& warning : problems.warnings) {
    state.warnings.push_back(fmt::format("has a doubtful line ({})", warning));
  }
  if (count == 0) {
    state.warnings.emplace_back("is empty, and so lets nobody in");
  }
  return state;
}

SecretState read_htpasswd_secret(std::string_view text) {
  const Htpasswd parsed = parse_htpasswd(text);
  return credentials_state(text, parsed.users.size(), parsed.problems);
}

std::string htpasswd_of(const kube::SecretData& hashes_by_user) {
  std::string text;
  for (const auto& [user, hash] : hashes_by_user) {
    const std::string_view line = trim(hash);
    text += fmt::format("{}:{}\n", user, line.substr(0, line.find_first_of("\r\n")));
  }
  return text;
}

SecretState read_key_list_secret(const kube::SecretData& data) {
  const auto found = data.size() == 1 ? data.begin() : data.find("keys");
  if (found == data.end()) {
    return secret_without("keys");
  }
  const KeyList parsed = parse_key_list(found->second);
  return credentials_state(found->second, parsed.keys.size(), parsed.problems);
}

}  // namespace

SecretState read_secret(SecretUse::Purpose purpose, const kube::SecretData& data,
                        const SecretReaders& readers) try {
  using enum SecretUse::Purpose;
  switch (purpose) {
    case key_pair:
      return read_key_pair_secret(data, readers);
    case htpasswd:
      return data.contains("auth") ? read_htpasswd_secret(data.at("auth")) : secret_without("auth");
    case user_map:
      return read_htpasswd_secret(htpasswd_of(data));
    case key_list:
      return read_key_list_secret(data);
    case authorities:
    case config_map_authorities:
      break;
  }
  if (data.contains("ca.crl")) {
    return {.fault = "has a ca.crl, but rouse cannot check whether a certificate is revoked"};
  }
  return read_ca_secret(data, readers);
} catch (const std::exception& error) {
  return {.fault = fmt::format("cannot be used ({})", error.what())};
}

}  // namespace rouse::config
