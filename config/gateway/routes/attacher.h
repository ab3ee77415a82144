#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/round.h"
#include "config/gateway/listeners/plan.h"
#include "config/gateway/objects/objects.h"

namespace rouse::config::gateway {

// Where a route belongs.
struct Attachment {
  struct Parent {
    const ParentRef* ref;
    GatewayPlan* gateway;
    std::optional<Problem> refusal;
  };

  struct Place {
    ListenerPlan* listener;
    std::string_view host;  // What its hostname and one of the route's have in common.

    bool operator==(const Place&) const = default;
  };

  std::vector<Parent> parents;  // Only rouse's own Gateways.
  std::vector<Place> places;    // Each once, and those of one listener together.
  // It is refused for a limit that other namespaces count against too. It keeps its places, so that
  // they cannot make its guarded paths fall to a wider route.
  bool crowded_out = false;
};

// Attaches routes to the listeners that admit them, within the limits. It lives for one round.
class Attacher {
 public:
  Attacher(const Round& round, const Objects& objects, GatewayPlans& gateways)
      : round_(round), objects_(objects), gateways_(gateways) {
    hosts_.reserve(objects.routes.size());
  }

  // The oldest route must come first.
  Attachment attach(const RouteObject& route);

 private:
  struct Usage {
    size_t comparisons = 0;
    size_t entries = 0;
    size_t patterns = 0;
  };

  // What routes have made of one host of a listener.
  struct Host {
    Kind kind;  // That of the oldest.
    size_t patterns = 0;
  };

  struct PlaceHash {
    size_t operator()(const Attachment::Place& place) const {
      return std::hash<std::string_view>()(place.host) ^ std::hash<const void*>()(place.listener);
    }
  };

  [[nodiscard]] bool is_of_other_kind(const Attachment::Place& place, Kind kind) const;
  [[nodiscard]] std::optional<Problem> find_places(const RouteObject& route,
                                                   const Attachment::Parent& parent,
                                                   std::vector<Attachment::Place>& places) const;
  [[nodiscard]] bool admits(const Gateway& gateway, const Gateway::Listener& listener,
                            const RouteObject& route) const;
  void make_room(const RouteObject& route, Attachment& attachment, Usage& usage);

  const Round& round_;
  const Objects& objects_;
  GatewayPlans& gateways_;
  std::map<std::string_view, Usage> usage_;  // By namespace.
  size_t entries_ = 0;
  std::pmr::monotonic_buffer_resource arena_;  // Keeps the hosts together in the CPU's cache.
  std::pmr::unordered_map<Attachment::Place, Host, PlaceHash> hosts_{&arena_};
};

// The namespace and name of the Gateway that it names. The name is empty for another kind.
GatewayPlans::key_type gateway_named_by(const ParentRef& ref, const RouteObject& route);

}  // namespace rouse::config::gateway
