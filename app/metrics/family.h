#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "activator/gate/tally.h"
#include "app/metrics/page.h"

namespace rouse::app {

// The series of one metric, on their way to prometheus-cpp.
class Family {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Family(prometheus::MetricType type, std::string_view name, std::string_view help);

  // For the series that are added from now on.
  void leave_out_zeros(bool leave_out) { leave_out_zeros_ = leave_out; }

  template <typename Number>
  Family& add(Labels labels, Number value) {
    return add_number(labels, static_cast<double>(value));
  }
  Family& add(Labels labels, const activator::Histogram& histogram);

  // Each adds it in the text format, and uses it up.
  void write_to(MetricsPage& out) { out.push_back(text()); }
  void write_without_heading_to(MetricsPage& out);

 private:
  std::string text();
  Family& add_number(Labels labels, double value);
  prometheus::ClientMetric& add_series(Labels labels);

  prometheus::MetricFamily family_;
  bool leave_out_zeros_ = false;
};

}  // namespace rouse::app
