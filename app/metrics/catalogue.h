#pragma once

#include <iosfwd>
#include <vector>

#include "activator/status/status.h"
#include "certs/acme/status.h"
#include "proxy/transport/cut_log.h"

namespace rouse::app {

struct ReloadTally {
  uint64_t applied = 0;
  uint64_t refused = 0;
};

// What one scrape tells of.
struct Figures {
  std::vector<activator::Status> services;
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

// Every metric, in Prometheus' text format. With many services it takes too long for an event loop.
void write_metrics(const Figures& figures, std::ostream& out);

}  // namespace rouse::app
