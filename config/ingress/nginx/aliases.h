#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/cluster/problems.h"
#include "config/ingress/grants/ledger.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/nginx/profile/profiles.h"
#include "config/ingress/nginx/servers.h"

// The further hosts of server-alias and from-to-www-redirect.
namespace rouse::config::ingress::nginx {

std::vector<std::string> further_hosts_of(const kube::Ingress& ingress, const Profile& profile);

// Once the hosts of the rules have all of their routes. A host with a rule is nobody's alias.
void add_further_hosts(std::span<const kube::Ingress* const> ingresses, const Hosts& hosts,
                       const Servers& servers, const Profiles& profiles, Ledger& ledger,
                       Problems& problems);

}  // namespace rouse::config::ingress::nginx
