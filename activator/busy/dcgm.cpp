#include "activator/busy/dcgm.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "activator/busy/exposition.h"
#include "kube/cluster.h"

namespace rouse::activator {
namespace {

// Empty for a device that no pod has. The second pair of labels is that of older exporters.
std::string pod_of_dcgm_series(const ExposedSeries& series) {
  for (const auto& [space, pod] : {std::pair("namespace", "pod"), {"pod_namespace", "pod_name"}}) {
    if (!series.label(pod).empty()) {
      return fmt::format("{}/{}", series.label(space), series.label(pod));
    }
  }
  return {};
}

uint16_t metrics_port_among(const std::vector<kube::Port>& ports) {
  const auto named = std::ranges::find_if(
      ports, [](const kube::Port& port) { return port.name.ends_with("metrics"); });
  return (named == ports.end() ? ports.front() : *named).number;
}

}  // namespace

DcgmReport DcgmReport::parse(std::string_view text) {
  DcgmReport report;
  // By pod and device. A node may have MIG devices, which lack the first metric, beside whole ones.
  std::map<std::pair<std::string, std::string>, double> devices;
  const auto collect = [&](std::string_view name, double to_percent) {
    const auto problem = for_each_series(text, name, [&](const ExposedSeries& series) {
      const std::string device = fmt::format("{}/{}/{}", series.label("gpu"), series.label("UUID"),
                                             series.label("GPU_I_ID"));
      double& percent =
          devices.try_emplace({pod_of_dcgm_series(series), device}, NAN).first->second;
      percent = std::isnan(percent) ? series.value * to_percent : percent;
    });
    report.error = problem.value_or(report.error);
  };
  collect("DCGM_FI_DEV_GPU_UTIL", 1);
  collect("DCGM_FI_PROF_GR_ENGINE_ACTIVE", 100);

  for (const auto& [key, percent] : devices) {
    double& highest = report.percent_by_pod[key.first];
    highest = std::isnan(percent) || percent > highest ? percent : highest;
  }
  return report;
}

DcgmExporters::DcgmExporters(CheckContext& context)
    : loop_(context.loop),
      http_(context.http),
      service_(context.settings.gpu_metrics->service),
      slices_(context.cluster->watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                                  service_.namespace_name),
              service_.namespace_name, {{kube::EndpointSlice::service_label, service_.name}},
              [] {}),
      by_node_(context.loop, context.cluster_reuse) {}

bool DcgmExporters::starting() const {
  const kube::Watch::Health& health = slices_.watch().health();
  return !health.synced && !health.error;
}

Underway DcgmExporters::read(const std::string& node, Reports::OnValue on_report) {
  return by_node_.get(
      node, [&](Reports::OnFetched done) { return ask(node, std::move(done)); },
      std::move(on_report));
}

std::optional<SocketAddress> DcgmExporters::find(const std::string& node) const {
  std::optional<SocketAddress> unready;
  for (const kube::EndpointSlice* slice : slices_.objects()) {
    for (const auto& endpoint : slice->endpoints) {
      if (endpoint.node != node || slice->ports.empty()) {
        continue;
      }
      const SocketAddress address{.ip = endpoint.ip, .port = metrics_port_among(slice->ports)};
      if (endpoint.ready) {
        return address;
      }
      unready = address;
    }
  }
  return unready;
}

// An address from a stale watch is still tried: only the right exporter has the pod's series.
Underway DcgmExporters::ask(const std::string& node, Reports::OnFetched done) {
  const std::optional<SocketAddress> address = find(node);
  if (!address) {
    const auto& error = slices_.watch().health().error;
    done({.error = error ? error->message
                         : fmt::format("the Service {} has no DCGM exporter on node {}",
                                       service_.text(), node)});
    return nullptr;
  }
  const HttpRequest request{.url = fmt::format("http://{}/metrics", address->text()),
                            .headers = {"User-Agent: rouse-probe"},
                            .own_connection = true,
                            .timeout = 10s};
  auto on_answer = [node, asked = loop_.now(), done = std::move(done)](const HttpResponse& answer) {
    DcgmReport report{.error = answer.error_text};
    if (answer.error == HttpResponse::Error::none) {
      report = answer.status == 200
                   ? DcgmReport::parse(answer.body)
                   : DcgmReport{.error = fmt::format("it answers {}", answer.status)};
    }
    if (!report.error.empty()) {
      report.error =
          fmt::format("cannot read the DCGM exporter on node {}: {}", node, report.error);
    }
    report.asked = asked;
    done(std::move(report));
  };
  return std::make_shared<HttpClient::Call>(http_.send(request, std::move(on_answer)));
}

}  // namespace rouse::activator
