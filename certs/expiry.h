#pragma once

#include <openssl/x509.h>

#include <algorithm>
#include <ctime>
#include <limits>

namespace rouse::certs {

// The end of time for a chain that is empty or null.
inline std::time_t earliest_expiry(const STACK_OF(X509) * chain) {
  std::time_t earliest = std::numeric_limits<std::time_t>::max();
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    std::tm utc{};
    ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &utc);
    earliest = std::min(earliest, ::timegm(&utc));
  }
  return earliest;
}

}  // namespace rouse::certs
