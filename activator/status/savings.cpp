#include "activator/status/savings.h"

#include <chrono>
#include <utility>

namespace rouse::activator {

void Savings::sync(std::optional<Resources> each_second, Instant now) {
  if (each_second != each_second_) {
    add_latest(time_asleep_, saved_, now);
    each_second_ = std::move(each_second);
    since_ = now;
  }
}

void Savings::add_to(Status& status) const {
  status.time_asleep = time_asleep_;
  status.saved = saved_;
  add_latest(status.time_asleep, status.saved, status.time);
}

void Savings::add_latest(Duration& time_asleep, Resources& saved, Instant now) const {
  if (each_second_) {
    time_asleep += now - since_;
    for (const auto& [resource, amount] : *each_second_) {
      saved[resource] += amount * std::chrono::duration<double>(now - since_).count();
    }
  }
}

}  // namespace rouse::activator
