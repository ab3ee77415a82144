#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"
#include "certs/identity.h"

// When to order. It goes by the calendar, which runs on while the machine is suspended.
namespace rouse::certs::acme {

// No host is ordered more often than this, whatever happens.
inline constexpr std::chrono::seconds shortest_order_wait = 1min;
inline constexpr std::chrono::seconds longest_order_wait = std::chrono::days(7);

struct Validity {
  WallTime from;
  WallTime until;
};

Validity validity_of(const Identity& identity);

// For people: "2030-01-31 23:59 UTC".
std::string date_of(WallTime time);

// Its jitter depends only on the arguments, so a restart does not draw it again.
WallTime renewal_time(std::string_view host, const Validity& validity);

// The wait after that many failures in a row, the last of which may be `costly` (see Failure).
// `present` is of the certificate in service.
std::chrono::seconds wait_after_failures(std::string_view host, unsigned failures, bool costly,
                                         const std::optional<Validity>& present);

// A wait that a clock which is set back cannot stretch.
class Pause {
 public:
  Pause() = default;
  Pause(WallTime from, Duration length) : until_(from + length), length_(length) {}

  void follow_clock(WallTime now) { until_ = std::min(until_, now + length_); }
  void cut_to(Duration length) { *this = Pause(until_ - length_, std::min(length, length_)); }
  [[nodiscard]] WallTime until() const { return until_; }

 private:
  WallTime until_;
  Duration length_{};
};

}  // namespace rouse::certs::acme
