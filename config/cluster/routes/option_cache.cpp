#include "config/cluster/routes/option_cache.h"

#include <utility>

namespace rouse::config {

void OptionCache::begin_round() { earlier_ = std::exchange(current_, {}); }

const SharedValue<RouteOptions>& OptionCache::combine(const OptionLayers& layers,
                                                      const SharedValue<RouteOptions>& of_nginx) {
  const Key key{&layers.of_ingress, &layers.of_nginx, &layers.of_service};
  current_.insert(earlier_.extract(key));
  const auto [known, added] = current_.try_emplace(key);
  if (added) {
    RouteOptions options = layers.combine();
    Entry& entry = known->second;
    entry.of_nginx = of_nginx;
    if (options == *of_nginx) {
      entry.combined = of_nginx;
    } else if (options != RouteOptions{}) {
      entry.combined = SharedValue(std::move(options));
    }
  }
  return known->second.combined;
}

}  // namespace rouse::config
