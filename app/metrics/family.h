#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <ostream>
#include <string_view>
#include <utility>

#include "activator/gate/tally.h"

namespace rouse::app {

// The series of one metric, on their way to prometheus-cpp.
class Family {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  Family(prometheus::MetricType type, std::string_view name, std::string_view help);

  template <typename Number>
  Family& add(Labels labels, Number value) {
    prometheus::ClientMetric& series = add_series(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
    return *this;
  }
  Family& add(Labels labels, const activator::Histogram& histogram);

  // In the text format. It is used up.
  void write_to(std::ostream& out);

 private:
  prometheus::ClientMetric& add_series(Labels labels);

  prometheus::MetricFamily family_;
};

}  // namespace rouse::app
