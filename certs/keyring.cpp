#include "certs/keyring.h"

#include <map>

#include "base/log.h"
#include "certs/file_identities.h"
#include "certs/issued_identities.h"

namespace rouse::certs {
namespace {

std::shared_ptr<const LocalCa> open_local_ca() {
  auto ca = std::make_shared<const LocalCa>(LocalCa::usual_folder());
  Log().info(
      "certificates come from a local CA; trust it with \"curl --cacert {}\", or import that file "
      "as an authority into your browser or system",
      ca->certificate_file().string());
  return ca;
}

}  // namespace

Keyring::Keyring(const config::Config& config) {
  std::shared_ptr<const LocalCa> local_ca;
  for (const config::Listener& listener : config.listeners) {
    std::unique_ptr<ServerTls>& tls = listeners_.emplace_back();
    if (listener.tls && listener.tls->certificates.empty()) {
      local_ca = local_ca ? local_ca : open_local_ca();
      tls = std::make_unique<ServerTls>(
          std::make_unique<IssuedIdentities>(local_ca, listener.address, config.services));
    } else if (listener.tls) {
      tls =
          std::make_unique<ServerTls>(std::make_unique<FileIdentities>(listener.tls->certificates));
    }
  }
  std::map<std::optional<std::filesystem::path>, ClientTls::Trust> trusts;
  for (const config::Service& service : config.services) {
    std::unique_ptr<ClientTls>& tls = services_.emplace_back();
    if (service.tls) {
      ClientTls::Trust& trust = trusts[service.tls->ca];
      trust = trust ? trust : ClientTls::load_trust(service.tls->ca);
      tls = std::make_unique<ClientTls>(trust, service.server_name());
    }
  }
}

}  // namespace rouse::certs
