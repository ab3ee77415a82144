#include "app/admin/order_log.h"

#include <fmt/core.h>

#include <cstring>
#include <string>

#include "base/log/audit.h"
#include "base/log/log.h"
#include "base/text/secrets.h"
#include "base/text/url_path.h"

namespace rouse::app {
namespace {

std::string describe_order(const proxy::Head& order) {
  constexpr size_t longest = 512;
  const std::string text =
      fmt::format("{} {}", order.method, without_secrets(percent_decode(order.target)));
  return text.substr(0, longest);
}

}  // namespace

void OrderLog::note_admitted(const proxy::Head& order, std::string_view who) {
  log_for_audit(fmt::format("order from {}: {}", who, describe_order(order)));
}

void OrderLog::note_signal(int number) {
  log_for_audit(fmt::format("order by the signal SIG{}", ::sigabbrev_np(number)));
}

void OrderLog::note_refused(const proxy::Head& order, std::string_view who, Instant now) {
  refusals_ = periods_.allows(now) ? 1 : refusals_ + 1;
  if (refusals_ <= refusals_in_a_period) {
    Log().warn("refused an order from {}: {}", who, describe_order(order));
  } else if (refusals_ == refusals_in_a_period + 1) {
    Log().warn("further refused orders are not logged for up to {}", describe(period));
  }
}

}  // namespace rouse::app
