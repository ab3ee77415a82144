#pragma once

#include <memory>
#include <vector>

#include "certs/client_tls.h"
#include "certs/server_tls.h"
#include "config/model.h"

namespace rouse::certs {

// All the TLS that a configuration asks for.
class Keyring {
 public:
  // Reads every file, and creates the local CA if it is needed and missing. Throws
  // std::runtime_error, which names the file at fault.
  explicit Keyring(const config::Config& config);

  // By their place in the configuration. Null where there is no TLS.
  [[nodiscard]] const ServerTls* listener(size_t index) const { return listeners_[index].get(); }
  [[nodiscard]] const ClientTls* service(size_t index) const { return services_[index].get(); }

 private:
  std::vector<std::unique_ptr<ServerTls>> listeners_;
  std::vector<std::unique_ptr<ClientTls>> services_;
};

}  // namespace rouse::certs
