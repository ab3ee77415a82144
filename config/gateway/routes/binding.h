#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/gateway/objects/gateway.h"
#include "config/gateway/objects/route.h"
#include "config/model/route_options.h"

namespace rouse::config::gateway {

// The options of a rule that depend on other objects.
struct Binding {
  std::optional<Split> split;
  std::vector<Mirror> mirrors;
  std::optional<Redirect> redirect;

  bool operator==(const Binding&) const = default;
};

Redirect redirect_for(const RedirectFilter& filter, const Gateway::Listener& listener);

// Remembers from round to round what a rule's options come to, so that they are built only when
// they change, and are quick to compare.
class BindingCache {
 public:
  // Forgets what the last round did not ask for.
  void begin_round() { earlier_ = std::exchange(current_, {}); }

  // The two addresses only say where to look, so it does no harm if another object has had them.
  SharedValue<RouteOptions> bind(const Rule* rule, const Gateway::Listener* listener,
                                 const SharedValue<RouteOptions>& unbound, Binding binding);

 private:
  using Key = std::pair<const Rule*, const Gateway::Listener*>;

  struct Entry {
    SharedValue<RouteOptions> unbound;
    Binding binding;
    SharedValue<RouteOptions> bound;
  };

  std::map<Key, Entry> current_;
  std::map<Key, Entry> earlier_;
};

}  // namespace rouse::config::gateway
