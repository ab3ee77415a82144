#pragma once

#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "config/cluster/standing.h"
#include "config/gateway/certificates.h"
#include "config/gateway/objects/gateway.h"
#include "config/gateway/objects/policies.h"
#include "config/model/backend.h"
#include "kube/objects.h"

namespace rouse::config::gateway {

// Finds the BackendTLSPolicy of a Service's port, and remembers by which Gateways that is reached.
// It is for one round.
class TlsPolicies {
 public:
  struct InForce {
    const BackendTlsPolicy* policy;
    BackendTls tls;
    Standing standing = Standing::served;  // Of the routes to its ports.
    std::optional<Problem> refusal;
    std::optional<Problem> unresolved;
    bool pending = false;
  };

  TlsPolicies(const std::vector<const BackendTlsPolicy*>& policies, CertificateFinder& finder);

  // Null if there is none. It stays where it is. A faulty policy still wins, since the backend is
  // not meant to get plain text.
  const InForce* find(const kube::Service& service, const kube::Port& port,
                      const std::vector<const Gateway*>& gateways);

  // Once all routes have asked. Nothing while a certificate has not been read.
  std::optional<Status> status_of(const BackendTlsPolicy& policy);

 private:
  using Name = std::pair<std::string_view, std::string_view>;

  struct OfService {
    std::map<std::string_view, const BackendTlsPolicy*> winners;  // By the name of a port.
    const kube::Service* service = nullptr;                       // Null if no route leads to it.
    std::set<Name> gateways;
  };

  const InForce& evaluate(const BackendTlsPolicy& policy);

  CertificateFinder& finder_;
  std::map<Name, OfService> services_;
  std::map<const BackendTlsPolicy*, InForce> evaluated_;
};

}  // namespace rouse::config::gateway
