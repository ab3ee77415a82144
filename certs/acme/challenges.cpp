#include "certs/acme/challenges.h"

#include <utility>

namespace rouse::certs::acme {

Challenges::Posted::Posted(Challenges& challenges, Answer answer) : challenges_(challenges) {
  std::string key = answer.identity ? answer.host : answer.token;
  const std::lock_guard lock(challenges_.mutex_);
  place_ = challenges_.answers_.emplace(std::move(key), std::move(answer));
}

Challenges::Posted::~Posted() {
  const std::lock_guard lock(challenges_.mutex_);
  challenges_.answers_.erase(place_);
}

std::optional<std::string> Challenges::key_authorization_of(std::string_view token) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(token);
  if (found == answers_.end() || found->second.identity) {
    return std::nullopt;
  }
  return found->second.key_authorization;
}

std::shared_ptr<const Identity> Challenges::identity_for(std::string_view host) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(host);
  return found == answers_.end() ? nullptr : found->second.identity;
}

}  // namespace rouse::certs::acme
