#pragma once

#include <string>
#include <vector>

#include "base/time/time.h"
#include "certs/identity.h"

namespace rouse::certs {

struct Terms {
  std::string common_name;
  std::vector<std::string> hosts;  // DNS names and IP addresses. An authority has none.
  WallTime from;
  WallTime until;
};

// ECDSA with P-256, which every client has and which is the cheapest to sign with.
KeyPtr new_key();

// A certificate for `key`, signed by `issuer` or else by itself. It passes strict verification.
Identity issue(const Terms& terms, std::shared_ptr<EVP_PKEY> key, const Identity* issuer);

}  // namespace rouse::certs
