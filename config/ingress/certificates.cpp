#include "config/ingress/certificates.h"

#include <fmt/core.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "config/diagnostics.h"

namespace rouse::config::ingress {
namespace {

// The entries that are within the limits.
std::span<const kube::Ingress::Tls> served_tls(const kube::Ingress& ingress) {
  size_t entries = 0;
  size_t hosts = 0;
  for (const kube::Ingress::Tls& tls : ingress.tls) {
    hosts += tls.hosts.size();
    if (entries == most_tls_of_an_ingress || hosts > most_tls_of_an_ingress) {
      break;
    }
    ++entries;
  }
  return {ingress.tls.data(), entries};
}

std::shared_ptr<const KeyPair> look_up_secret(const kube::Ingress& ingress, const std::string& name,
                                              const SecretStates& secrets, Problems& problems) {
  const auto found = secrets.find({.namespace_name = ingress.namespace_name, .name = name});
  if (found == secrets.end()) {
    return nullptr;
  }
  const std::shared_ptr<const KeyPair>& key_pair = found->second.key_pair;
  const std::string& fault = found->second.fault;
  if (!fault.empty()) {
    problems.add(ingress, "BadSecret",
                 fmt::format("the Secret {} {}; {} certificate is served", quote(name), fault,
                             key_pair ? "its last sound" : "the listener's own"));
  } else if (key_pair && key_pair->untimely) {
    problems.add(
        ingress, "BadSecret",
        fmt::format("the certificate in the Secret {} {}", quote(name), *key_pair->untimely));
  }
  return key_pair;
}

bool is_certified(const KeyPair& key_pair, const std::string& host) {
  return key_pair.names.contains(host) || key_pair.names.contains(wildcard_over(host));
}

// The certificates that namespaces have for hosts. They are added the oldest first.
class Offers {
 public:
  Offers(const Hosts& hosts, Problems& problems) : hosts_(hosts), problems_(problems) {}

  void add(const kube::Ingress& ingress, const kube::Ingress::Tls& tls,
           const std::shared_ptr<const KeyPair>& key_pair) {
    if (tls.hosts.empty() && offered_whole_.insert(key_pair.get()).second) {
      for (const std::string& name : key_pair->names) {
        offer(ingress.namespace_name, name, key_pair);
      }
    }
    for (const std::string& host : tls.hosts) {
      offer(ingress.namespace_name, host, key_pair);
      // Many namespaces may have a copy of one wildcard certificate, each for its own hosts.
      if (!host.starts_with('*') && !hosts_.is_open_to(ingress.namespace_name, host)) {
        problems_.add(ingress, "HostTaken",
                      fmt::format("the Secret {} is not served for {}: {}", quote(tls.secret),
                                  quote(host), hosts_.why_taken(host)));
      } else if (!is_certified(*key_pair, host)) {
        problems_.add(ingress, "BadSecret",
                      fmt::format("the certificate in the Secret {} is not for {}",
                                  quote(tls.secret), quote(host)));
      }
    }
  }

  // ingress-nginx also serves a certificate for those of its names that spec.tls does not list.
  void add_unlisted(const std::string& namespace_name,
                    const std::shared_ptr<const KeyPair>& key_pair) {
    if (offered_unlisted_.insert(key_pair.get()).second) {
      for (const std::string& name : key_pair->names) {
        unlisted_[namespace_name].emplace(name, key_pair);
      }
    }
  }

  KeyPairs choose() && {
    KeyPairs chosen;
    for (const auto& [host, namespaces] : hosts_.routers()) {
      if (!host.empty()) {
        auto listed = first_for(host, namespaces, listed_);
        chosen.emplace(host, listed ? std::move(listed) : first_for(host, namespaces, unlisted_));
      }
    }
    chosen.merge(without_rules_);
    return chosen;
  }

 private:
  using ByNamespace = std::map<std::string, KeyPairs>;

  void offer(const std::string& namespace_name, const std::string& host,
             const std::shared_ptr<const KeyPair>& key_pair) {
    listed_[namespace_name].emplace(host, key_pair);
    if (!host.empty() && !hosts_.routers().contains(host) &&
        hosts_.is_open_to(namespace_name, host)) {
      without_rules_.emplace(host, key_pair);
    }
  }

  static std::shared_ptr<const KeyPair> first_for(const std::string& host,
                                                  const std::vector<std::string>& namespaces,
                                                  const ByNamespace& offers) {
    for (const std::string& namespace_name : namespaces) {
      const auto own = offers.find(namespace_name);
      if (own == offers.end()) {
        continue;
      }
      auto found = own->second.find(host);
      if (found == own->second.end()) {
        found = own->second.find(wildcard_over(host));
      }
      if (found != own->second.end()) {
        return found->second;
      }
    }
    return nullptr;
  }

  const Hosts& hosts_;
  Problems& problems_;
  ByNamespace listed_;
  ByNamespace unlisted_;
  // A name without a rule of its own may still come under a wildcard, or a rule without a host.
  KeyPairs without_rules_;
  std::set<const KeyPair*> offered_whole_;
  std::set<const KeyPair*> offered_unlisted_;
};

}  // namespace

std::set<SecretUse> secrets_named_by(std::span<const kube::Ingress* const> ingresses) {
  std::set<SecretUse> names;
  for (const kube::Ingress* ingress : ingresses) {
    for (const kube::Ingress::Tls& tls : served_tls(*ingress)) {
      if (!tls.secret.empty()) {
        names.insert({.namespace_name = ingress->namespace_name, .name = tls.secret});
      }
    }
  }
  return names;
}

KeyPairs choose_key_pairs(std::span<const kube::Ingress* const> ingresses, const Hosts& hosts,
                          const nginx::Profiles& profiles, const SecretStates& secrets,
                          Problems& problems) {
  Offers offers(hosts, problems);
  for (const kube::Ingress* ingress : ingresses) {
    const std::span<const kube::Ingress::Tls> served = served_tls(*ingress);
    if (served.size() < ingress->tls.size()) {
      problems.add(
          *ingress, "TooMany",
          fmt::format("some of spec.tls is not served: the limit is {0} entries and {0} hosts",
                      most_tls_of_an_ingress));
    }
    for (const kube::Ingress::Tls& tls : served) {
      if (const auto key_pair = look_up_secret(*ingress, tls.secret, secrets, problems)) {
        offers.add(*ingress, tls, key_pair);
        if (profiles.of(*ingress).applies) {
          offers.add_unlisted(ingress->namespace_name, key_pair);
        }
      }
    }
  }
  return std::move(offers).choose();
}

}  // namespace rouse::config::ingress
