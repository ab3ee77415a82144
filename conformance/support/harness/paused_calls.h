#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "conformance/support/harness/backend.h"

namespace rouse::conformance {

// For one backend whose steps are "/pause?ms=N" and "/resume?ms=N": the requests and probes that it
// had at any time from the arrival of a pause until the end of the next resume.
inline std::vector<std::string> calls_while_paused(const Journal& journal) {
  const auto end_of = [](const Event& call) {
    const size_t length = call.target.find("ms=");
    return call.time +
           (length == std::string::npos ? 0 : std::stoi(call.target.substr(length + 3))) * 1ms;
  };
  std::vector<Event> calls = journal.events();
  std::erase_if(calls, [](const Event& event) { return event.target.empty(); });
  std::ranges::sort(calls, {}, &Event::time);

  std::vector<std::string> wrong;
  Instant paused_until;
  Instant in_use_until;
  for (const Event& call : calls) {
    if (call.target.starts_with("/pause")) {
      if (call.time < in_use_until) {
        wrong.emplace_back("a call that ran on into a pause");
      }
      paused_until = end_of_time;
    } else if (call.target.starts_with("/resume")) {
      paused_until = end_of(call);
    } else {
      if (call.time < paused_until) {
        wrong.push_back(call.id + " " + call.target);
      }
      in_use_until = std::max(in_use_until, end_of(call));
    }
  }
  return wrong;
}

}  // namespace rouse::conformance
