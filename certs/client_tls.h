#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/address.h"
#include "certs/ssl.h"
#include "config/model.h"

namespace rouse::certs {

// The TLS to one service's backends, for all workers at once.
class ClientTls {
 public:
  // Whom to believe. It is dear to load, so services share it.
  using Trust = std::shared_ptr<SSL_CTX>;

  // The authorities in `ca`, or else the system's. Throws std::runtime_error, which names the file.
  static Trust load_trust(const std::optional<std::filesystem::path>& ca);

  // `server_name` is as config::Service::server_name() gives it.
  ClientTls(Trust trust, std::optional<std::string> server_name);

  // In the connect state, without a BIO. Null if memory has run out. When the handshake fails,
  // SSL_get_verify_result() tells what was wrong with the certificate.
  [[nodiscard]] SslPtr new_session(const Ip& backend, config::Protocol protocol) const;

 private:
  Trust trust_;
  std::optional<std::string> server_name_;
};

}  // namespace rouse::certs
