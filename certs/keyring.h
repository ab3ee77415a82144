#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "certs/client_tls.h"
#include "certs/secret_identities.h"
#include "certs/server_tls.h"
#include "config/model/backend.h"
#include "config/model/fwd.h"
#include "config/model/listener.h"

namespace rouse::certs {

namespace acme {
class Certificates;
class Challenges;
struct Plan;
}  // namespace acme

class IssuedIdentities;
class LocalCa;

// What is wrong with each of the files that could not be used.
using FileFaults = std::map<std::filesystem::path, std::string>;

// All the TLS that the running configuration asks for. It belongs to one thread, but for service(),
// client() and draft().
class Keyring : NonCopyable {
 public:
  // What a configuration asks for, built but not yet in use.
  struct Draft {
    struct Listener {
      HostPort address;
      std::shared_ptr<const ServerTls> tls;  // Null if it has none.
      IssuedIdentities* issuer = nullptr;    // Within `tls`, if that uses the local CA.
    };

    std::vector<Listener> listeners;
    std::shared_ptr<const LocalCa> local_ca;
    // By the files of the certificate and its key.
    std::map<std::pair<std::filesystem::path, std::filesystem::path>,
             std::shared_ptr<const Identity>>
        identities;
    std::map<std::optional<std::filesystem::path>, std::shared_ptr<Trust>> trusts;
    std::shared_ptr<acme::Plan> acme;  // Null if no listener has `acme`.
  };

  Keyring();

  // Reads every file, and creates the local CA if it is needed and missing. `for_ingresses` is what
  // their services have unless an annotation says more. Throws std::runtime_error, which names the
  // file at fault. For any thread, but not during adopt().
  //
  // For the configuration in use, `faults` takes the errors instead, and what those files held
  // before stays in use.
  [[nodiscard]] Draft draft(const config::Config& config,
                            const config::BackendTls& for_ingresses = {},
                            FileFaults* faults = nullptr) const;
  // A listener that stays keeps its session tickets and the certificates that were issued for it.
  void adopt(Draft draft);

  // By its place in the configuration. Null if it has no TLS.
  [[nodiscard]] const std::shared_ptr<const ServerTls>& listener(size_t index) const {
    return current_.listeners[index].tls;
  }
  // Null if it has no TLS. For any thread.
  [[nodiscard]] std::shared_ptr<const ClientTls> service(const config::Service& service) const;

  // The same for a server that is no service's backend.
  [[nodiscard]] std::shared_ptr<const ClientTls> client(
      const config::BackendTls& tls, std::optional<std::string> server_name) const;

  // What ACME is to order, or null; and where its results go, for the listeners to serve.
  [[nodiscard]] std::shared_ptr<const acme::Plan> acme_plan() const { return current_.acme; }
  [[nodiscard]] acme::Certificates& acme_certificates() const { return *acme_certificates_; }
  [[nodiscard]] acme::Challenges& acme_challenges() const { return *acme_challenges_; }

  void serve_ingresses(const config::KeyPairs& key_pairs);
  // Parses their tls.ca_secret now, so that no worker has to.
  void prepare_secrets_of(const std::vector<std::shared_ptr<const config::Service>>& services);

 private:
  [[nodiscard]] Draft::Listener draft_listener(const config::Listener& listener,
                                               const config::Config& config, Draft& draft,
                                               FileFaults* faults) const;
  [[nodiscard]] std::shared_ptr<const Identity> load_identity(const config::Certificate& files,
                                                              FileFaults* faults) const;
  [[nodiscard]] const Draft::Listener* listener_at(const HostPort& address) const;
  [[nodiscard]] std::shared_ptr<const Trust> trust_for(const config::BackendTls& tls) const;
  [[nodiscard]] std::shared_ptr<const Trust> trust_in_secret(std::string_view ca_crt) const;

  std::shared_ptr<acme::Certificates> acme_certificates_;
  std::shared_ptr<acme::Challenges> acme_challenges_;
  SecretIdentities secrets_;
  std::set<std::string> hosts_without_secret_;
  // No entry ever leaves its `trusts`, since a service that was removed may still have requests.
  Draft current_;
  std::map<std::string, std::shared_ptr<const Trust>, std::less<>> secret_trusts_;  // By their PEM.
  mutable std::shared_ptr<const Trust> trust_in_anyone_;  // From its first use on.
  mutable std::mutex trusts_mutex_;
};

}  // namespace rouse::certs
