#include "app/metrics/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "app/metrics/family.h"
#include "app/metrics/process_usage.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

using activator::Status;
using activator::Wake;
using prometheus::MetricType;

// Which services have series of a metric on this replica.
enum class Source : uint8_t {
  replica,   // All: it tells what this replica saw.
  leader,    // All, if this replica leads.
  workload,  // The same, but only the first of those that share a workload, so that sums are true.
  dozer,     // The same as that, of those that have `doze`.
};

struct ServiceMetric {
  std::string_view name;
  MetricType type;
  Source source;
  std::string_view help;
  void (*add)(Family& family, std::string_view service, const Status& status);
  // Its series of 0 are there before the service first wakes. An alert needs that of a counter, to
  // see its first rise.
  bool from_start = false;
};

constexpr bool from_the_start = true;

void add_outcomes(Family& family, std::string_view service, const activator::RequestTally& tally) {
  for (const auto& [code, reason, count] : tally.outcomes) {
    const std::string label = fmt::format("{}{}", code, code < 10 ? "xx" : "");
    family.add({{"service", service}, {"code", label}, {"reason", reason}}, count);
  }
}

void add_states(Family& family, std::string_view service, const Status& status) {
  for (const activator::State state : activator::all_states) {
    family.add({{"service", service}, {"state", name_of(state)}}, state == status.state);
  }
}

void add_backend_counts(Family& family, std::string_view service, const Status& status) {
  size_t unready = 0;
  size_t draining = 0;
  size_t dozing = 0;
  size_t busy = 0;
  for (const activator::BackendStatus& backend : status.backends) {
    unready += backend.ready || backend.draining || backend.dozing ? 0 : 1;
    dozing += backend.dozing ? 1 : 0;
    draining += backend.draining ? 1 : 0;
    busy += backend.busy.empty() ? 0U : 1U;
  }
  const auto add = [&](std::string_view state, size_t count) {
    family.add({{"service", service}, {"state", state}}, count);
  };
  add("desired", status.desired);
  add("ready", status.ready);
  add("starting", unready - std::min<size_t>(unready, status.unschedulable));
  add("draining", draining);
  add("busy", busy);
  if (status.doze.enabled) {
    add("dozing", dozing);
  }
  add("unschedulable", status.unschedulable);
}

// A series for each of `values`, under the name in the same place.
template <typename Value, size_t count>
void add_each(Family& family, std::string_view service, std::string_view label,
              const std::array<std::string_view, count>& names,
              const std::array<Value, count>& values) {
  for (size_t place = 0; place < count; ++place) {
    family.add({{"service", service}, {label, names.at(place)}}, values.at(place));
  }
}

// Without `max` or a pool, others may give a Kubernetes workload any size.
std::optional<unsigned> most_backends(const Status& status) {
  const auto own = std::holds_alternative<config::Kubernetes>(status.settings->driver)
                       ? status.scale.max
                       : status.scale.max.value_or(1);
  return own && status.pool_limit ? std::min(own, status.pool_limit)
                                  : std::max(own, status.pool_limit);
}

constexpr std::array<std::string_view, 3> kinds_of_use{"requested", "deserved", "allocated"};

// For each of those, of a resource of which a backend takes `amount` while it is awake.
std::array<double, kinds_of_use.size()> use_of(const Status& status, const std::string& resource,
                                               double amount) {
  double held = amount;
  if (const auto& kept = status.doze.resources) {
    held = kept->contains(resource) ? std::min(amount, kept->at(resource)) : 0;
  }
  const bool waits_for_room =
      status.state == activator::State::waking && !status.pool_obstacle.empty();
  const double asked = status.state == activator::State::dozing ? held : amount;
  return {status.desired == 0 ? 0 : asked * status.wanted,
          waits_for_room && status.placed == 0 ? 0 : held * status.desired, held * status.placed};
}

