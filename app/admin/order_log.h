#pragma once

#include <string_view>

#include "base/time/throttle.h"
#include "proxy/http/head.h"

namespace rouse::app {

// Logs who has ordered what.
class OrderLog {
 public:
  static void note_admitted(const proxy::Head& order, std::string_view who);
  // The kernel has let only root and rouse's own user send it.
  static void note_signal(int number);
  // Anybody can cause these, so a flood of them is cut short.
  void note_refused(const proxy::Head& order, std::string_view who, Instant now);

 private:
  static constexpr Duration period = 10s;
  static constexpr size_t refusals_in_a_period = 20;

  Throttle periods_{period};
  size_t refusals_ = 0;
};

}  // namespace rouse::app
