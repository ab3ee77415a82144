#include "certs/keyring.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/log/log.h"
#include "certs/acme/certificates.h"
#include "certs/acme/challenges.h"
#include "certs/acme/identities.h"
#include "certs/acme/plan.h"
#include "certs/acme/store.h"
#include "certs/auth_settings.h"
#include "certs/file_identities.h"
#include "certs/issued_identities.h"
#include "certs/pem.h"
#include "config/model/config.h"

namespace rouse::certs {
namespace {

std::shared_ptr<const LocalCa> open_local_ca(bool beside_acme) {
  auto ca = std::make_shared<const LocalCa>(LocalCa::usual_folder());
  Log().info(
      "certificates {}come from a local CA; trust it with \"curl --cacert {}\", or import that "
      "file "
      "as an authority into your browser or system",
      beside_acme ? "that ACME does not supply " : "", ca->certificate_file().string());
  return ca;
}

std::shared_ptr<acme::Plan> empty_acme_plan(const config::Config& config) {
  if (std::ranges::none_of(config.listeners, [](const config::Listener& listener) {
        return listener.tls && listener.tls->acme;
      })) {
    return nullptr;
  }
  return std::make_shared<acme::Plan>(acme::Plan{.local_only = acme::local_only_by_environment(),
                                                 .store = acme::Store::usual_root()});
}

// Listeners that share a directory also share its authorities.
void add_acme_trust(const config::Acme& settings, acme::Plan& plan, const acme::Plan* running,
                    FileFaults* faults) {
  if (!settings.ca) {
    return;
  }
  std::string& trust = plan.cas.at(settings.directory).trust;
  try {
    for (const X509Ptr& authority : read_certificates(*settings.ca)) {
      trust += to_pem(authority.get());
    }
  } catch (const std::runtime_error& error) {
    if (faults == nullptr || running == nullptr) {
      throw;
    }
    faults->emplace(*settings.ca, error.what());
    trust = running->cas.at(settings.directory).trust;
  }
}

std::string authorities_in_secrets(const config::BackendTls& tls) {
  std::string pem(tls.ca_secret.text.view());
  for (const SharedText& more : tls.more_authorities) {
    pem.append("\n").append(more.view());
  }
  return pem;
}

std::vector<const char*> addresses_of_authorities(const config::BackendTls& tls) {
  std::vector<const char*> addresses{tls.ca_secret.text.view().data()};
  for (const SharedText& more : tls.more_authorities) {
    addresses.push_back(more.view().data());
  }
  return addresses;
}

}  // namespace

Keyring::Keyring()
    : acme_certificates_(std::make_shared<acme::Certificates>()),
      acme_challenges_(std::make_shared<acme::Challenges>()) {}

Keyring::Draft Keyring::draft(const config::Config& config, const config::BackendTls& for_ingresses,
                              FileFaults* faults) const {
  Draft draft{.local_ca = current_.local_ca, .acme = empty_acme_plan(config)};
  for (const config::Listener& listener : config.listeners) {
    draft.listeners.push_back(draft_listener(listener, config, draft, faults));
  }
  std::set<std::optional<std::filesystem::path>> tried;
  const auto load_trust = [&](const config::BackendTls& tls) {
    try {
      if (tried.insert(tls.ca).second) {
        draft.trusts.emplace(tls.ca, std::make_shared<Trust>(tls.ca));
      }
    } catch (const std::runtime_error& error) {
      if (faults == nullptr || !tls.ca) {
        throw;
      }
      faults->emplace(*tls.ca, error.what());
    }
  };
  for (const config::Service& service : config.services) {
    if (service.tls && service.tls->verify) {
      load_trust(*service.tls);
    }
  }
  if (config.cluster.serves_tenants()) {
    load_trust(for_ingresses);
  }
  if (config.cluster.serves_tenants() || verifies_auth_service(config)) {
    load_trust({});
  }
  if (faults == nullptr) {
    std::ranges::for_each(client_authorities_in(config), parse_certificates);
  }
  return draft;
}

Keyring::Draft::Listener Keyring::draft_listener(const config::Listener& listener,
                                                 const config::Config& config, Draft& draft,
                                                 FileFaults* faults) const {
  Draft::Listener made{.address = listener.address};
  if (!listener.tls) {
    return made;
  }
  std::unique_ptr<IdentitySource> own;
  if (listener.tls->certificates.empty()) {
    draft.local_ca = draft.local_ca ? draft.local_ca : open_local_ca(draft.acme != nullptr);
    auto issuer =
        std::make_unique<IssuedIdentities>(draft.local_ca, listener.address, config.services);
    made.issuer = issuer.get();
    own = std::move(issuer);
  } else {
    std::vector<std::shared_ptr<const Identity>> identities;
    for (const config::Certificate& files : listener.tls->certificates) {
      auto& identity = draft.identities[{files.cert, files.key}];
      identity = identity ? identity : load_identity(files, faults);
      identities.push_back(identity);
    }
    own = std::make_unique<FileIdentities>(std::move(identities));
  }
  const std::optional<config::Acme>& settings = listener.tls->acme;
  if (settings) {
    draft.acme->add(config, listener, made.issuer == nullptr ? own.get() : nullptr);
    add_acme_trust(*settings, *draft.acme, current_.acme.get(), faults);
  }
  if (config.cluster.ingress_class) {
    own = std::make_unique<IngressIdentities>(std::move(own), secrets_);
  }
  if (draft.acme) {
    own = std::make_unique<acme::Identities>(
        std::move(own), settings ? std::optional(settings->directory) : std::nullopt,
        acme_certificates_, acme_challenges_);
  }
  const Draft::Listener* earlier = listener_at(listener.address);
  made.tls = earlier != nullptr
                 ? std::make_shared<const ServerTls>(std::move(own), earlier->tls->ticket_keys())
                 : std::make_shared<const ServerTls>(std::move(own));
  return made;
}

std::shared_ptr<const Identity> Keyring::load_identity(const config::Certificate& files,
                                                       FileFaults* faults) const {
  try {
    return std::make_shared<const Identity>(Identity::load(files));
  } catch (const std::runtime_error& error) {
    if (faults == nullptr) {
      throw;
    }
    faults->emplace(files.cert, error.what());
    faults->emplace(files.key, error.what());
    return current_.identities.at({files.cert, files.key});
  }
}

const Keyring::Draft::Listener* Keyring::listener_at(const HostPort& address) const {
  const auto found = std::ranges::find_if(current_.listeners, [&](const Draft::Listener& each) {
    return each.tls && each.address == address;
  });
  return found == current_.listeners.end() ? nullptr : &*found;
}

void Keyring::adopt(Draft draft) {
  for (const Draft::Listener& listener : draft.listeners) {
    if (listener.issuer == nullptr) {
      continue;
    }
    listener.issuer->set_further_hosts(hosts_without_secret_);
    if (const auto* earlier = listener_at(listener.address);
        earlier != nullptr && earlier->issuer != nullptr) {
      listener.issuer->inherit(*earlier->issuer);
    }
  }
  current_.listeners = std::move(draft.listeners);
  current_.local_ca = std::move(draft.local_ca);
  current_.acme = std::move(draft.acme);
  current_.identities = std::move(draft.identities);

  const std::scoped_lock lock(trusts_mutex_);
  current_.trusts.merge(draft.trusts);
  // Those that are left were known, and pools of connections hold on to them.
  for (const auto& [ca, newer] : draft.trusts) {
    current_.trusts.at(ca)->renew(*newer);
  }
}

std::shared_ptr<const ClientTls> Keyring::service(const config::Service& service) const {
  return service.tls ? client(*service.tls, service.server_name()) : nullptr;
}

std::shared_ptr<const ClientTls> Keyring::client(const config::BackendTls& tls,
                                                 std::optional<std::string> server_name) const {
  std::shared_ptr<const SubjectNames> names;
  if (!tls.dns_names.empty() || !tls.uris.empty()) {
    names = std::make_shared<const SubjectNames>(SubjectNames{tls.dns_names, tls.uris});
  }
  return std::make_shared<const ClientTls>(trust_for(tls), std::move(server_name),
                                           std::move(names));
}

std::shared_ptr<const Trust> Keyring::trust_for(const config::BackendTls& tls) const {
  if (tls.verify && tls.ca_secret.is_named()) {
    return trust_in_secret(authorities_in_secrets(tls));
  }
  const std::scoped_lock lock(trusts_mutex_);
  if (tls.verify) {
    return current_.trusts.at(tls.ca);
  }
  if (!trust_in_anyone_) {
    trust_in_anyone_ = std::make_shared<const Trust>(Trust::Anyone());
  }
  return trust_in_anyone_;
}

// One that is not known is new, or belongs to a service that has gone but still has requests.
std::shared_ptr<const Trust> Keyring::trust_in_secret(std::string_view ca_crt) const {
  {
    const std::scoped_lock lock(trusts_mutex_);
    if (const auto known = secret_trusts_.find(ca_crt); known != secret_trusts_.end()) {
      return known->second;
    }
  }
  try {
    return std::make_shared<const Trust>(
        parse_certificates({.origin = "ca.crt", .text = std::string(ca_crt)}));
  } catch (const std::runtime_error&) {  // The Ingress gets an Event for it.
    return std::make_shared<const Trust>(std::vector<X509Ptr>());
  }
}

void Keyring::prepare_secrets_of(
    const std::vector<std::shared_ptr<const config::Service>>& services) {
  decltype(secret_trusts_) wanted;
  std::set<std::vector<const char*>> joined;  // Services share the texts of the same Secrets.
  for (const auto& service : services) {
    if (!service->tls || !service->tls->ca_secret.is_named() ||
        !joined.insert(addresses_of_authorities(*service->tls)).second) {
      continue;
    }
    if (const std::string text = authorities_in_secrets(*service->tls); !wanted.contains(text)) {
      wanted.emplace(text, trust_in_secret(text));
    }
  }
  const std::scoped_lock lock(trusts_mutex_);
  secret_trusts_.swap(wanted);
}

void Keyring::serve_ingresses(const config::KeyPairs& key_pairs) {
  secrets_.replace(key_pairs);
  hosts_without_secret_.clear();
  for (const auto& [host, key_pair] : key_pairs) {
    if (!key_pair) {
      hosts_without_secret_.insert(hosts_without_secret_.end(), host);
    }
  }
  for (const Draft::Listener& listener : current_.listeners) {
    if (listener.issuer != nullptr) {
      listener.issuer->set_further_hosts(hosts_without_secret_);
    }
  }
}

}  // namespace rouse::certs
