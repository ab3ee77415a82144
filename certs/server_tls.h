#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "base/non_copyable.h"
#include "certs/identity.h"
#include "certs/ssl.h"
#include "certs/ticket_keys.h"

namespace rouse::certs {

class ClientAuthority;

// Tells a handshake whether to ask the client for a certificate.
class CertificateDemand {
 public:
  // None if it is not to. `server_name` is the SNI as it was sent, or empty.
  [[nodiscard]] virtual std::vector<const ClientAuthority*> authorities_for(
      std::string_view server_name) const = 0;

 protected:
  ~CertificateDemand() = default;
};

// What a Gateway may choose of a listener's handshakes.
struct ServerPolicy {
  bool speaks_http = true;  // Otherwise it agrees to no protocol by ALPN.
  // Every client is asked for a certificate from this one, if there is one.
  std::shared_ptr<const ClientAuthority> clients{};
  bool requires_certificate = false;  // The handshake fails without a valid one from `clients`.

  bool operator==(const ServerPolicy&) const = default;
};

// The TLS of one listener, for all workers at once. It must outlive its sessions' handshakes.
class ServerTls : NonCopyable {
 public:
  explicit ServerTls(std::unique_ptr<IdentitySource> identities, WallClock clock = wall_time)
      : ServerTls(std::move(identities), std::make_shared<TicketKeys>(std::move(clock))) {}
  // It resumes the sessions of any other that has these keys.
  ServerTls(std::unique_ptr<IdentitySource> identities, std::shared_ptr<TicketKeys> ticket_keys,
            ServerPolicy policy = {});

  [[nodiscard]] const std::shared_ptr<TicketKeys>& ticket_keys() const { return ticket_keys_; }
  [[nodiscard]] const IdentitySource& identities() const { return *identities_; }
  [[nodiscard]] const ServerPolicy& policy() const { return policy_; }
  // As for an IdentitySource, but `server_name` is the SNI as it was sent.
  [[nodiscard]] bool awaits_any_certificate() const { return identities_->awaits_any(); }
  [[nodiscard]] bool awaits_certificate(std::string_view server_name) const;

  // In the accept state, without a BIO. Null if memory has run out. `demand` must outlive the
  // handshake.
  [[nodiscard]] SslPtr new_session(CertificateDemand* demand = nullptr) const;

 private:
  std::unique_ptr<IdentitySource> identities_;
  std::shared_ptr<TicketKeys> ticket_keys_;
  ServerPolicy policy_;
  ContextPtr context_ = new_context();
};

// Whether the handshake was a CA's TLS-ALPN-01 check, after which nothing may be served.
bool answers_challenge(const SSL* session);

}  // namespace rouse::certs
