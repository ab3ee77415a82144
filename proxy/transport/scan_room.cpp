#include "proxy/transport/scan_room.h"

#include <algorithm>
#include <utility>

#include "base/memory/heap.h"

namespace rouse::proxy {
namespace {

constexpr size_t scan_peak_worth_a_trim = size_t{4} << 20;

}  // namespace

void ScanRoom::fit_into(size_t buffer_bytes) {
  const size_t reserve = std::min(buffer_bytes / 3 * 2, largest_body);
  reserve_limit_ = reserve;
  common_limit_ = std::max(buffer_bytes / 4 * 3, reserve) - reserve;
}

bool ScanRoom::is_unused() const {
  const std::scoped_lock lock(mutex_);
  return common_ + reserved_ == 0 && common_by_tenant_.empty();
}

bool ScanRoom::Claim::grow_to(size_t size, size_t most, Instant now) {
  const size_t step = size - this->size();
  const size_t rest = most - this->size();
  const std::scoped_lock lock(room_.mutex_);
  const auto tenant = room_.common_by_tenant_.find(tenant_);
  const size_t of_tenant = step + (tenant != room_.common_by_tenant_.end() ? tenant->second : 0);
  if (room_.common_ + step + size + (of_tenant / 3) <= room_.common_limit_) {
    room_.common_by_tenant_.insert_or_assign(std::string(tenant_), of_tenant);
    room_.common_ += step;
    common_ += step;
  } else if (room_.reserved_ + rest <= room_.reserve_limit_) {
    room_.reserved_ += rest;
    reserved_ += rest;
  } else {
    room_.last_refusal_ = now;
    return false;
  }
  room_.peak_since_trim_ = std::max(room_.peak_since_trim_, room_.common_ + room_.reserved_);
  return true;
}

void ScanRoom::Claim::give_back() {
  if (size() == 0) {
    return;
  }
  std::unique_lock lock(room_.mutex_);
  if (common_ > 0) {
    const auto tenant = room_.common_by_tenant_.find(tenant_);
    tenant->second -= common_;
    if (tenant->second == 0) {
      room_.common_by_tenant_.erase(tenant);
    }
  }
  room_.common_ -= std::exchange(common_, 0);
  room_.reserved_ -= std::exchange(reserved_, 0);
  // Each worker's heap would otherwise stay as large as all the room that it has ever used.
  const size_t used = room_.common_ + room_.reserved_;
  if (room_.peak_since_trim_ >= std::max(scan_peak_worth_a_trim, 4 * used)) {
    room_.peak_since_trim_ = used;
    lock.unlock();
    return_freed_heap();
  }
}

}  // namespace rouse::proxy
