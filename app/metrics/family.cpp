#include "app/metrics/family.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

namespace rouse::app {

Family::Family(prometheus::MetricType type, std::string_view name, std::string_view help)
    : family_{.name = std::string(name), .help = std::string(help), .type = type} {}

Family& Family::add_number(Labels labels, double value) {
  if (!leave_out_zeros_ || value != 0) {
    prometheus::ClientMetric& series = add_series(labels);
    series.counter.value = series.gauge.value = value;
  }
  return *this;
}

Family& Family::add(Labels labels, const activator::Histogram& histogram) {
  if (leave_out_zeros_ && std::ranges::max(histogram.counts) == 0) {
    return *this;
  }
  const auto& bounds = activator::Histogram::bounds;
  prometheus::ClientMetric::Histogram& series = add_series(labels).histogram;
  series.sample_sum = histogram.sum.count();
  series.bucket.reserve(histogram.counts.size());
  for (size_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
    series.sample_count += histogram.counts.at(bucket);
    series.bucket.push_back(
        {.cumulative_count = series.sample_count,
         .upper_bound = bucket < bounds.size()
                            ? std::chrono::duration<double>(bounds.at(bucket)).count()
                            : std::numeric_limits<double>::infinity()});
  }
  return *this;
}

std::string Family::text() {
  std::vector<prometheus::MetricFamily> families;
  families.push_back(std::move(family_));
  std::ostringstream out;
  prometheus::TextSerializer().Serialize(out, families);
  return std::move(out).str();
}

void Family::write_without_heading_to(MetricsPage& out) {
  if (!family_.metric.empty()) {
    const std::string whole = text();
    out.push_back(whole.substr(whole.find('\n', whole.find("# TYPE ")) + 1));
  }
}

prometheus::ClientMetric& Family::add_series(Labels labels) {
  prometheus::ClientMetric& series = family_.metric.emplace_back();
  series.label.reserve(labels.size());
  for (const auto& [name, value] : labels) {
    series.label.push_back({.name = std::string(name), .value = std::string(value)});
  }
  return series;
}

}  // namespace rouse::app
