#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/gateway/certificates.h"
#include "config/gateway/listeners/plan.h"

namespace rouse::config::gateway {

// Those of each listener, by its Gateway's uid and its own name.
using ListenerKeyPairs =
    std::map<std::pair<std::string, std::string>, std::vector<std::shared_ptr<const KeyPair>>>;

// Checks the listeners of Gateways, and gathers them into ports. It lives for one round.
class GatewayPlanner {
 public:
  // It takes the last round's `key_pairs`, and leaves this round's there.
  GatewayPlanner(CertificateFinder& finder, ListenerKeyPairs& key_pairs)
      : finder_(finder), earlier_(std::exchange(key_pairs, {})), current_(key_pairs) {}

  // The oldest Gateway should come first, since there are limits.
  GatewayPlan plan(const Gateway& gateway, const GatewayClass& its_class);

 private:
  struct Usage {
    size_t listeners = 0;
    size_t certificates = 0;
  };

  bool fits(const Gateway& gateway);
  void add_port(GatewayPlan& made, const std::vector<ListenerPlan*>& listeners);
  void add_client_certificates(GatewayPlan& made, const std::vector<ListenerPlan*>& listeners,
                               GatewayPort& port);
  GatewayListener serve(GatewayPlan& made, ListenerPlan& listener);

  CertificateFinder& finder_;
  ListenerKeyPairs earlier_;
  ListenerKeyPairs& current_;
  std::map<std::string_view, Usage> usage_;  // By namespace.
};

}  // namespace rouse::config::gateway
