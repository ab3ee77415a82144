#include "config/cluster/services/services.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <variant>

#include "config/cluster/annotation_keys.h"
#include "config/cluster/services/choices.h"
#include "config/cluster/services/needs.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/service.h"

namespace rouse::config {
namespace {

// The file's defaults and the Ingress's annotations describe the app. A solver speaks plain
// HTTP/1.1, has no readiness path, and must not be scaled.
bool is_solver(const Target& target) {
  return target.traffic.size() == 1 && target.traffic.contains(Target::Traffic::challenges) &&
         target.service->annotations.empty() && !target.callers;
}

void draft_new_targets(ServiceDrafts& drafts, Needs& needs, const Round& round) {
  while (drafts.size() < round.targeter.targets().size()) {  // Needs add to them.
    ServiceDraft draft{.target = round.targeter.targets()[drafts.size()],
                       .settings = &round.readings.of_solvers()};
    if (!is_solver(*draft.target)) {
      draft.choices = choose_annotations(*draft.target, round.problems);
      draft.settings = &round.readings.read(draft.choices, draft.target->baseline());
    }
    needs.add(draft);
    const std::string_view name = draft.target->name;
    drafts.emplace(name, std::move(draft));
  }
}

// By its Service, or by an Ingress or route that leads to it.
bool is_exempted(const Target& target) {
  return target.service != nullptr &&
         (says_not_to_scale(target.service->annotations) ||
          std::ranges::any_of(target.sources, [](const Target::Source& source) {
            return says_not_to_scale(*source.object.annotations);
          }));
}

const std::optional<Workload>& workload_named_in(const ServiceDraft& draft) {
  return *draft.settings->workload;
}

// A member's annotations may stand on its Service, even if no route or need leads to that.
void add_annotated_services(const Environments& environments, const Round& round) {
  std::unordered_set<const kube::Service*> known;
  for (const Target* target : round.targeter.targets()) {
    known.insert(target->service);
  }
  for (const kube::Service* service : environments.annotated_services()) {
    if (!known.contains(service)) {
      round.targeter.add_port(*service, service->ports.front());
    }
  }
}

// Those that no route, caller, need or annotation has made a target.
void add_other_members(const ServiceDrafts& drafts, Environments& environments,
                       const Round& round) {
  std::set<const WorkloadOutline*> covered;
  for (const auto& [name, draft] : drafts) {
    const Target& target = *draft.target;
    if (environments.contains(target.namespace_name())) {
      const WorkloadOutline* workload = workload_behind(draft, round.workloads);
      covered.insert(workload);
      if (workload != nullptr && is_exempted(target)) {
        environments.leave_out(*workload);
      }
      const bool matters = target.callers || !target.traffic.empty() ||
                           (target.service != nullptr && describes_workload(*target.service));
      if (matters && !workload_named_in(draft) && !is_solver(target)) {
        environments.leave_out_if_unclear(*target.service);
      }
    }
  }
  for (const WorkloadOutline* member : environments.members()) {
    if (covered.contains(member)) {
      continue;
    }
    const Targeter::Found found = round.targeter.add_workload(*member);
    if (const auto* fault = std::get_if<std::string>(&found)) {
      environments.leave_out(*member);
      round.problems.add(member->object, "TooMany",
                         "it does not sleep with its namespace, because it " + *fault);
    }
  }
}

// A workload of another kind is a member if a Service names it.
bool joins_environment(const ServiceDraft& draft, const Environments& environments,
                       Workloads& workloads) {
  if (!environments.contains(draft.target->namespace_name()) || is_solver(*draft.target) ||
      is_exempted(*draft.target)) {
    return false;
  }
  const WorkloadOutline* workload = workload_behind(draft, workloads);
  return workload != nullptr
             ? environments.is_member(*workload)
             : workload_named_in(draft) && workload_named_in(draft)->group != "apps";
}

// It wakes to the size that it had, and rouse chooses no other.
void leave_size_to_owner(Scale& scale) {
  scale.max.reset();
  scale.wake_to.reset();
  scale.wake_to_autoscaler_min = true;
}

// Of a draft that sleeps without an annotation of its own, with `shared` under those that it has.
Service opt_in(const ServiceDraft& draft, std::vector<Choice> shared, const Round& round) {
  shared.insert(shared.begin(), bare_opt_in);
  shared.insert(shared.end(), draft.choices.begin(), draft.choices.end());
  const ServiceReading& all = round.readings.read(shared, draft.target->baseline());
  report_remarks(all.remarks, shared, draft.target->service, round.problems);
  Service service = draft.settings->service.whole();
  if (!service.scaled()) {
    leave_size_to_owner(service.scale);
  }
  take_shared_settings(service, all.service.whole());
  return service;
}

void forget_http_settings(Service& service) {
  service.protocol.reset();
  service.tls.reset();
  service.ready.path.reset();
  service.ready.headers.clear();
  service.busy.path.reset();
  service.busy.metric.reset();
}

void point_at_workload(Service& service, const WorkloadOutline& workload) {
  service.driver =
      Kubernetes{.namespace_name = workload.object.namespace_name, .workload = workload.name()};
  service.tenancy->created = workload.created;
  forget_http_settings(service);
  // It has no load to be sized by.
  if (service.scale.max) {
    leave_size_to_owner(service.scale);
  }
}

void serve_callers(Service& service, const Target::Callers& callers) {
  service.tenancy->interception = callers.interception;
  service.tenancy->routed = service.tenancy->routed || callers.send_requests;
  if (callers.at_side_port) {
    forget_http_settings(service);
  }
  if (callers.port_kind == PortKind::http2 && !service.protocol) {
    service.protocol = Protocol::http2;
  }
  if (!callers.send_requests) {
    service.route_options = callers.tunnel_guards;
  }
  // Its callers are about to go straight to the pods, where nothing holds them.
  if (callers.interception == Tenancy::Interception::leaving && !service.tenancy->terminating) {
    service.scale.min = std::max(service.scale.min, 1U);
  }
}

void point_at_port(Service& service, const Target& target) {
  using enum Target::Traffic;
  service.tenancy->routed =
      target.traffic.contains(requests) || target.traffic.contains(challenges);
  service.tenancy->created = target.service->created;
  auto& driver = std::get<Kubernetes>(service.driver);
  driver.namespace_name = target.service->namespace_name;
  driver.service = target.service->name;
  driver.port = std::to_string(target.port);
  if (target.callers) {
    serve_callers(service, *target.callers);
  }
  // For `ready.path` and `busy.path`. Behind passthrough, it is the clients who verify.
  const bool gets_tls = target.traffic.contains(tunnels) ||
                        (target.callers && target.callers->port_kind == PortKind::tls);
  if (gets_tls && !service.speaks_http() && !service.tls) {
    service.tls = {.verify = false};
  }
}

// Whoever asks for a workload to sleep may not know of these, as with an Ingress to many Services.
void apply_vetoes(Service& service, const ServiceDraft& draft, const Round& round) {
  const Target& target = *draft.target;
  const auto report = [&](std::string_view what, std::string_view why) {
    round.problems.add(target.owner_of("scale"), "NoEffect",
                       fmt::format("{} is {}, because {}", target.name, what, why));
  };
  const WorkloadOutline* workload = workload_behind(draft, round.workloads);
  if (is_exempted(target)) {
    service.tenancy->opted_in = false;
  } else if (workload != nullptr &&
             (workload->is_rouse() || is_switched_off(workload->annotations))) {
    service.tenancy->opted_in = false;
    report("not scaled", workload->is_rouse() ? "rouse itself runs in that workload"
                                              : R"(its workload has rouse/scale: "false")");
  } else if (target.service != nullptr && round.siblings.serve(*target.service)) {
    service.scale.retention = never;
    service.scale.last_retention.reset();
    service.scale.preempt_after = never;
    if (service.doze) {
      service.doze->after = never;
    }
    report("woken but never shrunk", "another installation of rouse serves it too");
  }
}

Service service_for(const ServiceDraft& draft, bool follows, const Environments& environments,
                    const Round& round) {
  const Target& target = *draft.target;
  const std::string& namespace_name = target.namespace_name();
  Service service{.routes = {}};
  if (joins_environment(draft, environments, round.workloads)) {
    service = opt_in(draft, environments.annotations_of(namespace_name), round);
    service.tenancy->environment = namespace_name;
    if (std::ranges::any_of(draft.choices,
                            [](const Choice& each) { return section_of(each.key) == "doze"; }) &&
        service.doze) {
      round.problems.add(target.owner_of("doze"), "NoEffect",
                         fmt::format("{} does not doze, because it sleeps with its namespace, "
                                     "whose workloads call each other directly",
                                     target.name));
    }
    service.tenancy->awaited =
        target.service != nullptr || round.workloads.has_service(*target.workload);
  } else if (follows) {
    service = opt_in(draft, {}, round);
  } else {
    service = draft.settings->service.whole();
    report_remarks(draft.settings->remarks, draft.choices, target.service, round.problems);
  }
  if (service.scaled()) {
    apply_vetoes(service, draft, round);
  }
  service.name = target.name;
  service.tenancy->terminating = environments.is_terminating(namespace_name);
  if (target.service != nullptr) {
    point_at_port(service, target);
  } else {
    point_at_workload(service, *target.workload);
  }
  return service;
}

}  // namespace

std::vector<std::shared_ptr<const Service>> ServiceMaker::make(const Round& round,
                                                               Environments& environments) {
  ServiceDrafts drafts;
  Needs needs(round);
  draft_new_targets(drafts, needs, round);
  add_annotated_services(environments, round);
  draft_new_targets(drafts, needs, round);
  add_other_members(drafts, environments, round);
  draft_new_targets(drafts, needs, round);
  needs.drop_cycles(drafts);
  const std::set<std::string_view> followers = needs.followers(drafts, environments);

  const auto earlier = std::exchange(services_, {});
  auto known = earlier.begin();
  services_.reserve(drafts.size());
  for (const auto& [name, draft] : drafts) {
    Target& target = *draft.target;
    Service service = service_for(draft, followers.contains(name), environments, round);
    service.needs = needs.take(target.name);
    if (!is_solver(target)) {
      check_pool(service, target, round);
    }
    if (target.tls_by_policy != nullptr) {
      service.tls = *target.tls_by_policy;
    } else if (service.tls) {
      target.standing = round.secrets.fill(service.tls->ca_secret, SecretUse::Purpose::authorities,
                                           target.owner_of("tls"));
    }
    known = std::find_if(known, earlier.end(),
                         [&target](const auto& each) { return each->name >= target.name; });
    if (known != earlier.end() && **known == service) {
      services_.push_back(*known);
    } else {
      services_.push_back(std::make_shared<const Service>(std::move(service)));
    }
  }
  return services_;
}

// The message does not tell a tenant which other pools there are.
void ServiceMaker::check_pool(Service& service, const Target& target, const Round& round) const {
  const std::optional<std::string>& usual = round.readings.of_defaults().service.pool;
  if (service.pool == usual) {
    return;
  }
  const std::string chosen = service.pool.value_or("");
  const auto pool = std::ranges::lower_bound(pools_, chosen, {}, &Pool::name);
  if (pool != pools_.end() && pool->name == chosen &&
      std::ranges::any_of(pool->namespaces, [&target](const std::string& pattern) {
        return format::NamespacePattern::covers(pattern, target.namespace_name());
      })) {
    return;
  }
  round.problems.add(
      target.owner_of("pool"), "BadAnnotation",
      service.pool ? fmt::format("rouse/pool: no pool {} is open to this namespace", quote(chosen))
                   : "rouse/pool: an annotation cannot take a workload out of its pool");
  service.pool = usual;
}

}  // namespace rouse::config
