#pragma once

#include <ctime>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/non_copyable.h"
#include "base/time/time.h"
#include "certs/pem.h"
#include "certs/ssl.h"

// The handshake only proves that a client has the key of its certificate. Whether that is any good
// depends on the route, so each request asks.
namespace rouse::certs {

// The authorities whose clients one route admits. For any thread.
class ClientAuthority : NonCopyable {
 public:
  // Throws std::runtime_error, which names the origin. `depth` can lower the limit on
  // intermediates.
  ClientAuthority(const Pem& pem, std::optional<unsigned> depth);

  [[nodiscard]] const std::vector<X509Ptr>& certificates() const { return certificates_; }
  [[nodiscard]] X509_STORE* store() const { return store_.get(); }

 private:
  std::vector<X509Ptr> certificates_;
  std::unique_ptr<X509_STORE, SslFree> store_;
};

// Makes a server's handshake ask for a certificate from one of these. Unless its context requires
// one, it goes on without. False if memory has run out.
[[nodiscard]] bool ask_for_certificate(SSL* session,
                                       std::span<const ClientAuthority* const> authorities);

// What one connection's client has shown when asked, which may be nothing.
class ClientCertificate : NonCopyable {
 public:
  struct Holder {
    std::string subject;  // As in RFC 2253, and all printable ASCII.
    std::string issuer;
    std::string base64;  // The whole certificate.
  };

  // Null if the handshake, which must have ended, did not ask.
  static std::shared_ptr<ClientCertificate> of(const SSL* session);
  explicit ClientCertificate(const SSL* session);

  // The SNI that it was shown for.
  [[nodiscard]] const std::string& server_name() const { return server_name_; }

  // What is wrong with it, in static text. The answer is kept until the chain expires.
  std::optional<std::string_view> fault(const std::shared_ptr<const ClientAuthority>& authority,
                                        WallTime now);
  // Only once it has had no fault.
  [[nodiscard]] const Holder& holder() const { return holder_; }

 private:
  struct Verdict {
    std::shared_ptr<const ClientAuthority> authority;
    std::optional<std::string_view> fault;
    std::time_t holds_until = 0;
  };

  [[nodiscard]] Verdict verify(const std::shared_ptr<const ClientAuthority>& authority,
                               std::time_t now) const;

  std::string server_name_;
  std::vector<X509Ptr> chain_;  // Its own certificate first.
  Holder holder_;
  std::vector<Verdict> verdicts_;  // The oldest first.
};

}  // namespace rouse::certs