void add_resource_use(Family& family, std::string_view service, const Status& status) {
  for (const auto& entry : status.resources) {
    const auto add = [&](std::string_view kind, double amount) {
      family.add({{"service", service}, {"resource", entry.first}, {"kind", kind}}, amount);
    };
    for (size_t kind = 0; const double amount : use_of(status, entry.first, entry.second)) {
      add(kinds_of_use.at(kind++), amount);
    }
    if (const auto most = most_backends(status)) {
      add("capacity", entry.second * *most);
    }
  }
}

void add_resources_saved(Family& family, std::string_view service, const Status& status) {
  activator::Resources saved = status.saved;
  for (const auto& [resource, amount] : status.resources) {
    saved.try_emplace(resource, 0);
  }
  for (const auto& [resource, seconds] : saved) {
    family.add({{"service", service}, {"resource", resource}}, seconds);
  }
}

constexpr auto service_metrics = std::to_array<ServiceMetric>({
    {"rouse_requests_total", MetricType::Counter, Source::replica,
     "Requests and tunnels that have ended, by status and reason.",
     [](Family& family, std::string_view service, const Status& status) {
       add_outcomes(family, service, status.usage.requests);
     }},
    {"rouse_request_duration_seconds", MetricType::Histogram, Source::replica,
     "Time from forwarding a request to its end, without tunnels.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.usage.requests.duration);
     }},
    {"rouse_hold_duration_seconds", MetricType::Histogram, Source::replica,
     "Time that held requests waited for a backend.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.usage.requests.hold);
     }},
    {"rouse_requests_in_flight", MetricType::Gauge, Source::replica,
     "Requests and tunnels that have a backend.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.usage.in_flight);
     }},
    {"rouse_requests_held", MetricType::Gauge, Source::replica, "Requests that wait for a backend.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.usage.held);
     },
     from_the_start},
    {"rouse_service_state", MetricType::Gauge, Source::leader,
     "1 for the state that the service is in.", add_states, from_the_start},
    {"rouse_backends", MetricType::Gauge, Source::leader, "Backends, by state.",
     add_backend_counts},
    {"rouse_wakes_total", MetricType::Counter, Source::replica,
     "Wakes from zero that have ended, by result.",
     [](Family& family, std::string_view service, const Status& status) {
       add_each(family, service, "result", Wake::result_names, status.wakes.results);
     },
     from_the_start},
    {"rouse_wake_duration_seconds", MetricType::Histogram, Source::replica,
     "Time from the start of a wake to its first ready backend.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.wakes.duration);
     }},
    {"rouse_wake_phase_duration_seconds", MetricType::Histogram, Source::replica,
     "The phases that add up to a wake's duration.",
     [](Family& family, std::string_view service, const Status& status) {
       add_each(family, service, "phase", Wake::phase_names, status.wakes.phases);
     }},
    {"rouse_dozes_total", MetricType::Counter, Source::dozer, "Pauses that have ended, by result.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}, {"result", "paused"}}, status.doze.tally.dozes);
       family.add({{"service", service}, {"result", "error"}}, status.doze.tally.failed_dozes);
     }},
    {"rouse_resumes_total", MetricType::Counter, Source::dozer,
     "Resumes that have ended, by result.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}, {"result", "ready"}}, status.doze.tally.resumes);
       family.add({{"service", service}, {"result", "error"}}, status.doze.tally.failed_resumes);
     }},
    {"rouse_resume_duration_seconds", MetricType::Histogram, Source::dozer,
     "Time from the cause of a resume to its end.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.doze.tally.resume_duration);
     }},
    {"rouse_paged_out_bytes", MetricType::Gauge, Source::dozer,
     "Memory that was paged out of the backends that are frozen now.",
     [](Family& family, std::string_view service, const Status& status) {
       family.add({{"service", service}}, status.doze.paged_out ? status.doze.paged_out->bytes : 0);
     }},
    {"rouse_page_out_obstacle", MetricType::Gauge, Source::dozer,
     "1 while memory of frozen backends could not be paged out, with the cause as a label.",
     [](Family& family, std::string_view service, const Status& status) {
       if (const auto& paged_out = status.doze.paged_out;
           paged_out && !paged_out->why_none.empty()) {
         family.add({{"service", service}, {"cause", paged_out->why_none}}, 1);
       }
     }},
    {"rouse_backends_removed_total", MetricType::Counter, Source::workload,
     "Backends that have gone, by cause.",
     [](Family& family, std::string_view service, const Status& status) {
       add_each(family, service, "cause", activator::removal_names, status.removed);
     }},
    {"rouse_busy_check_duration_seconds", MetricType::Histogram, Source::workload,
     "Time that a busy check took to read the backends.",
     [](Family& family, std::string_view service, const Status& status) {
       for (const activator::CheckTally& check : status.checks) {
         family.add({{"service", service}, {"check", check.name}}, check.duration);
       }
     }},
    {"rouse_busy_check_errors_total", MetricType::Counter, Source::workload,
     "Readings of a busy check that failed, and so counted as busy.",
     [](Family& family, std::string_view service, const Status& status) {
       for (const activator::CheckTally& check : status.checks) {
         family.add({{"service", service}, {"check", check.name}}, check.errors);
       }
     }},
    {"rouse_service_resources", MetricType::Gauge, Source::workload,
     "What the load asks for, what is granted, what backends hold and what max allows.",
     add_resource_use},
    {"rouse_saved_resource_seconds_total", MetricType::Counter, Source::workload,
     "What wake_to backends would have used while the service slept.", add_resources_saved,
     from_the_start},
});

