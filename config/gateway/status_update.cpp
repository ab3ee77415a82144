#include "config/gateway/status_update.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/net/address.h"
#include "kube/json_text.h"

namespace rouse::config::gateway {
namespace {

// As the API server enforces them.
constexpr size_t most_route_parents = 32;
constexpr size_t most_policy_ancestors = 16;

bool is_own_condition(std::string_view type) {
  constexpr auto own = std::to_array<std::string_view>(
      {"Accepted", "Conflicted", "InsecureFrontendValidationMode", "OverlappingTLSConfig",
       "PartiallyInvalid", "Programmed", "ResolvedRefs"});
  return std::ranges::count(own, type) > 0;
}

// A condition keeps its time for as long as it keeps its status.
void merge_conditions(std::vector<Condition>& own, const std::vector<Condition>& present,
                      unsigned generation) {
  for (Condition& condition : own) {
    condition.generation = generation;
  }
  auto unplaced = own.begin();
  for (const Condition& old : present) {
    if (const auto found = std::ranges::find(unplaced, own.end(), old.type, &Condition::type);
        found != own.end()) {
      if (found->status == old.status) {
        found->since = old.since;
      }
      std::rotate(unplaced, found, std::next(found));
      ++unplaced;
    } else if (!is_own_condition(old.type)) {
      unplaced = std::next(own.insert(unplaced, old));
    }
  }
}

void merge_parents(std::vector<Status::Parent>& own, const Object& present,
                   std::string_view controller) {
  auto unplaced = own.begin();
  for (const Status::Parent& old : present.status.parents) {
    if (old.controller != controller) {
      unplaced = std::next(own.insert(unplaced, old));
    } else if (const auto found =
                   std::ranges::find(unplaced, own.end(), old.ref, &Status::Parent::ref);
               found != own.end()) {
      found->controller = controller;
      merge_conditions(found->conditions, old.conditions, present.generation);
      std::rotate(unplaced, found, std::next(found));
      ++unplaced;
    }
  }
  for (; unplaced != own.end(); ++unplaced) {
    unplaced->controller = controller;
    merge_conditions(unplaced->conditions, {}, present.generation);
  }
  const size_t most =
      present.kind == Kind::backend_tls_policy ? most_policy_ancestors : most_route_parents;
  own.resize(std::min(own.size(), most));
}

void merge_listeners(std::vector<Status::Listener>& own, const Object& present) {
  static const Status::Listener none;
  const std::vector<Status::Listener>& all = present.status.listeners;
  for (Status::Listener& listener : own) {
    const auto old = std::ranges::find(all, listener.name, &Status::Listener::name);
    merge_conditions(listener.conditions, (old == all.end() ? none : *old).conditions,
                     present.generation);
  }
}

class StatusPrinter {
 public:
  explicit StatusPrinter(WallTime now) : now_(timestamp(now)) {
    now_.replace(now_.find('.'), std::string::npos, "Z");  // Kubernetes has whole seconds.
  }

  [[nodiscard]] nlohmann::json print(Kind kind, const Status& status) const {
    switch (kind) {
      case Kind::gateway_class:
        return {{"conditions", list(status.conditions)},
                {"supportedFeatures", each_of(status.features, [](const std::string& name) {
                   return nlohmann::json{{"name", name}};
                 })}};
      case Kind::gateway:
        return {{"conditions", list(status.conditions)},
                {"addresses", each_of(status.addresses, address)},
                {"listeners",
                 each_of(status.listeners, [this](const auto& each) { return listener(each); })}};
      case Kind::backend_tls_policy:
        return {{"ancestors", parents("ancestorRef", status)}};
      default:
        return {{"parents", parents("parentRef", status)}};
    }
  }

 private:
  template <typename Item, typename Print>
  static nlohmann::json each_of(const std::vector<Item>& items, const Print& print_one) {
    nlohmann::json printed = nlohmann::json::array();
    for (const Item& item : items) {
      printed.push_back(print_one(item));
    }
    return printed;
  }

  static nlohmann::json address(const std::string& value) {
    return {{"type", Ip::parse(value) ? "IPAddress" : "Hostname"}, {"value", value}};
  }

  static nlohmann::json reference(const ParentRef& ref) {
    nlohmann::json printed{{"group", ref.group}, {"kind", ref.kind}, {"name", ref.name}};
    if (!ref.namespace_name.empty()) {
      printed["namespace"] = ref.namespace_name;
    }
    if (!ref.section.empty()) {
      printed["sectionName"] = ref.section;
    }
    if (ref.port != 0) {
      printed["port"] = ref.port;
    }
    return printed;
  }

  [[nodiscard]] nlohmann::json list(const std::vector<Condition>& conditions) const {
    return each_of(conditions, [this](const Condition& each) {
      nlohmann::json printed{{"type", each.type},
                             {"status", each.status},
                             {"reason", each.reason},
                             {"message", each.message},
                             {"lastTransitionTime", each.since.empty() ? now_ : each.since}};
      if (each.generation != 0) {
        printed["observedGeneration"] = each.generation;
      }
      return printed;
    });
  }

  [[nodiscard]] nlohmann::json listener(const Status::Listener& status) const {
    return {{"name", status.name},
            {"supportedKinds", each_of(status.kinds,
                                       [](const std::string& kind) {
                                         return nlohmann::json{{"group", api_group},
                                                               {"kind", kind}};
                                       })},
            {"attachedRoutes", status.attached_routes},
            {"conditions", list(status.conditions)}};
  }

  [[nodiscard]] nlohmann::json parents(const char* key, const Status& status) const {
    return each_of(status.parents, [&](const Status::Parent& each) {
      return nlohmann::json{{key, reference(each.ref)},
                            {"controllerName", each.controller},
                            {"conditions", list(each.conditions)}};
    });
  }

  std::string now_;
};

}  // namespace

std::optional<StatusUpdate> StatusUpdate::of(const Object& present, Status own,
                                             std::string_view controller) {
  if (present.kind == Kind::gateway_class || present.kind == Kind::gateway) {
    merge_conditions(own.conditions, present.status.conditions, present.generation);
    merge_listeners(own.listeners, present);
    if (own.conditions == present.status.conditions &&
        (present.kind == Kind::gateway ? own.addresses == present.status.addresses &&
                                             own.listeners == present.status.listeners
                                       : own.features == present.status.features)) {
      return std::nullopt;
    }
  } else {
    if (own.parents.empty() &&
        std::ranges::count(present.status.parents, controller, &Status::Parent::controller) == 0) {
      return std::nullopt;
    }
    merge_parents(own.parents, present, controller);
    if (own.parents == present.status.parents) {
      return std::nullopt;
    }
  }
  return StatusUpdate{.kind = present.kind,
                      .object = present.reference(),
                      .version = present.version,
                      .status = std::move(own)};
}

std::string StatusUpdate::patch(WallTime now) const {
  return kube::json_text({{"metadata", {{"resourceVersion", version}}},
                          {"status", StatusPrinter(now).print(kind, status)}});
}

}  // namespace rouse::config::gateway
