#include "activator/workload/workloads.h"

#include <utility>

#include "activator/workload/environment.h"
#include "activator/workload/workload.h"

namespace rouse::activator {

Workloads::Workloads(Clock& control) : clock(control), sweep_timer_(control, [this] { sweep(); }) {}

Workloads::~Workloads() = default;

std::shared_ptr<Workload> Workloads::open(EndpointSource& source) {
  const std::string& name = source.observed().workload;
  const std::shared_ptr<Workload> known = find(name);
  return known ? known : open(name, source.open_target());
}

std::shared_ptr<Workload> Workloads::open(const std::string& name,
                                          std::shared_ptr<ScaleTarget> target) {
  auto workload = std::make_shared<Workload>(*this, name, std::move(target));
  if (!name.empty()) {
    named[name] = workload;
  }
  return workload;
}

std::shared_ptr<Workload> Workloads::find(const std::string& name) const {
  if (const auto kept = dormant.find(name); kept != dormant.end()) {
    const std::function<void()> make = kept->second;
    make();
  }
  const auto entry = named.find(name);
  return entry == named.end() ? nullptr : entry->second.lock();
}

void Workloads::keep_while_releasing(std::shared_ptr<Workload> workload) {
  releasing_.push_back(std::move(workload));
  sweep_timer_.start_soon();
}

std::vector<std::string> Workloads::owed_wakes() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : named) {
    if (const auto workload = entry.lock(); workload && workload->demand().owes_wake()) {
      names.push_back(name);
    }
  }
  return names;
}

Environment& Workloads::open_environment(const std::string& name) {
  std::unique_ptr<Environment>& environment = environments_[name];
  if (!environment) {
    environment = std::make_unique<Environment>(*this, name, open_jobs(name));
  }
  return *environment;
}

Environment* Workloads::find_environment(std::string_view name) const {
  const auto entry = environments_.find(name);
  return entry == environments_.end() || entry->second->empty() ? nullptr : entry->second.get();
}

std::vector<std::string> Workloads::environment_names() const {
  std::vector<std::string> names;
  for (const auto& [name, environment] : environments_) {
    if (!environment->empty()) {
      names.push_back(name);
    }
  }
  return names;
}

void Workloads::start_afresh() {
  for (const auto& [name, workload] : named) {
    workload.lock()->start_afresh();
  }
  for (const auto& [name, environment] : environments_) {
    environment->schedule();
  }
}

void Workloads::sweep() {
  std::erase_if(environments_, [](const auto& entry) { return entry.second->finished(); });
  std::erase_if(releasing_, [](const auto& workload) { return !workload->releasing(); });
  if (!releasing_.empty()) {
    sweep_timer_.start(1s);
  }
}

}  // namespace rouse::activator
