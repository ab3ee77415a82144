#include "activator/callers/caller_reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <string_view>
#include <utility>

#include "base/log/log.h"
#include "kube/cluster.h"

namespace rouse::activator::callers {
namespace {

// In a large cluster some pod is always changing, so reviews get a fixed share of the time.
constexpr Duration shortest_review_delay = 1s;
constexpr int review_delay_factor = 100;

}  // namespace

CallerReporter::CallerReporter(kube::Cluster& cluster, SharedDirectory& directory,
                               const Ip& own_address, Callers::Callbacks callbacks)
    : cluster_(cluster),
      directory_(directory),
      own_address_(own_address),
      callbacks_(std::move(callbacks)),
      review_timer_(cluster.client.loop(), [this] { review(); }),
      expiry_timer_(cluster.client.loop(), [this] { review(); }) {
  directory.when_refused(
      [&control = cluster.client.loop(), self = std::weak_ptr(self_),
       reported = std::map<std::string, Instant, std::less<>>()](
          std::string_view port, const Ip& caller, std::string_view reason) mutable {
        const Instant now = std::chrono::steady_clock::now();
        if (const auto last = reported.find(port);
            last != reported.end() && now < last->second + between_refusals) {
          return;
        }
        std::erase_if(reported,
                      [now](const auto& last) { return now >= last.second + between_refusals; });
        reported.emplace(port, now);
        control.post([self, name = std::string(port),
                      text = fmt::format("refused a call from {}: {}", caller.text(), reason)] {
          if (const auto reporter = self.lock()) {
            (*reporter)->report_refusal(name, text);
          }
        });
      });
}

void CallerReporter::configure(const std::vector<config::PrivatePort>& ports) {
  std::map<std::string, Port> before = std::exchange(ports_, {});
  for (const config::PrivatePort& port : ports) {
    ports_.insert(before.extract(port.name));
    ports_[port.name].settings = port;
  }
  if (ports.empty()) {
    review();
  }
}

void CallerReporter::review_soon() {
  if (!review_timer_.running()) {
    review_timer_.start(std::max(shortest_review_delay, review_delay_factor * review_took_));
  }
}

void CallerReporter::review() {
  const Directory& directory = directory_.read();
  const Instant now = cluster_.client.loop().now();
  const Instant began = std::chrono::steady_clock::now();
  Instant next_expiry = end_of_time;
  std::map<std::string, std::string> notes;
  for (auto& [name, port] : ports_) {
    const std::string obstacle = directory.obstacle(name, own_address_);
    if (std::exchange(port.obstacle, obstacle) != obstacle && !obstacle.empty()) {
      warn(port, "CallsBlocked", obstacle, callbacks_.leading());
    }
    const auto callee = directory.callees.find(name);
    const bool exposed = callee != directory.callees.end() && callee->second.exposed;
    if (!std::exchange(port.exposed, exposed) && exposed) {
      warn(
          port, "PodsOnly",
          "its Service is intercepted, so only pods can call it, and not by its node port, load "
          "balancer or external IP; give callers outside the cluster an Ingress or another Service",
          callbacks_.leading());
    }
    if (!obstacle.empty()) {
      notes[port.settings.target] = obstacle;
    } else if (!port.refusal.empty() && now < port.refused_at + refusal_shown_for) {
      notes.try_emplace(port.settings.target, "rouse has lately " + port.refusal);
      next_expiry = std::min(next_expiry, port.refused_at + refusal_shown_for);
    }
  }
  review_took_ = std::chrono::steady_clock::now() - began;
  expiry_timer_.start_at(next_expiry);
  for (const auto& [service, text] : std::exchange(notes_, std::move(notes))) {
    callbacks_.on_note(service, "");
  }
  for (const auto& [service, text] : notes_) {
    callbacks_.on_note(service, text);
  }
}

void CallerReporter::report_refusal(const std::string& port_name, const std::string& text) {
  if (const auto found = ports_.find(port_name); found != ports_.end()) {
    Port& port = found->second;
    port.refusal = text;
    port.refused_at = cluster_.client.loop().now();
    warn(port, "CallerRefused", text, true);
    review_soon();
  }
}

void CallerReporter::warn(const Port& port, const char* reason, const std::string& text,
                          bool with_event) {
  const config::PrivatePort& settings = port.settings;
  Log(settings.target).warn("{}", text);
  if (with_event) {
    cluster_.events.record({.api_version = "v1",
                            .kind = "Service",
                            .namespace_name = settings.service.namespace_name,
                            .name = settings.service.name,
                            .uid = settings.service_uid},
                           {.warning = true, .reason = reason, .message = text});
  }
}

}  // namespace rouse::activator::callers
