#pragma once

#include <map>
#include <tuple>

#include "base/memory/shared_value.h"
#include "config/cluster/routes/layers.h"
#include "config/model/route_options.h"

namespace rouse::config {

// Remembers from round to round what layers of options come to. Most routes have the same layers,
// and then share one result, which also makes them quick to compare.
class OptionCache {
 public:
  // Forgets what the last round did not ask for. So it is in step with Readings, in whose results
  // the layers lie, and no address is taken for that of an earlier layer.
  void begin_round();

  // `of_nginx` holds that layer. The defaults must be the same in every call.
  const SharedValue<RouteOptions>& combine(const OptionLayers& layers,
                                           const SharedValue<RouteOptions>& of_nginx);

 private:
  using Key = std::tuple<const RouteOptions*, const RouteOptions*, const RouteOptions*>;

  struct Entry {
    SharedValue<RouteOptions> of_nginx;  // Keeps its address from being used again.
    SharedValue<RouteOptions> combined;
  };

  std::map<Key, Entry> current_;
  std::map<Key, Entry> earlier_;
};

}  // namespace rouse::config