bool has_series(Source source, const Status& status, bool leading) {
  if (source == Source::dozer && !status.doze.enabled) {
    return false;
  }
  return source == Source::replica ||
         (leading && (source == Source::leader || status.first_of_workload));
}

void add_pool_use(const Status& status, MetricsWriter::PoolUse& sums) {
  if (status.settings->pool && status.first_of_workload) {
    for (const auto& [resource, amount] : status.resources) {
      auto& sum = sums[{*status.settings->pool, resource}];
      for (size_t kind = 0; const double use : use_of(status, resource, amount)) {
        sum.at(kind++) += use;
      }
    }
  }
}

void write_pools(const Figures& figures, MetricsWriter::PoolUse sums, MetricsPage& out) {
  Family resources(MetricType::Gauge, "rouse_pool_resources",
                   "As rouse_service_resources, for a pool.");
  Family attempts(MetricType::Counter, "rouse_preemption_attempts_total",
                  "Attempts to evict a member of a pool for another.");
  for (const auto& [pool, evictions] :
       figures.leading ? figures.pools : decltype(figures.pools)()) {
    attempts.add({{"pool", pool.name}}, evictions);
    for (const auto& [resource, capacity] : pool.capacity) {
      for (size_t kind = 0; const double amount : sums[{pool.name, resource}]) {
        resources.add(
            {{"pool", pool.name}, {"resource", resource}, {"kind", kinds_of_use.at(kind++)}},
            amount);
      }
      resources.add({{"pool", pool.name}, {"resource", resource}, {"kind", "capacity"}}, capacity);
    }
  }
  resources.write_to(out);
  attempts.write_to(out);
}

void write_reloads(const ReloadTally& reloads, MetricsPage& out) {
  Family(MetricType::Counter, "rouse_config_reloads_total", "Reloads of the file, by result.")
      .add({{"result", "applied"}}, reloads.applied)
      .add({{"result", "refused"}}, reloads.refused)
      .write_to(out);
  Family(MetricType::Gauge, "rouse_config_refused",
         "1 from a refused reload until the next that is applied.")
      .add({}, reloads.standing.has_value())
      .write_to(out);
}

