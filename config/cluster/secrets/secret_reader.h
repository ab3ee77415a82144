#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "config/cluster/routing.h"
#include "config/cluster/secrets/secret_state.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

inline constexpr size_t largest_key_pair_pem = size_t{64} << 10;
inline constexpr size_t largest_ca_pem = size_t{256} << 10;  // Mozilla's whole list fits.

// What takes OpenSSL. Each runs on any thread, takes text in PEM form, and throws
// std::runtime_error with what is wrong.
struct SecretReaders {
  std::shared_ptr<const KeyPair> (*read_key_pair)(const std::string& certificate,
                                                  const std::string& key);
  void (*check_authorities)(const std::string& certificates);
};

// Checks one version of a Secret, and keeps only what `purpose` needs. It may take milliseconds.
SecretState read_secret(SecretUse::Purpose purpose, const kube::SecretData& data,
                        const SecretReaders& readers);

}  // namespace rouse::config
