#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "proxy/filters/match_budget.h"
#include "proxy/http/request.h"
#include "proxy/routing/choices.h"
#include "proxy/routing/host_guards.h"
#include "proxy/routing/host_models.h"
#include "proxy/routing/path_index.h"
#include "proxy/routing/route.h"

namespace rouse::proxy {

// The routes of one host, or of none.
class HostRoutes {
 public:
  enum class Objection : uint8_t {
    none,
    evades_guard,  // A backend could take it for a request that another route guards.
    too_costly,
  };

  struct Found {
    const Route* route = nullptr;  // Null if none matches, or there is an objection.
    Objection objection = Objection::none;
    ModelOffer models{};  // If it has a host, `route` is only one of its routes.
  };

  void add(const Route& route);
  // Null if no route has a model.
  [[nodiscard]] HostModels* models() const { return models_.get(); }
  // Its routes are overlays, and the other requests go by these.
  void lay_over(const HostRoutes& beneath) { beneath_ = &beneath; }

  // The request must have its canonical path. It gets the captures of the route's regex.
  [[nodiscard]] Found find(Request& request, MatchBudget& budget) const;
  // The same, for the route that the request's model has chosen from an offer.
  [[nodiscard]] Found confirm(const Route& route, Request& request, MatchBudget& budget) const;
  [[nodiscard]] bool has_guards() const { return guards_ != nullptr; }
  // For a request that none of its routes matches, and that `wider`, of another host, does.
  [[nodiscard]] bool is_evaded_through(const Route& wider, const Request& request,
                                       MatchBudget& budget) const;

  [[nodiscard]] const Route* passthrough() const {
    return beneath_ != nullptr ? beneath_->passthrough_ : passthrough_;
  }
  // Appends those that have auth.client_certificate.
  void list_certificate_routes(std::vector<const Route*>& routes) const;

 private:
  struct SamePattern {
    const Route* first;
    Choices choices;
  };

  Choices& choices_for(const Route& route);
  [[nodiscard]] const Route* choose(const Request& request, std::string_view method,
                                    MatchBudget& budget) const;

  [[nodiscard]] Found check(const HostGuards::Routed& routed, Request& request,
                            MatchBudget& budget) const;

  PathIndex<Choices> paths_;
  std::vector<SamePattern> patterns_;   // The foremost first.
  std::unique_ptr<HostGuards> guards_;  // Most hosts have none.
  std::unique_ptr<HostModels> models_;  // Likewise. Its routes are in neither index above.
  std::vector<const Route*> certificate_routes_;
  const Route* passthrough_ = nullptr;
  const HostRoutes* beneath_ = nullptr;
  bool has_cors_by_method_ = false;
};

// Whether the route has auth.client_certificate, and rouse terminates its TLS.
bool needs_client_certificate(const config::Route& route);

}  // namespace rouse::proxy