void write_certificates(const std::vector<certs::acme::Status>& certificates, MetricsPage& out) {
  Family failing(MetricType::Gauge, "rouse_acme_failing",
                 "1 while rouse cannot obtain, renew or store a host's certificate.");
  Family expiry(MetricType::Gauge, "rouse_acme_expiry_time_seconds",
                "When a host's certificate from ACME expires, in Unix time.");
  for (const certs::acme::Status& status : certificates) {
    const Family::Labels labels{{"host", status.host}, {"directory", status.directory}};
    failing.add(labels, status.state == certs::acme::Status::State::failing);
    if (status.expires) {
      expiry.add(labels, status.expires->time_since_epoch() / 1s);
    }
  }
  failing.write_to(out);
  expiry.write_to(out);
}

void write_limits(const Figures& figures, MetricsPage& out) {
  Family cuts(MetricType::Counter, "rouse_cuts_total",
              "Requests and connections that rouse ended at a timeout or a limit.");
  for (size_t place = 0; const uint64_t count : figures.cuts) {
    cuts.add({{"setting", proxy::cut_settings.at(place++)}}, count);
  }
  cuts.write_to(out);
  Family(MetricType::Gauge, "rouse_buffer_bytes", "Memory that requests and responses take.")
      .add({}, figures.buffer_bytes)
      .write_to(out);
  Family(MetricType::Gauge, "rouse_buffer_limit_bytes", "limits.buffer_bytes, as it is in force.")
      .add({}, figures.buffer_limit)
      .write_to(out);
}

void write_process_metrics(WallTime started, MetricsPage& out) {
  Family(MetricType::Gauge, "rouse_build_info", "1, with the version as a label.")
      .add({{"version", ROUSE_VERSION}}, 1)
      .write_to(out);
  Family(MetricType::Gauge, "process_start_time_seconds", "When rouse started, in Unix time.")
      .add({}, std::chrono::duration<double>(started.time_since_epoch()).count())
      .write_to(out);
  const ProcessUsage usage = ProcessUsage::read();
  Family(MetricType::Counter, "process_cpu_seconds_total", "User and system CPU time.")
      .add({}, usage.cpu.count())
      .write_to(out);
  const auto write = [&out](std::string_view name, std::string_view help,
                            std::optional<size_t> value) {
    if (value) {
      Family(MetricType::Gauge, name, help).add({}, *value).write_to(out);
    }
  };
  write("process_resident_memory_bytes", "Resident memory.", usage.resident_bytes);
  write("process_virtual_memory_bytes", "Virtual memory.", usage.virtual_bytes);
  write("process_open_fds", "Open file descriptors.", usage.descriptors);
  write("process_max_fds", "The limit on open file descriptors.", usage.most_descriptors);
}

}  // namespace

MetricsWriter::MetricsWriter(Figures figures) : figures_(std::move(figures)) {
  for (const ServiceMetric& metric : service_metrics) {
    Family family(metric.type, metric.name, metric.help);
    if (metric.name == "rouse_requests_total") {
      add_outcomes(family, "", figures_.unrouted);
    }
    family.write_to(sections_.emplace_back());
  }
}

void MetricsWriter::add(const std::vector<Status>& services) {
  for (size_t place = 0; const ServiceMetric& metric : service_metrics) {
    Family family(metric.type, metric.name, metric.help);
    for (const Status& status : services) {
      if (has_series(metric.source, status, figures_.leading)) {
        family.leave_out_zeros(!metric.from_start && !status.has_woken);
        metric.add(family, status.settings->name, status);
      }
    }
    family.write_without_heading_to(sections_[place++]);
  }
  for (const Status& status : services) {
    add_pool_use(status, pool_use_);
  }
}

MetricsPage MetricsWriter::finish() && {
  MetricsPage page;
  write_process_metrics(figures_.started, page);
  for (MetricsPage& section : sections_) {
    std::ranges::move(section, std::back_inserter(page));
  }
  write_pools(figures_, std::move(pool_use_), page);
  write_reloads(figures_.reloads, page);
  write_certificates(figures_.certificates, page);
  write_limits(figures_, page);
  return page;
}

}  // namespace rouse::app
