#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "config/cluster/problems.h"
#include "config/ingress/grants/grant.h"
#include "config/ingress/grants/ledger.h"
#include "config/ingress/grants/places.h"
#include "config/ingress/hosts/hosts.h"
#include "config/ingress/nginx/canaries.h"
#include "kube/ingress_objects.h"

namespace rouse::config::ingress {

inline constexpr size_t most_paths_of_an_ingress = 1000;

// Enters the routes that Ingresses ask for by their rules and default backends. It lives for one
// round.
class PathGranter {
 public:
  PathGranter(const Hosts& hosts, Places& places, nginx::Canaries& canaries, Ledger& ledger,
              Problems& problems)
      : hosts_(hosts), places_(places), canaries_(canaries), ledger_(ledger), problems_(problems) {}

  // They come the oldest first, and without canaries.
  void grant(std::span<const kube::Ingress* const> ingresses);

 private:
  void add_rules(const kube::Ingress& ingress);
  void add_default_backend(const kube::Ingress& ingress);
  void fill_bare_hosts(const kube::Ingress& ingress);

  void add_path(const Place& place, const kube::Ingress::Path& path, bool is_within_limit);
  void add_solver(const Place& place, const kube::Ingress::Path& path);
  void add_request_path(const Place& place, const kube::Ingress::Path& path, bool is_served);
  void add_tunnel(const Place& place, const kube::Ingress::Backend& backend, bool reports_loss);
  Grant default_grant(const Place& place);

  void report_loss(const Grant& loser);
  void uphold_guard(const Grant& loser);
  void close_open_rival(const Grant& loser);

  const Hosts& hosts_;
  Places& places_;
  nginx::Canaries& canaries_;
  Ledger& ledger_;
  Problems& problems_;
  std::vector<Grant> stand_ins_;  // Closed prefixes, for the paths that cannot be routes.
};

}  // namespace rouse::config::ingress
