#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "certs/acme/certificates.h"
#include "certs/identity.h"
#include "config/model/fwd.h"
#include "config/model/listener.h"

namespace rouse::certs::acme {

enum class ChallengeType : uint8_t { http, tls_alpn };

// One CA, and how to talk to it.
struct Ca {
  std::string directory;
  std::optional<std::string> email;
  std::string trust;  // PEM. Empty: the system's authorities.

  [[nodiscard]] bool is_on_loopback() const;
};

// What a configuration asks ACME for.
struct Plan {
  static constexpr size_t most_certificates = 1000;

  // Takes in a listener that has `acme`. `own` is what it serves without that, if it has
  // `certificates`. It reads no file, so `trust` and `store` are left for the caller.
  void add(const config::Config& config, const config::Listener& listener,
           const IdentitySource* own);

  // ROUSE_ACME_LOCAL_ONLY: nothing is ordered from a CA on another machine.
  bool local_only = false;
  std::filesystem::path store;
  std::map<std::string, Ca> cas;  // By directory.
  std::set<Subject> subjects;
  std::vector<ChallengeType> challenges;  // In the order in which to try them.
  std::set<std::string> notes;            // On the hosts that are left out, and why.
};

bool local_only_by_environment();

// The notes of the whole configuration's plan, for `rouse check`. Throws std::runtime_error if a
// listener's own certificates cannot be read.
std::set<std::string> notes_on(const config::Config& config);

}  // namespace rouse::certs::acme
