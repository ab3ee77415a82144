#include "config/cluster/services/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/schema/schema.h"

namespace rouse::config {

bool is_older(const kube::Ingress* a, const kube::Ingress* b) {
  return std::tie(a->created, a->namespace_name, a->name) <
         std::tie(b->created, b->namespace_name, b->name);
}

void Target::add_source(const Source& source) {
  const auto seniority = [](const Source& each) { return each.object.seniority(); };
  if (sources.empty() || seniority(sources.back()) < seniority(source)) {
    sources.push_back(source);  // They mostly come the oldest first.
    return;
  }
  const auto of_object = std::ranges::equal_range(sources, seniority(source), {}, seniority);
  if (std::ranges::none_of(of_object, [&source](const Source& each) {
        return each.object.annotations == source.object.annotations &&
               each.translated == source.translated;
      })) {
    sources.insert(of_object.end(), source);
  }
}

const std::string& Target::namespace_name() const {
  return service != nullptr ? service->namespace_name : workload->object.namespace_name;
}

Baseline Target::baseline() const {
  const bool in_cluster = service == nullptr || (callers && sources.empty()) ||
                          (traffic.size() == 1 && traffic.contains(Traffic::connections));
  return in_cluster ? Baseline::in_cluster : Baseline::ingress;
}

kube::Reference Target::owner_of(std::string_view section) const {
  if (service == nullptr) {
    return workload->object;
  }
  const auto has_it = [section](const kube::Annotations& annotations) {
    const auto first = annotations.lower_bound(section);
    return first != annotations.end() && first->first.starts_with(section);
  };
  if (has_it(service->annotations)) {
    return reference_to(*service);
  }
  auto source = std::ranges::find_if(
      sources, [&](const Source& each) { return has_it(*each.object.annotations); });
  if (source == sources.end()) {
    source = std::ranges::find_if(sources, [this](const Source& each) {
      return each.object.namespace_name == service->namespace_name;
    });
  }
  return source != sources.end() ? source->object.reference() : reference_to(*service);
}

Targeter::Targeter(const std::vector<const kube::Service*>& services) {
  services_.reserve(services.size());
  for (const kube::Service* service : services) {
    services_.emplace(Name(service->namespace_name, service->name), service);
  }
}

Targeter::Found Targeter::add_backend(const kube::Ingress& ingress,
                                      const kube::Ingress::Backend& backend) {
  return find({ingress.namespace_name, backend.service},
              backend.port_name.empty() ? std::to_string(backend.port_number) : backend.port_name);
}

Targeter::Found Targeter::add_need(const Target& dependant, std::string_view need) {
  return add_named(dependant, need, 0);
}

Targeter::Found Targeter::add_alternative(const Target& main, std::string_view name) {
  return add_named(main, name, main.port);
}

Targeter::Found Targeter::add_named(const Target& beside, std::string_view text,
                                    uint16_t preferred_port) {
  const std::string& namespace_name = beside.namespace_name();
  if (text.find('/') != std::string_view::npos && take_until(text, '/') != namespace_name) {
    return "is in another namespace";
  }
  const std::string_view name = take_until(text, ':');
  return find({namespace_name, name}, text, preferred_port);
}

Targeter::Found Targeter::find(const Name& name, std::string_view port, uint16_t preferred_port) {
  const auto note_missing = [&] {
    missing_.insert({.namespace_name = std::string(name.first),
                     .service = std::string(name.second),
                     .port = std::string(port)});
  };
  const auto found = services_.find(name);
  if (found == services_.end()) {
    note_missing();
    return "does not exist";
  }
  const kube::Service& service = *found->second;
  if (service.type == kube::Service::Type::external_name) {
    return "is of the type ExternalName, which is refused";
  }
  const auto number = parse_number<uint16_t>(port);
  auto chosen = std::ranges::find_if(service.ports, [&](const kube::Port& each) {
    return port.empty() ? each.number == preferred_port
                        : each.number == number || each.name == port;
  });
  if (port.empty() && chosen == service.ports.end()) {
    chosen = service.ports.begin();
  }
  if (chosen == service.ports.end()) {
    note_missing();
    return "has no TCP port " + (number ? std::string(port) : quote(port));
  }
  return add_port(service, *chosen);
}

const kube::Service* Targeter::service_named(std::string_view namespace_name,
                                             std::string_view name) const {
  const auto found = services_.find({namespace_name, name});
  return found == services_.end() ? nullptr : found->second;
}

Targeter::Found Targeter::add_port(const kube::Service& service, const kube::Port& port) {
  return add({.name = fmt::format("{}/{}:{}", service.namespace_name, service.name, port.number),
              .service = &service,
              .port = port.number});
}

Targeter::Found Targeter::add_workload(const WorkloadOutline& workload) {
  return add({.name = fmt::format("{}/{}", workload.object.namespace_name,
                                  format::WorkloadName::print(workload.name())),
              .workload = &workload});
}

Targeter::Found Targeter::add(Target target) {
  if (const auto known = targets_.find(target.name); known != targets_.end()) {
    return &known->second;
  }
  size_t& of_namespace = counts_[target.namespace_name()];
  if (of_namespace >= most_services_of_a_namespace || targets_.size() >= max_services) {
    return fmt::format("is over the limit of {} in a namespace or {} in all",
                       most_services_of_a_namespace, max_services);
  }
  ++of_namespace;
  Target& added = targets_[target.name];
  added = std::move(target);
  return in_order_.emplace_back(&added);
}

}  // namespace rouse::config
