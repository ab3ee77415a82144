#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/status/sight.h"
#include "activator/status/status.h"
#include "app/metrics/page.h"
#include "certs/acme/status.h"
#include "proxy/transport/cut_log.h"

namespace rouse::app {

struct ReloadTally {
  uint64_t applied = 0;
  uint64_t refused = 0;
  std::optional<activator::RefusedReload> standing;  // Until a reload is applied.
};

// What one scrape tells of, beside the services.
struct Figures {
  std::vector<activator::PoolStatus> pools;
  activator::RequestTally unrouted;  // The requests that were for no service.
  bool leading = true;
  WallTime started;
  ReloadTally reloads;
  std::vector<certs::acme::Status> certificates;
  proxy::CutLog::Counts cuts{};
  size_t buffer_bytes = 0;
  size_t buffer_limit = 0;
};

// Writes every metric, in Prometheus' text format. That keeps a metric's series together, so the
// text for each slice of the services is sorted into sections. It takes too long for an event loop.
class MetricsWriter {
 public:
  // What the members of a pool request, deserve and are allocated, by pool and resource.
  using PoolUse = std::map<std::pair<std::string, std::string>, std::array<double, 3>>;

  explicit MetricsWriter(Figures figures);

  void add(const std::vector<activator::Status>& services);
  MetricsPage finish() &&;

 private:
  Figures figures_;
  std::vector<MetricsPage> sections_;  // One for each metric of services.
  PoolUse pool_use_;
};

}  // namespace rouse::app
