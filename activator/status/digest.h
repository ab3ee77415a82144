#pragma once

#include <string>

#include "activator/status/status.h"

namespace rouse::activator {

// Why a service is in its state, to be read at any later time. Unlike explain() it has no count and
// no age, so it stays the same for as long as the cause does.
struct Digest {
  std::string text;
  // It rests on requests or on another peer, and so may change with no news from the service.
  bool may_drift = false;

  static Digest of(const Status& status);
};

}  // namespace rouse::activator
