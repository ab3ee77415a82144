#include "certs/acme/challenges.h"

#include <algorithm>
#include <utility>

namespace rouse::certs::acme {

Challenges::Posted::Posted(Challenges& challenges, Answer answer) : challenges_(challenges) {
  std::string key = answer.identity ? answer.host : answer.token;
  const std::scoped_lock lock(challenges_.mutex_);
  place_ = challenges_.answers_.emplace(std::move(key), std::move(answer));
}

Challenges::Posted::~Posted() {
  const std::scoped_lock lock(challenges_.mutex_);
  challenges_.remember(place_->second.token, "");
  challenges_.answers_.erase(place_);
}

void Challenges::remember(const std::string& token, const std::string& body) {
  constexpr size_t most_remembered = 64;
  former_.emplace_front(token, body);
  former_.resize(std::min(former_.size(), most_remembered));
}

std::map<std::string, std::string> Challenges::hand_over() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::string> bodies;
  for (const auto& [key, answer] : answers_) {
    if (!answer.identity) {
      bodies.emplace(answer.token, answer.key_authorization);
    }
  }
  bodies.insert(former_.begin(), former_.end());
  return bodies;
}

void Challenges::take_over(const std::map<std::string, std::string>& bodies) {
  const std::scoped_lock lock(mutex_);
  for (const bool ended : {true, false}) {  // If there are too many, the ended ones go.
    for (const auto& [token, body] : bodies) {
      if (body.empty() == ended) {
        remember(token, body);
      }
    }
  }
}

std::optional<std::string> Challenges::key_authorization_of(std::string_view token) const {
  const std::scoped_lock lock(mutex_);
  const auto found = answers_.find(token);
  if (found != answers_.end() && !found->second.identity) {
    return found->second.key_authorization;
  }
  for (const auto& [former_token, body] : former_) {
    if (former_token == token) {
      return body;
    }
  }
  return std::nullopt;
}

std::shared_ptr<const Identity> Challenges::identity_for(std::string_view host) const {
  const std::scoped_lock lock(mutex_);
  const auto found = answers_.find(host);
  return found == answers_.end() ? nullptr : found->second.identity;
}

}  // namespace rouse::certs::acme
