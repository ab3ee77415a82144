#include "certs/issued_identities.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"

namespace rouse::certs {
namespace {

bool is_plain_label(std::string_view label) {
  constexpr size_t longest_label = 63;
  return label.size() <= longest_label && std::ranges::all_of(label, [](char c) {
           return is_alphanumeric(c) || c == '-' || c == '_';
         });
}

}  // namespace

IssuedIdentities::IssuedIdentities(std::shared_ptr<const LocalCa> ca, const HostPort& listener,
                                   const std::vector<config::Service>& services, WallClock clock)
    : ca_(std::move(ca)), clock_(std::move(clock)) {
  const auto add_host = [this](std::string_view host) {
    // A client that dials an IP address sends no name.
    if (const auto ip = Ip::parse(host.starts_with('[') ? host.substr(1, host.size() - 2) : host)) {
      if (!ip->is_unspecified()) {
        machine_hosts_.insert(ip->text());
      }
    } else if (!host.empty()) {
      leaves_.try_emplace(to_lower(host.substr(0, host.find_last_not_of('.') + 1)));
    }
  };
  add_host(listener.host);
  for (const config::Service& service : services) {
    for (const config::Route& route : service.routes) {
      if (!route.passthrough) {
        add_host(route.host);
      }
    }
  }
}

bool IssuedIdentities::offer_to(SSL* session, const std::string& name) {
  const WallTime now = clock_();
  const std::scoped_lock lock(mutex_);
  const std::string subject = subject_for(name);
  Leaf& leaf = leaves_[subject];
  // The clock may also have been set back.
  if (!leaf.identity || now + 1h < leaf.issued || now > leaf.issued + LocalCa::leaf_lifetime / 2) {
    auto hosts = subject.empty()
                     ? std::vector<std::string>(machine_hosts_.begin(), machine_hosts_.end())
                     : std::vector{subject};
    leaf = {.identity = std::make_shared<const Identity>(ca_->issue_for(std::move(hosts), now)),
            .issued = now};
  }
  return leaf.identity->offer_to(session);
}

void IssuedIdentities::set_further_hosts(const std::set<std::string>& hosts) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(further_hosts_, [&](const std::string& host) {
    return !hosts.contains(host) && leaves_.erase(host) > 0;
  });
  for (const std::string& host : hosts) {
    if (leaves_.try_emplace(host).second) {
      further_hosts_.insert(host);
    }
  }
}

void IssuedIdentities::inherit(IssuedIdentities& earlier) {
  const std::scoped_lock lock(mutex_, earlier.mutex_);
  for (const auto& [subject, leaf] : earlier.leaves_) {
    if (leaf.identity && (subject.empty() ? machine_hosts_ == earlier.machine_hosts_
                                          : subject_for(subject) == subject)) {
      leaves_[subject] = leaf;
    }
  }
}

std::string IssuedIdentities::subject_for(const std::string& name) {
  if (leaves_.contains(name)) {
    return name;
  }
  std::string wildcard = wildcard_for(name);
  if (wildcard.empty() || !leaves_.contains(wildcard)) {
    return {};
  }
  if (std::ranges::count(wildcard, '.') == 1 && is_plain_label(name.substr(0, name.find('.'))) &&
      chosen_names_ < max_chosen_names) {
    ++chosen_names_;
    return name;
  }
  return wildcard;
}

}  // namespace rouse::certs
