#include "config/cluster/services/services.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>

#include "config/cluster/services/choices.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/service.h"
#include "config/rules/cycles.h"

namespace rouse::config {
namespace {

// The file's defaults and the Ingress's annotations describe the app. A solver speaks plain
// HTTP/1.1, has no readiness path, and must not be scaled.
bool is_solver(const Target& target) {
  return target.traffic.size() == 1 && target.traffic.contains(Target::Traffic::challenges) &&
         target.service->annotations.empty();
}

// Of an annotation: the Service if it has one under `section`, which then wins.
kube::Reference owner_of(const Target& target, std::string_view section) {
  const auto has_it = [section](const auto* object) {
    const auto first = object->annotations.lower_bound(std::string(section));
    return first != object->annotations.end() && first->first.starts_with(section);
  };
  if (has_it(target.service) || target.sources.empty()) {
    return reference_to(*target.service);
  }
  const auto source = std::ranges::find_if(target.sources, has_it, &Target::Source::ingress);
  return reference_to(*(source != target.sources.end() ? source : target.sources.begin())->ingress);
}

void report_need(const Target& target, std::string_view fault, Problems& problems) {
  problems.add(owner_of(target, "needs"), "BadAnnotation",
               fmt::format("rouse/needs: {}, so that need is left out", fault));
}

std::vector<std::string> resolve_needs(const Target& target, const std::vector<std::string>& needs,
                                       Targeter& targeter, Problems& problems) {
  std::vector<std::string> names;
  for (const std::string& need : needs) {
    const Targeter::Found found = targeter.add_need(target, need);
    if (const auto* fault = std::get_if<std::string>(&found)) {
      report_need(target, fmt::format("the Service {} {}", quote(need), *fault), problems);
    } else if (const std::string& name = std::get<Target*>(found)->name;
               std::ranges::count(names, name) == 0) {
      names.push_back(name);
    }
  }
  return names;
}

using TargetsByName = std::map<std::string_view, std::pair<Target*, const Settings*>>;

// Services of one workload are up together, so a cycle may enter by one and leave by another. They
// are known by the workload that they name, or else by their selector.
void break_cycles_of_workloads(NeedGraph& needs, const TargetsByName& targets, Problems& problems) {
  std::map<std::tuple<std::string, std::string, kube::Labels>, std::string> firsts;
  const auto stand_in = [&](const std::string& name) -> const std::string& {
    const auto& [target, settings] = targets.at(name);
    const auto& named = std::get<Kubernetes>(settings->service.driver).workload;
    const kube::Labels selector = named ? kube::Labels() : target->service->selector;
    if (!named && selector.empty()) {
      return target->name;
    }
    const std::string workload = named ? format::WorkloadName::print(*named) : "";
    return firsts.try_emplace({target->service->namespace_name, workload, selector}, name)
        .first->second;
  };
  NeedGraph joined;
  for (const auto& [name, own] : needs) {
    for (const std::string& need : own) {
      if (const std::string& from = stand_in(name); from != stand_in(need)) {
        joined[from].push_back(stand_in(need));
      }
    }
  }
  if (break_cycles(joined).empty()) {
    return;
  }
  for (auto& entry : needs) {
    std::erase_if(entry.second, [&](const std::string& need) {
      const std::string& from = stand_in(entry.first);
      if (from == stand_in(need) || std::ranges::count(joined.at(from), stand_in(need)) > 0) {
        return false;
      }
      report_need(
          *targets.at(entry.first).first,
          fmt::format("there is a cycle: {} leads back to this Service's workload", quote(need)),
          problems);
      return true;
    });
  }
}

Service service_for(const Target& target, const Settings& settings) {
  Service service = settings.service;
  service.name = target.name;
  service.tenancy->routed = target.traffic.contains(Target::Traffic::requests) ||
                            target.traffic.contains(Target::Traffic::challenges);
  service.tenancy->created = target.service->created;
  auto& driver = std::get<Kubernetes>(service.driver);
  driver.namespace_name = target.service->namespace_name;
  driver.service = target.service->name;
  driver.port = std::to_string(target.port);
  // For `ready.path` and `busy.path`. Behind passthrough, it is the clients who verify.
  if (target.traffic.contains(Target::Traffic::tunnels) && !service.speaks_http() && !service.tls) {
    service.tls = {.verify = false};
  }
  return service;
}

}  // namespace

std::vector<std::shared_ptr<const Service>> ServiceMaker::make(Targeter& targeter,
                                                               Readings& readings,
                                                               SecretFinder& secrets,
                                                               Problems& problems) {
  TargetsByName by_name;
  NeedGraph needs;
  for (size_t index = 0; index < targeter.targets().size(); ++index) {  // Needs add to them.
    Target* target = targeter.targets()[index];
    const Settings& settings =
        is_solver(*target)
            ? readings.of_solvers()
            : readings.read(choose_annotations(*target, problems), target->service, problems);
    by_name[target->name] = {target, &settings};
    needs[target->name] = resolve_needs(*target, settings.service.needs, targeter, problems);
  }
  for (const Cycle& cycle : break_cycles(needs)) {
    report_need(*by_name.at(cycle.service).first, "there is a cycle: " + cycle.text, problems);
  }
  break_cycles_of_workloads(needs, by_name, problems);

  const auto earlier = std::exchange(services_, {});
  services_.reserve(by_name.size());
  for (const auto& [name, entry] : by_name) {
    Target& target = *entry.first;
    Service service = service_for(target, *entry.second);
    service.needs = std::move(needs.at(target.name));
    if (service.tls) {
      target.standing = secrets.fill(service.tls->ca_secret, SecretUse::Purpose::authorities,
                                     owner_of(target, "tls"));
    }
    const auto known = std::ranges::lower_bound(earlier, target.name, {}, &Service::name);
    services_.push_back(known != earlier.end() && **known == service
                            ? *known
                            : std::make_shared<const Service>(std::move(service)));
  }
  return services_;
}

}  // namespace rouse::config
