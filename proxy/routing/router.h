#pragma once

#include <atomic>
#include <memory>
#include <string_view>
#include <variant>
#include <vector>

#include "activator/gate/gate_set.h"
#include "proxy/filters/match_budget.h"
#include "proxy/http/local_reply.h"
#include "proxy/http/request.h"
#include "proxy/routing/route_table.h"

namespace rouse::certs::acme {
class Challenges;
}

namespace rouse::proxy {

// Where one worker's requests go. It is replaced whole, never changed.
struct Router {
  std::shared_ptr<const RouteTable> table;
  // In the order of the table's services: by name. All workers share the list.
  std::shared_ptr<const std::vector<activator::GateSet*>> gates =
      std::make_shared<const std::vector<activator::GateSet*>>();
  size_t worker = 0;
  std::vector<Cidr> trusted_proxies;
  const std::atomic<bool>* ready = nullptr;
  const certs::acme::Challenges* challenges = nullptr;
  std::shared_ptr<activator::CallerCheck> callers;  // Null if there are no private ports.

  // It is valid until the worker's loop next reads its mail.
  struct Match {
    const Route* route;     // Null for a `tcp` listener whose service has no filters for it.
    activator::Gate* gate;  // Null if the route has no backend. Its filters still run.
    ModelOffer models{};    // In place of both, if it has a host.
  };

  // Also gives the request its canonical path, captures, client, scheme and forwarding headers.
  [[nodiscard]] std::variant<Match, LocalReply> match(Request& request,
                                                      SlowMatchAllowance& allowance) const;
  // For a request that an earlier router has offered models, and that is still as that left it.
  [[nodiscard]] std::variant<Match, LocalReply> match_again(Request& request,
                                                            SlowMatchAllowance& allowance,
                                                            Instant now) const;
  // For the route that its model has chosen from this router's offer.
  [[nodiscard]] std::variant<Match, LocalReply> match_model(const HostRoutes& host,
                                                            const Route& route, Request& request,
                                                            SlowMatchAllowance& allowance,
                                                            Instant now) const;
  // False if the request came to a private port, whose caller would be refused by now.
  [[nodiscard]] bool still_admits(ClientInfo& connection, Instant now) const;
  // Null if there is no such service now.
  [[nodiscard]] activator::Gate* gate_of(std::string_view service) const;
  [[nodiscard]] const Route* find_passthrough(std::string_view server_name) const;

 private:
  [[nodiscard]] std::variant<Match, LocalReply> match_for(const Route* route) const;
  [[nodiscard]] std::variant<Match, LocalReply> match_tunnel(const Request& request) const;
  [[nodiscard]] std::variant<Match, LocalReply> match_tunnel_to(std::string_view service) const;
  [[nodiscard]] std::variant<Match, LocalReply> match_privately(
      Request& request, SlowMatchAllowance& allowance) const;
  [[nodiscard]] std::variant<Match, LocalReply> match_at_gateway(Request& request,
                                                                 SlowMatchAllowance& allowance,
                                                                 Instant now) const;
  [[nodiscard]] std::variant<Match, LocalReply> match_found(HostRoutes::Found found,
                                                            const Request& request,
                                                            const MatchBudget& budget) const;
};

}  // namespace rouse::proxy
