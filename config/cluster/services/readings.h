#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/annotations.h"
#include "config/cluster/problems.h"
#include "config/cluster/route_owner.h"
#include "config/cluster/services/sparse_service.h"
#include "config/model/cluster.h"
#include "config/read/defaults.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

// An annotation that is in force, and whose it is: with neither pointer, the Service's.
struct Choice {
  std::string_view key;
  std::string_view value;
  const RouteOwner* source = nullptr;
  const kube::Reference* owner = nullptr;  // A Namespace or a workload.
};

// Asks for a workload to be scaled, and sets nothing.
inline constexpr Choice bare_opt_in{.key = "scale", .value = "{}"};

// What annotations are laid over.
enum class Baseline : bool {
  ingress,  // The file's defaults.
  // The same without what they say of the apps behind Ingresses, and without limits on a call's
  // time or on the number of calls. A call inside the cluster had none before it met rouse.
  in_cluster,
};

// What a set of annotations makes of a service. There may be one for each service, so it is small.
struct ServiceReading {
  ServiceReading(Settings settings, const SharedValue<Service>& usual);

  SparseService service;
  std::vector<Settings::Remark> remarks;
  // These are as in `service`, and needed before the rest.
  SharedValue<std::optional<Workload>> workload;
  std::vector<std::string> needs;
  bool scaled;
};

// What annotations say. It remembers its last round, so that each set of them is read once. A
// result keeps its address for as long as every round asks for it, and for one round more.
class Readings {
 public:
  Readings(const Defaults& defaults, const Cluster& cluster);

  void begin_round();
  void end_round() { for_routes_.clear(); }

  const ServiceReading& read(const std::vector<Choice>& choices,
                             Baseline baseline = Baseline::ingress);
  // Of those annotations of one object that bind routes. It reports their faults.
  const Settings& for_routes(const RouteOwner& source, Problems& problems);
  const Settings& for_routes(const kube::Ingress& ingress, Problems& problems);
  const Settings& for_routes(const kube::Service& service, Problems& problems);

  [[nodiscard]] const Settings& of_defaults() const { return of_defaults_; }
  // Without even the file's defaults, which describe an app.
  [[nodiscard]] const ServiceReading& of_solvers() const { return of_solvers_; }

 private:
  // By the baseline and the annotations.
  template <typename Reading>
  struct Memory {
    void begin_round();
    const Reading& recall(std::string key, const auto& read_anew);

    std::unordered_map<std::string, Reading> current;
    std::unordered_map<std::string, Reading> earlier;
  };

  const Settings& read_for_routes(const kube::Annotations& annotations, const RouteOwner* source,
                                  const kube::Service* service, Problems& problems);

  AnnotationReader reader_;
  AnnotationReader in_cluster_reader_;
  Settings of_defaults_;
  SharedValue<Service> usual_;  // That of the defaults.
  ServiceReading of_solvers_;
  Memory<ServiceReading> of_services_;
  Memory<Settings> of_routes_;
  std::unordered_map<const kube::Annotations*, const Settings*> for_routes_;
};

// Tells each fault in what was read from `choices` to the annotation's owner. `service` may be null
// if it owns none.
void report_remarks(const std::vector<Settings::Remark>& remarks,
                    const std::vector<Choice>& choices, const kube::Service* service,
                    Problems& problems);

}  // namespace rouse::config
