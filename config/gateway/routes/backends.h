#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "config/cluster/round.h"
#include "config/cluster/standing.h"
#include "config/gateway/grants.h"
#include "config/gateway/objects/route.h"
#include "config/gateway/routes/attacher.h"
#include "config/gateway/routes/tls_policies.h"

namespace rouse::config::gateway {

// Where the references of one rule lead, in their order.
struct RuleBackends {
  struct Backend {
    const Target* target = nullptr;  // Null if there is none. One that is not served keeps it.
    Standing standing = Standing::not_served;
  };

  std::vector<Backend> backends;
  std::vector<Backend> mirrors;
  bool is_solver = false;  // cert-manager's, which the file's defaults do not describe.
};

// Resolves the references of one route. Only an attached route makes targets of them.
class BackendResolver {
 public:
  BackendResolver(const Round& round, const ReferenceGrants& grants, TlsPolicies& policies,
                  const RouteObject& route, const Attachment& attachment);

  RuleBackends resolve(const Rule& rule);

  // Of the first that could not be resolved.
  [[nodiscard]] const std::optional<Problem>& fault() const { return fault_; }
  // Whether one waits for the certificate of its policy.
  [[nodiscard]] bool pending() const { return pending_; }

 private:
  enum class Role : uint8_t { backend, mirror, solver };

  [[nodiscard]] bool leads_to_solver(const Rule& rule) const;
  RuleBackends::Backend resolve(const BackendRef& ref, Role role);
  const kube::Service* find_service(const ObjectRef& ref);
  void add_source(Target& target, const kube::Port& port, Role role) const;
  Standing apply_policy(Target& target, const kube::Port& port, const ObjectRef& ref);
  void fail(std::string_view reason, const ObjectRef& ref, std::string_view complaint);

  const Round& round_;
  const ReferenceGrants& grants_;
  TlsPolicies& policies_;
  const RouteObject& route_;
  std::vector<const Gateway*> gateways_;  // Those that it is attached to.
  Target::Traffic traffic_ = Target::Traffic::requests;
  bool heeds_policies_ = false;
  std::optional<Problem> fault_;
  bool pending_ = false;
};

}  // namespace rouse::config::gateway
