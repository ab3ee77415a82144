#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "certs/acme/certificates.h"
#include "certs/acme/challenges.h"
#include "certs/identity.h"

namespace rouse::certs::acme {

// A listener's identities while ACME is in use. A listener without a `directory` of its own still
// answers challenges, since the CA's port 443 may lead to it.
class Identities final : public IdentitySource {
 public:
  Identities(std::unique_ptr<IdentitySource> others, std::optional<std::string> directory,
             std::shared_ptr<const Certificates> certificates,
             std::shared_ptr<const Challenges> challenges)
      : others_(std::move(others)),
        directory_(std::move(directory)),
        certificates_(std::move(certificates)),
        challenges_(std::move(challenges)) {}

  [[nodiscard]] bool offer_to(SSL* session, const std::string& name) override {
    const auto identity = entry_for(name).identity;
    return identity ? identity->offer_to(session) : others_->offer_to(session, name);
  }
  [[nodiscard]] bool awaits_any() const override { return certificates_->awaits_any(); }
  [[nodiscard]] bool awaits(const std::string& name) const override {
    return entry_for(name).awaited;
  }
  [[nodiscard]] std::shared_ptr<const Identity> challenge_for(
      const std::string& name) const override {
    return challenges_->identity_for(name);
  }

 private:
  [[nodiscard]] Certificates::Entry entry_for(const std::string& name) const {
    return directory_ && !others_->was_given(name)
               ? certificates_->find({.host = name, .directory = *directory_})
               : Certificates::Entry();
  }

  std::unique_ptr<IdentitySource> others_;
  std::optional<std::string> directory_;
  std::shared_ptr<const Certificates> certificates_;
  std::shared_ptr<const Challenges> challenges_;
};

}  // namespace rouse::certs::acme
