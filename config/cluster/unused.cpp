#include "config/cluster/unused.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "config/cluster/annotation_keys.h"
#include "config/diagnostics.h"

namespace rouse::config {
namespace {

class UnusedFinder {
 public:
  UnusedFinder(const Snapshot& snapshot, const Cluster& settings, const Round& round,
               const Environments& environments)
      : snapshot_(snapshot),
        settings_(settings),
        siblings_(round.siblings),
        environments_(environments) {
    for (const Target* target : round.targeter.targets()) {
      used_services_.insert(target->service);
      used_workloads_.insert(target->workload);
    }
  }

  Problems find() && {
    for (const kube::Service* service : snapshot_.services) {
      check(*service);
    }
    for (const NamespaceOutline* outline : snapshot_.namespaces) {
      check(*outline);
    }
    for (const auto& [name, inventory] : snapshot_.inventories) {
      for (const WorkloadOutline& workload : inventory->workloads) {
        check(workload);
      }
      for (const WorkloadOutline& cron_job : inventory->cron_jobs) {
        check(cron_job);
      }
    }
    return std::move(unused_);
  }

 private:
  // Whether rouse would know of every route and need in it.
  [[nodiscard]] bool sees_all_of(const std::string& namespace_name) const {
    return (settings_.ingress_class || settings_.gateway_controller) &&
           !siblings_.may_serve_in(namespace_name) &&
           !snapshot_.unlisted.contains(namespace_name) && !snapshot_.unlisted.contains("");
  }

  void check(const kube::Service& service) {
    if (service.intercepted) {
      if (!settings_.advertise && !siblings_.may_serve_in(service.namespace_name)) {
        unused_.add(reference_to(service), "NotIntercepted",
                    "rouse/intercept: calls to this Service's address fail, because rouse has no "
                    "cluster.advertise; set the chart's value intercept, or take the key out");
      }
      return;
    }
    const bool is_used = used_services_.contains(&service);
    if (service.labels.contains(kube::Service::intercept_key) ||
        (!is_used && service.annotations.contains("intercept"))) {
      unused_.add(reference_to(service), "NoEffect",
                  "rouse/intercept: has no effect as an annotation or a label; put it into "
                  "spec.selector");
    } else if (!is_used && !service.annotations.empty() &&
               !says_not_to_scale(service.annotations) && sees_all_of(service.namespace_name)) {
      report(reference_to(service), service.annotations.begin()->first,
             fmt::format("because no {} of rouse's class leads to this Service, nothing needs it, "
                         R"(and its selector lacks rouse/intercept: "true")",
                         settings_.gateway_controller ? "Ingress or Gateway" : "Ingress"));
    }
  }

  void check(const NamespaceOutline& outline) {
    const ScaleSwitch wish = scale_switch_of(outline.annotations);
    if (wish == ScaleSwitch::misspelt) {
      report_misspelt_switch(outline.object, outline.annotations);
    } else if (wish != ScaleSwitch::off && !outline.annotations.empty() &&
               !asks_to_sleep(outline)) {
      report(outline.object, outline.annotations.begin()->first,
             "on a Namespace without a rouse/scale.* annotation, such as rouse/scale.retention");
    }
  }

  void check(const WorkloadOutline& workload) {
    if (workload.labels.contains(kube::Service::intercept_key)) {
      unused_.add(workload.object, "NoEffect",
                  "rouse/intercept: as a label of the pods, it lets calls go past rouse, which may "
                  "then stop the pods under them; keep it only in the Service's selector");
    }
    const std::string& namespace_name = workload.object.namespace_name;
    const bool is_used = used_workloads_.contains(&workload);
    const bool in_environment = environments_.contains(namespace_name);
    const ScaleSwitch wish = scale_switch_of(workload.annotations);
    if (wish == ScaleSwitch::misspelt) {
      report_misspelt_switch(workload.object, workload.annotations);
    }
    const auto idle = std::ranges::find_if(workload.annotations, [&](const auto& each) {
      if (each.first == "scale" && wish != ScaleSwitch::unset) {
        return wish == ScaleSwitch::on && !is_used && !in_environment;
      }
      return !is_used || is_route_option(each.first, each.second);
    });
    if (idle == workload.annotations.end() || !(in_environment || sees_all_of(namespace_name))) {
      return;
    }
    report(workload.object, idle->first,
           workload.object.kind == "CronJob"
               ? R"(on a CronJob, which takes only rouse/scale: "false")"
               : fmt::format("on this {}; put it on the Service or the Ingress",
                             workload.object.kind));
  }

  void report(const kube::Reference& object, std::string_view key, std::string_view why) {
    unused_.add(object, "NoEffect", fmt::format("rouse/{}: has no effect {}", key, why));
  }

  void report_misspelt_switch(const kube::Reference& object, const kube::Annotations& annotations) {
    unused_.add(object, "BadAnnotation",
                fmt::format("rouse/scale: {} is not true or false, and counts as false",
                            quote(annotations.at("scale"))));
  }

  const Snapshot& snapshot_;
  const Cluster& settings_;
  const Siblings& siblings_;
  const Environments& environments_;
  std::unordered_set<const kube::Service*> used_services_;
  std::unordered_set<const WorkloadOutline*> used_workloads_;
  Problems unused_;
};

}  // namespace

Problems find_unused(const Snapshot& snapshot, const Cluster& settings, const Round& round,
                     const Environments& environments) {
  return UnusedFinder(snapshot, settings, round, environments).find();
}

}  // namespace rouse::config
