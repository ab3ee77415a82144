#pragma once

#include <memory>

#include "base/pinned.h"
#include "certs/identity.h"
#include "certs/ssl.h"
#include "certs/ticket_keys.h"

namespace rouse::certs {

// The TLS of one listener, for all workers at once. It must outlive its sessions' handshakes.
class ServerTls : Pinned {
 public:
  explicit ServerTls(std::unique_ptr<IdentitySource> identities, WallClock clock = wall_time);

  // In the accept state, without a BIO. Null if memory has run out.
  [[nodiscard]] SslPtr new_session() const;

 private:
  std::unique_ptr<IdentitySource> identities_;
  TicketKeys ticket_keys_;
  ContextPtr context_ = new_context();
};

}  // namespace rouse::certs
