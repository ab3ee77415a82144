#pragma once

#include <map>
#include <sstream>
#include <string>

#include "conformance/support/harness/rouse.h"

namespace rouse::conformance {

// Values by series, written without quotes: "rouse_backends{service=web,state=ready}".
using Metrics = std::map<std::string, double>;

inline Metrics parse_metrics(const std::string& text) {
  Metrics metrics;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('#')) {
      std::erase(line, '"');
      const size_t space = line.rfind(' ');
      metrics[line.substr(0, space)] = std::stod(line.substr(space));
    }
  }
  return metrics;
}

inline Metrics scrape(const Rouse& rouse) {
  return parse_metrics(rouse.admin({.target = "/metrics"}).body);
}

// The series in which `text` occurs.
inline Metrics series_with(const std::string& text, Metrics metrics) {
  std::erase_if(metrics,
                [&](const auto& series) { return series.first.find(text) == std::string::npos; });
  return metrics;
}

}  // namespace rouse::conformance
