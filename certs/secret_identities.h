#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "certs/identity.h"
#include "config/cluster/routing.h"

namespace rouse::certs {

// A config::KeyPairReader, and the only maker of those that SecretIdentities takes.
std::shared_ptr<const config::KeyPair> read_key_pair(const std::string& certificate,
                                                     const std::string& key);

// Of one that read_key_pair() has made.
std::shared_ptr<const Identity> identity_of(const std::shared_ptr<const config::KeyPair>& key_pair);

// The certificates of Ingresses' Secrets, for all listeners and workers at once.
class SecretIdentities : NonCopyable {
 public:
  // Connections that are open keep the certificate that they have.
  void replace(config::KeyPairs key_pairs);
  // A host that is routed by its own name gets nothing from a wildcard, which may be another's.
  [[nodiscard]] std::shared_ptr<const Identity> find(const std::string& name) const;

 private:
  mutable std::mutex mutex_;
  config::KeyPairs key_pairs_;
};

// A listener's identities: its file for that name, else a Secret's, else what it has for any name.
class IngressIdentities final : public IdentitySource {
 public:
  IngressIdentities(std::unique_ptr<IdentitySource> own, const SecretIdentities& secrets)
      : own_(std::move(own)), secrets_(secrets) {}

  [[nodiscard]] bool offer_to(SSL* session, const std::string& name) override;
  [[nodiscard]] bool was_given(const std::string& name) const override {
    return own_->was_given(name);
  }

 private:
  std::unique_ptr<IdentitySource> own_;
  const SecretIdentities& secrets_;
};

}  // namespace rouse::certs
