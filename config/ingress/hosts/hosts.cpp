#include "config/ingress/hosts/hosts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "config/diagnostics.h"
#include "config/model/config.h"

namespace rouse::config::ingress {
namespace {

bool is_among(const std::vector<std::string>& namespaces, const std::string& name) {
  return std::ranges::find(namespaces, name) != namespaces.end();
}

Hosts::Routers::const_iterator find_named(const Hosts::Routers& routers, const std::string& host) {
  const auto found = routers.find(host);
  return found != routers.end() ? found : routers.find(wildcard_over(host));
}

// A name would take traffic from the wildcard over it, but a wildcard takes none from a name.
bool takes_from_another(const Hosts::Routers& routers, const std::string& namespace_name,
                        const std::string& host) {
  const auto found = find_named(routers, host);
  return found != routers.end() && !is_among(found->second, namespace_name);
}

}  // namespace

std::set<std::string> fit_into_record(HostsByNamespace& owners) {
  std::vector<std::pair<size_t, std::string>> by_size;
  for (const auto& [namespace_name, hosts] : owners) {
    size_t size = namespace_name.size();
    for (const std::string& host : hosts) {
      size += host.size() + 1;
    }
    by_size.emplace_back(size, namespace_name);
  }
  std::ranges::sort(by_size);

  std::set<std::string> cut;
  size_t room = most_recorded_bytes;
  for (size_t waiting = by_size.size(); auto& [size, namespace_name] : by_size) {
    std::set<std::string>& hosts = owners.at(namespace_name);
    for (const size_t share = room / waiting--; size > share && !hosts.empty();) {
      size -= hosts.extract(std::prev(hosts.end())).value().size() + 1;
      cut.insert(namespace_name);
    }
    if (hosts.empty()) {
      owners.erase(namespace_name);
    } else {
      room -= size;
    }
  }
  return cut;
}

std::string wildcard_over(const std::string& host) {
  const size_t dot = host.find('.');
  return dot == std::string::npos ? host : "*" + host.substr(dot);
}

void Hosts::configure(const Config& config) {
  of_file_.clear();
  for (const Service& service : config.services) {
    for (const Route& route : service.routes) {
      of_file_[route.host] = {""};
    }
  }
  shared_ = {config.cluster.shared_hosts.begin(), config.cluster.shared_hosts.end()};
}

void Hosts::assign(const std::vector<Claim>& claims, const HostsByNamespace& recorded) {
  routers_ = of_file_;
  routers_.reserve(claims.size());
  HostsByNamespace earlier = std::exchange(owners_, {});
  admit_owners(claims, recorded);
  if (earlier != recorded) {
    admit_owners(claims, earlier);
  }
  for (const Claim& claim : claims) {
    if (could_claim(claim.namespace_name, claim.host)) {
      admit(claim);
      if (!is_shared(claim.host)) {
        std::set<std::string>& owned = owners_[claim.namespace_name];
        if (auto kept = earlier[claim.namespace_name].extract(claim.host)) {
          owned.insert(std::move(kept));  // A new one would lie among the round's garbage.
        } else {
          owned.insert(claim.host);
        }
      }
    }
  }
}

// They yield to those who were admitted before. Among themselves, one may have a name under
// another's wildcard, since it had that first.
void Hosts::admit_owners(const std::vector<Claim>& claims, const HostsByNamespace& owners) {
  std::vector<const Claim*> kept;
  for (const Claim& claim : claims) {
    const auto owned = owners.find(claim.namespace_name);
    if (owned != owners.end() && owned->second.contains(claim.host) && !is_shared(claim.host) &&
        !takes_from_another(routers_, claim.namespace_name, claim.host)) {
      kept.push_back(&claim);
    }
  }
  for (const Claim* claim : kept) {
    routers_.try_emplace(claim->host, std::vector{claim->namespace_name});
  }
}

void Hosts::lend_hostless(const std::string& namespace_name) {
  routers_.try_emplace("", std::vector{namespace_name});
}

bool Hosts::could_claim(const std::string& namespace_name, const std::string& host) const {
  return is_shared(host) || !takes_from_another(routers_, namespace_name, host);
}

bool Hosts::routes(const std::string& namespace_name, const std::string& host) const {
  const auto found = routers_.find(host);
  return found != routers_.end() && is_among(found->second, namespace_name);
}

bool Hosts::is_open_to(const std::string& namespace_name, const std::string& host) const {
  const auto found = find_deciding(host);
  return found == routers_.end() || is_among(found->second, namespace_name);
}

std::string Hosts::why_taken(const std::string& host) const {
  const auto& [taken, owners] = *find_deciding(host);
  const std::string_view owner =
      owners.front().empty() ? "rouse's configuration file" : "another namespace";
  if (taken.empty()) {
    return fmt::format("the routes without a host belong to {}", owner);
  }
  return fmt::format("the host {} belongs to {}", quote(taken), owner);
}

bool Hosts::is_shared(const std::string& host) const {
  return shared_.contains(host) || shared_.contains(wildcard_over(host));
}

Hosts::Routers::const_iterator Hosts::find_deciding(const std::string& host) const {
  const auto found = find_named(routers_, host);
  return found != routers_.end() ? found : routers_.find("");
}

void Hosts::admit(const Claim& claim) {
  if (std::vector<std::string>& routers = routers_[claim.host];
      !is_among(routers, claim.namespace_name)) {
    routers.push_back(claim.namespace_name);
  }
}

}  // namespace rouse::config::ingress
