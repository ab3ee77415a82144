#include "certs/acme/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <utility>

#include "base/net/address.h"
#include "base/text/text.h"
#include "certs/file_identities.h"
#include "config/model/config.h"

namespace rouse::certs::acme {
namespace {

std::string_view host_of_directory(std::string_view url) {
  url.remove_prefix(std::min(url.size(), std::string_view("https://").size()));
  return url.starts_with('[') ? url.substr(1, url.find(']') - 1)
                              : url.substr(0, url.find_first_of(":/?"));
}

bool is_within_domain(std::string_view host, std::string_view domain) {
  return host.ends_with(domain) &&
         (host.size() == domain.size() || host[host.size() - domain.size() - 1] == '.');
}

// Reserved or customary for private use. A private CA may well issue for them.
bool is_private_name(std::string_view host) {
  constexpr auto domains = std::to_array<std::string_view>(
      {"alt", "arpa", "corp", "example", "example.com", "example.net", "example.org", "home",
       "internal", "invalid", "lan", "localdomain", "onion", "test"});
  return std::ranges::any_of(
      domains, [host](std::string_view domain) { return is_within_domain(host, domain); });
}

// Empty if the host can be ordered.
std::string_view obstacle_to_order(std::string_view host, const Ca& ca) {
  if (host.starts_with('*')) {
    return "a wildcard needs a DNS challenge";
  }
  if (host.starts_with('[') || Ip::parse(host)) {
    return "it is an IP address";
  }
  if (host.find('.') == std::string_view::npos || is_within_domain(host, "localhost") ||
      is_within_domain(host, "local")) {
    return "it is a local name";
  }
  if (!std::ranges::all_of(host,
                           [](char c) { return is_alphanumeric(c) || c == '-' || c == '.'; }) ||
      host.starts_with('.')) {
    return "a certificate's name may have only letters, digits, dots and hyphens";
  }
  if (is_within_domain(host_of_directory(ca.directory), "letsencrypt.org") &&
      is_private_name(host)) {
    return "Let's Encrypt issues only for public names";
  }
  return "";
}

// A host that is passed through never has its TLS terminated here.
std::set<std::string> terminated_hosts(const config::Config& config) {
  std::set<std::string> hosts;
  std::set<std::string> passed_through{""};
  for (const config::Service& service : config.services) {
    for (const config::Route& route : service.routes) {
      (route.passthrough ? passed_through : hosts).insert(route.host);
    }
  }
  std::erase_if(hosts, [&](const std::string& host) { return passed_through.contains(host); });
  return hosts;
}

// A CA dials ports 80 and 443, but a router may forward those to any other.
std::vector<ChallengeType> challenges_for(const std::vector<config::Listener>& listeners) {
  bool plain = false;
  bool plain_on_80 = false;
  bool tls_on_443 = false;
  for (const config::Listener& listener : listeners) {
    const bool is_plain = !listener.tls && !listener.tcp;
    plain = plain || is_plain;
    plain_on_80 = plain_on_80 || (is_plain && listener.address.port == 80);
    tls_on_443 = tls_on_443 || (listener.tls && listener.address.port == 443);
  }
  using enum ChallengeType;
  if (!plain) {
    return {tls_alpn};
  }
  return tls_on_443 && !plain_on_80 ? std::vector{tls_alpn, http} : std::vector{http, tls_alpn};
}

}  // namespace

bool Ca::is_on_loopback() const {
  const std::string_view host = host_of_directory(directory);
  const auto ip = Ip::parse(host);
  return ip ? ip->is_loopback() : host == "localhost";
}

void Plan::add(const config::Config& config, const config::Listener& listener,
               const IdentitySource* own) {
  const config::Acme& settings = *listener.tls->acme;
  Ca& ca = cas.try_emplace(settings.directory, Ca{.directory = settings.directory}).first->second;
  ca.email = ca.email ? ca.email : settings.email;
  challenges = challenges_for(config.listeners);

  const std::set<std::string> hosts = terminated_hosts(config);
  if (hosts.empty()) {
    notes.insert("tls.acme orders nothing, since no route in the file has a host");
  } else if (config.cluster.peers) {
    notes.insert(
        "tls.acme is for a single rouse: a CA's check that reaches another replica will fail");
  }
  for (const std::string& host : hosts) {
    Subject subject{.host = host, .directory = ca.directory};
    if ((own != nullptr && own->was_given(host)) || subjects.contains(subject)) {
      continue;
    }
    std::string obstacle(obstacle_to_order(host, ca));
    if (obstacle.empty() && local_only && !ca.is_on_loopback()) {
      obstacle = "ROUSE_ACME_LOCAL_ONLY is set";
    } else if (obstacle.empty() && subjects.size() >= most_certificates) {
      obstacle = fmt::format("rouse orders at most {} certificates", most_certificates);
    }
    if (obstacle.empty()) {
      subjects.insert(std::move(subject));
    } else {
      notes.insert(fmt::format(
          "tls.acme orders no certificate for {}, since {}; it gets {}", host, obstacle,
          own != nullptr ? "the first of the listener's own" : "one from the local CA"));
    }
  }
}

bool local_only_by_environment() {
  // secure_getenv() would lift this guard for a binary that has capabilities.
  const char* value = std::getenv("ROUSE_ACME_LOCAL_ONLY");  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr && *value != '\0';
}

std::set<std::string> notes_on(const config::Config& config) {
  Plan plan{.local_only = local_only_by_environment()};
  for (const config::Listener& listener : config.listeners) {
    if (!listener.tls || !listener.tls->acme) {
      continue;
    }
    std::vector<std::shared_ptr<const Identity>> identities;
    identities.reserve(listener.tls->certificates.size());
    for (const config::Certificate& files : listener.tls->certificates) {
      identities.push_back(std::make_shared<const Identity>(Identity::load(files)));
    }
    const auto own =
        identities.empty() ? nullptr : std::make_unique<FileIdentities>(std::move(identities));
    plan.add(config, listener, own.get());
  }
  return std::move(plan.notes);
}

}  // namespace rouse::certs::acme
