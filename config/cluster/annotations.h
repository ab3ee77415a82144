#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/annotation_keys.h"
#include "config/diagnostics.h"
#include "config/model/cluster.h"
#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/read/defaults.h"

namespace rouse::config {

struct Annotation {
  std::string key;  // Without "rouse/".
  std::string value;

  auto operator<=>(const Annotation&) const = default;
};

struct Settings {
  struct Remark {
    size_t annotation;  // Its index.
    bool ignored;       // Otherwise it is sound, and has no effect.
    std::string message;
    bool closes = false;  // See closed_by.
  };

  Service service;  // With a tenancy, and without a name, routes or a Service to send to.
  std::vector<Remark> remarks;
  SharedValue<Route> route;  // Only its regex, methods, query, models and passthrough.
  // Those of the service's route options that annotations set or turn off, and not just defaults.
  SharedValue<RouteOptions> annotated;
  // The key of a faulty annotation that may have been meant to restrict access. The routes must
  // then be closed.
  std::string closed_by;
};

// Lays tenants' annotations over the file's defaults, by the file's own schema and rules.
class AnnotationReader {
 public:
  static constexpr size_t most_annotations = 64;
  static constexpr size_t longest_value = size_t{8} << 10;
  static constexpr Duration shortest_busy_interval = 1s;

  AnnotationReader(const Defaults& defaults, const Cluster& cluster);

  // What keeps the defaults from serving a service without annotations.
  void check_defaults(Diagnostics& diagnostics) const;

  // A later annotation wins. A faulty one is left out, and if it may have been meant to keep a
  // backend running, none is ever stopped. If to keep clients out, see Settings::closed_by.
  [[nodiscard]] Settings read(const std::vector<Annotation>& annotations) const;

 private:
  // Null, with its errors in `diagnostics`, unless it is sound by itself.
  Tree parse(const Annotation& annotation, Diagnostics& diagnostics) const;
  std::optional<Service> interpret(const Tree& own, Diagnostics& diagnostics) const;

  Defaults defaults_;
  Cluster cluster_;
};

}  // namespace rouse::config
