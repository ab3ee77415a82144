#include "certs/gateway_tls.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/log/log.h"
#include "certs/client_certificate.h"
#include "certs/file_identities.h"
#include "certs/pem.h"
#include "certs/secret_identities.h"

namespace rouse::certs {
namespace {

// Null if they cannot be read.
std::shared_ptr<const ClientAuthority> read_gateway_authority(
    const std::string& port, const std::vector<SharedText>& authorities) {
  Pem pem{.origin = "the authorities of " + port};
  for (const SharedText& each : authorities) {
    pem.text.append(each.view()).push_back('\n');
  }
  try {
    return std::make_shared<const ClientAuthority>(pem, std::nullopt);
  } catch (const std::runtime_error& error) {
    Log().warn("{}; its HTTPS listeners are closed", error.what());
    return nullptr;
  }
}

}  // namespace

std::shared_ptr<const ServerTls> GatewayTls::of(const config::GatewayPort& port,
                                                const config::GatewayListener& listener) {
  if (listener.closed || listener.key_pairs.empty()) {
    return nullptr;
  }
  std::optional<ServerPolicy> policy = policy_for(port, listener.mode);
  if (!policy) {
    return nullptr;
  }
  current_.listeners.insert(earlier_.listeners.extract(listener.scope));
  Listener& made = current_.listeners[listener.scope];
  if (!made.tls || made.key_pairs != listener.key_pairs || made.tls->policy() != *policy) {
    std::vector<std::shared_ptr<const Identity>> identities(listener.key_pairs.size());
    std::ranges::transform(listener.key_pairs, identities.begin(), identity_of);
    made = {.key_pairs = listener.key_pairs,
            .tls = std::make_shared<const ServerTls>(
                std::make_unique<FileIdentities>(std::move(identities)),
                std::make_shared<TicketKeys>(wall_time), *std::move(policy))};
  }
  return made.tls;
}

std::optional<ServerPolicy> GatewayTls::policy_for(const config::GatewayPort& port,
                                                   config::GatewayListener::Mode mode) {
  const bool speaks_http = mode == config::GatewayListener::Mode::https;
  if (!speaks_http || !port.client_certificates) {
    return ServerPolicy{.speaks_http = speaks_http};
  }
  const config::GatewayPort::ClientCertificates& wanted = *port.client_certificates;
  current_.ports.insert(earlier_.ports.extract(port.name));
  Port& made = current_.ports[port.name];
  if (made.authorities != wanted.authorities) {
    // A bundle takes long to parse, and a Gateway's default is for all of its ports.
    const auto alike = std::ranges::find_if(current_.ports, [&wanted](const auto& each) {
      const auto address = [](const SharedText& text) { return text.view().data(); };
      return std::ranges::equal(each.second.authorities, wanted.authorities, {}, address, address);
    });
    made = alike != current_.ports.end()
               ? alike->second
               : Port{wanted.authorities, read_gateway_authority(port.name, wanted.authorities)};
  }
  if (!made.clients) {
    return std::nullopt;
  }
  return ServerPolicy{.clients = made.clients, .requires_certificate = wanted.required};
}

void GatewayTls::forget_unused() { earlier_ = std::exchange(current_, {}); }

}  // namespace rouse::certs
