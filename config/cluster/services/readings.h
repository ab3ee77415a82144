#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "config/cluster/annotations.h"
#include "config/cluster/problems.h"
#include "config/model/cluster.h"
#include "config/read/defaults.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

// An annotation that is in force, and whose it is.
struct Choice {
  std::string_view key;
  std::string_view value;
  const kube::Ingress* ingress;  // Null for the Service.
};

// What annotations say. It remembers its last round, so that each set of them is read once. A
// result is valid until the next round begins.
class Readings {
 public:
  Readings(const Defaults& defaults, const Cluster& cluster);

  void begin_round();

  // Tells each fault to the annotation's owner. `service` may be null if it owns none.
  const Settings& read(const std::vector<Choice>& choices, const kube::Service* service,
                       Problems& problems);
  // Of those annotations of one object that bind routes.
  const Settings& for_routes(const kube::Ingress& ingress, Problems& problems);
  const Settings& for_routes(const kube::Service& service, Problems& problems);

  [[nodiscard]] const Settings& of_defaults() const { return of_defaults_; }
  // Without even the file's defaults, which describe an app.
  [[nodiscard]] const Settings& of_solvers() const { return of_solvers_; }

 private:
  const Settings& read_for_routes(const kube::Annotations& annotations,
                                  const kube::Ingress* ingress, const kube::Service* service,
                                  Problems& problems);

  AnnotationReader reader_;
  Settings of_defaults_;
  Settings of_solvers_;
  std::map<std::vector<Annotation>, Settings> current_;
  std::map<std::vector<Annotation>, Settings> earlier_;
  std::map<const kube::Annotations*, const Settings*> for_routes_;
};

}  // namespace rouse::config
