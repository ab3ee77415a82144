#include "certs/acme/schedule.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/x509.h>

#include <cstdint>
#include <ctime>

#include "base/text/stable_hash.h"

namespace rouse::certs::acme {
namespace {

// A malformed date is in 1970. X.509 goes up to the year 9999, far beyond a WallTime.
WallTime wall_time_of(const ASN1_TIME* date) {
  constexpr std::time_t year_2200 = 7'258'118'400;
  std::tm utc{};
  if (ASN1_TIME_to_tm(date, &utc) != 1) {
    ERR_clear_error();
    return {};
  }
  return std::chrono::system_clock::from_time_t(
      std::clamp<std::time_t>(::timegm(&utc), 0, year_2200));
}

// Up to `most`, and different for each host and occasion.
Duration jitter_for(std::string_view host, int64_t occasion, Duration most) {
  constexpr int64_t steps = 1024;
  return most / steps * ((stable_hash(fmt::format("{} {}", host, occasion)) >> 1) % steps);
}

}  // namespace

Validity validity_of(const Identity& identity) {
  const X509* certificate = identity.chain.front().get();
  return {.from = wall_time_of(X509_get0_notBefore(certificate)),
          .until = wall_time_of(X509_get0_notAfter(certificate))};
}

std::string date_of(WallTime time) {
  const std::string exact = timestamp(time);
  return fmt::format("{} {} UTC", exact.substr(0, 10), exact.substr(11, 5));
}

// A third of a short life would leave too little time to outlast a CA's outage.
WallTime renewal_time(std::string_view host, const Validity& validity) {
  const Duration lifetime = std::max<Duration>(validity.until - validity.from, 0s);
  const Duration left = lifetime <= std::chrono::days(10) ? lifetime / 2 : lifetime / 3;
  return validity.until - left -
         jitter_for(host, validity.until.time_since_epoch().count(), lifetime / 30);
}

std::chrono::seconds wait_after_failures(std::string_view host, unsigned failures, bool costly,
                                         const std::optional<Validity>& present) {
  Duration wait = shortest_order_wait * (1 << (std::clamp(failures, 1U, 10U) - 1));
  // Let's Encrypt allows a host five failed validations an hour, and each order can make two. It
  // also bars a host that goes on failing several times a day for months.
  if (costly && failures > 1) {
    wait *= 15;
  }
  wait = std::min<Duration>(wait, costly && failures > 30 ? 24h : 6h);
  if (present) {
    wait = std::min<Duration>(wait, (present->until - present->from) / 20);
  }
  wait = std::max<Duration>(wait, shortest_order_wait);
  return std::chrono::ceil<std::chrono::seconds>(wait + jitter_for(host, failures, wait / 4));
}

}  // namespace rouse::certs::acme
