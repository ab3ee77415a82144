#pragma once

#include <string>
#include <utility>

#include "kube/watch.h"

// What the controller's parts ask of their watches.
namespace rouse::config {

inline std::string refusal_of(const kube::Watch& watch) {
  return watch.health().refused ? watch.health().error->message : "";
}

// Being synced is not enough: a refusal may have given way to an outage before any list came.
inline bool has_answered(const kube::Watch& watch) {
  return watch.health().listed || watch.health().refused;
}

// Tells whether `text` says something that `last` did not.
inline bool is_news(std::string& last, const std::string& text) {
  return std::exchange(last, text) != text && !text.empty();
}

}  // namespace rouse::config
