#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/memory/shared_value.h"
#include "config/cluster/round.h"
#include "config/cluster/routes/layers.h"
#include "config/cluster/routes/option_cache.h"
#include "config/gateway/objects/route.h"
#include "config/gateway/routes/backends.h"
#include "config/gateway/routes/binding.h"

namespace rouse::config::gateway {

// What becomes of the requests that a rule matches.
struct Destination {
  Standing standing = Standing::served;
  const Target* target = nullptr;       // Null if no backend gets any.
  std::span<const std::string> models;  // They narrow its matches.
  SharedValue<RouteOptions> options;
  Binding binding;  // It has yet to be laid over `options`.
};

// Works that out for one rule, from its filters, its backends, and the annotations of its route and
// of its main Service, which is the first that has a weight. Those bind as they do for an Ingress,
// except that a route cannot overrule the Service of another namespace.
class DestinationMaker {
 public:
  DestinationMaker(const Round& round, OptionCache& cache, const RouteObject& route,
                   const Rule& rule, const RuleBackends& found);

  Destination make() &&;

 private:
  [[nodiscard]] OptionLayers layers() const;
  [[nodiscard]] bool has_sound_guards() const;
  [[nodiscard]] bool keeps_guards_of(const Target& other) const;
  void share_out();
  void add_mirrors();
  void resolve_annotations();
  void resolve_alternatives(RouteOptions& options) const;
  [[nodiscard]] Standing resolve_auth(RouteOptions& options) const;
  void report_closed(std::string_view why) const;

  const Round& round_;
  OptionCache& cache_;
  const RouteObject& route_;
  const Rule& rule_;
  const RuleBackends& found_;
  const Target* main_;  // Null if no backend has a target.
  bool is_foreign_;     // That is in another namespace.
  const Settings& of_route_;
  const Settings& of_service_;
  Destination made_;
};

}  // namespace rouse::config::gateway
