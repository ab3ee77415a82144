#include "certs/acme/challenges.h"

#include <algorithm>
#include <utility>

namespace rouse::certs::acme {

Challenges::Posted::Posted(Challenges& challenges, Answer answer) : challenges_(challenges) {
  std::string key = answer.identity ? answer.host : answer.token;
  const std::lock_guard lock(challenges_.mutex_);
  place_ = challenges_.answers_.emplace(std::move(key), std::move(answer));
}

Challenges::Posted::~Posted() {
  constexpr size_t most_withdrawn = 64;
  const std::lock_guard lock(challenges_.mutex_);
  auto& withdrawn = challenges_.withdrawn_tokens_;
  withdrawn.push_front(place_->second.token);
  withdrawn.resize(std::min(withdrawn.size(), most_withdrawn));
  challenges_.answers_.erase(place_);
}

std::optional<std::string> Challenges::key_authorization_of(std::string_view token) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(token);
  if (found != answers_.end() && !found->second.identity) {
    return found->second.key_authorization;
  }
  if (std::ranges::count(withdrawn_tokens_, token) > 0) {
    return "";
  }
  return std::nullopt;
}

std::shared_ptr<const Identity> Challenges::identity_for(std::string_view host) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(host);
  return found == answers_.end() ? nullptr : found->second.identity;
}

}  // namespace rouse::certs::acme
