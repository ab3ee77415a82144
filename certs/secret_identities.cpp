#include "certs/secret_identities.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <stdexcept>
#include <vector>

#include "certs/pem.h"
#include "certs/wall_clock.h"

namespace rouse::certs {
namespace {

// Each handshake signs with it on a worker, which other tenants' requests need too.
constexpr int most_key_bits = 8192;
constexpr size_t largest_key_pem = size_t{16} << 10;

struct SecretKeyPair final : config::KeyPair {
  Identity identity;
};

}  // namespace

std::shared_ptr<const config::KeyPair> read_key_pair(const std::string& certificate,
                                                     const std::string& key) {
  if (key.size() > largest_key_pem) {
    throw std::runtime_error(fmt::format("tls.key: is over {} KiB long", largest_key_pem >> 10));
  }
  auto key_pair = std::make_shared<SecretKeyPair>();
  key_pair->identity = Identity::parse({.origin = "tls.crt", .text = certificate},
                                       {.origin = "tls.key", .text = key});
  if (EVP_PKEY_get_bits(key_pair->identity.key.get()) > most_key_bits) {
    throw std::runtime_error(fmt::format("tls.key: has over {} bits", most_key_bits));
  }
  const std::vector<std::string> names = key_pair->identity.names();
  key_pair->names.insert(names.begin(), names.end());
  key_pair->untimely = fault_in_dates(key_pair->identity.chain.front().get(), wall_time());
  return key_pair;
}

std::shared_ptr<const Identity> identity_of(
    const std::shared_ptr<const config::KeyPair>& key_pair) {
  return {key_pair, &static_cast<const SecretKeyPair&>(*key_pair).identity};
}

void SecretIdentities::replace(config::KeyPairs key_pairs) {
  const std::scoped_lock lock(mutex_);
  key_pairs_.swap(key_pairs);
}

std::shared_ptr<const Identity> SecretIdentities::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  auto match = key_pairs_.find(name);
  if (match == key_pairs_.end()) {
    match = key_pairs_.find(wildcard_for(name));
  }
  if (match == key_pairs_.end() || !match->second) {
    return nullptr;
  }
  return identity_of(match->second);
}

bool IngressIdentities::offer_to(SSL* session, const std::string& name) {
  const auto identity = own_->was_given(name) ? nullptr : secrets_.find(name);
  return identity ? identity->offer_to(session) : own_->offer_to(session, name);
}

}  // namespace rouse::certs
