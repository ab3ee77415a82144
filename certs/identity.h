#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/non_copyable.h"
#include "certs/pem.h"
#include "certs/ssl.h"
#include "config/model/listener.h"

namespace rouse::certs {

// What a server shows of itself.
struct Identity {
  std::vector<X509Ptr> chain;  // Its own certificate first.
  std::shared_ptr<EVP_PKEY> key;

  // Throws std::runtime_error, which names the file, unless a handshake could use the two.
  static Identity load(const config::Certificate& files);
  static Identity parse(const Pem& certificates, const Pem& key);

  // The DNS names that it is for, in lower case.
  [[nodiscard]] std::vector<std::string> names() const;
  // A session takes one for each type of key, and shows the one that its client supports.
  [[nodiscard]] bool offer_to(SSL* session) const;
};

// Where a listener's identities come from. It is called from all workers at once.
class IdentitySource : NonCopyable {
 public:
  virtual ~IdentitySource() = default;

  // `name` is the client's SNI in lower case, or empty. False if the handshake must fail.
  [[nodiscard]] virtual bool offer_to(SSL* session, const std::string& name) = 0;
  // Whether the operator gave it a certificate that is for that name.
  [[nodiscard]] virtual bool was_given(const std::string& /*name*/) const { return false; }

  // Whether a first certificate is on order, so that a handshake had better wait: for any name,
  // which is cheap to ask, and for that one.
  [[nodiscard]] virtual bool awaits_any() const { return false; }
  [[nodiscard]] virtual bool awaits(const std::string& /*name*/) const { return false; }
  // The answer to that name's TLS-ALPN-01 challenge, while it has one.
  [[nodiscard]] virtual std::shared_ptr<const Identity> challenge_for(
      const std::string& /*name*/) const {
    return nullptr;
  }
};

// "*.b.c" for "a.b.c", and nothing for a name of one label.
std::string wildcard_for(std::string_view name);

}  // namespace rouse::certs
