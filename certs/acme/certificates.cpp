#include "certs/acme/certificates.h"

#include <algorithm>

namespace rouse::certs::acme {

void Certificates::replace(std::map<Subject, Entry> entries) {
  const std::scoped_lock lock(mutex_);
  entries_.swap(entries);
  awaits_any_ = std::ranges::any_of(entries_, [](const auto& each) { return each.second.awaited; });
}

Certificates::Entry Certificates::find(const Subject& subject) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(subject);
  return found == entries_.end() ? Entry() : found->second;
}

}  // namespace rouse::certs::acme
