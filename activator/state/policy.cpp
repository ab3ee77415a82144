#include "activator/state/policy.h"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

void merge_scale(config::Scale& scale, const config::Scale& other) {
  scale.min = std::max(scale.min, other.min);
  scale.retention = std::max(scale.retention, other.retention);
  scale.last_retention = std::max(scale.last_retention, other.last_retention);
  scale.preempt_after = std::max(scale.preempt_after, other.preempt_after);
  if (scale.max) {
    scale.max = std::max(*scale.max, scale.min);
  }
}

void merge_doze(WorkloadPolicy& policy, const WorkloadPolicy::Settings& settings) {
  if (!settings->doze) {
    return;
  }
  if (policy.dozer) {
    policy.doze_after = std::max(policy.doze_after, settings->doze->after);
  } else {
    policy.dozer = settings;
    policy.doze_after = settings->doze->after;
  }
}

}  // namespace

WorkloadPolicy WorkloadPolicy::merge(std::vector<Input> inputs) {
  // Those that ask for scaling first; of those the file's, and then the oldest.
  std::ranges::sort(inputs, {}, [](const Input& input) {
    const auto& tenancy = input.settings->tenancy;
    return std::tuple(!input.scales, tenancy ? std::string_view(tenancy->created) : "",
                      std::string_view(input.settings->name));
  });
  const Settings& first = inputs.front().settings;
  WorkloadPolicy policy{.first = first,
                        .scaled = inputs.front().scales,
                        .scale = first->scale,
                        .busy_interval = never};
  for (const auto& [settings, scales] : inputs) {
    if (scales) {
      merge_scale(policy.scale, settings->scale);
      merge_doze(policy, settings);
      if (settings->tenancy && policy.environment.empty()) {
        policy.environment = settings->tenancy->environment;
      }
    }
    if (scales || !policy.scaled) {
      policy.ready_timeout = std::max(policy.ready_timeout, settings->ready.timeout);
    }
    if (settings->busy.any()) {
      policy.checked.push_back(settings);
      policy.busy_interval = std::min(policy.busy_interval, settings->busy.interval);
    }
  }
  // Any service's `busy` replaces the default, for the whole workload.
  if (policy.checked.empty()) {
    policy.busy_interval = first->busy.interval;
    if (std::ranges::none_of(inputs, [](const Input& input) { return input.settings->busy.off; })) {
      policy.checked.push_back(first);
    }
  }
  return policy;
}

}  // namespace rouse::activator
