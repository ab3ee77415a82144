#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/non_copyable.h"
#include "base/time/time.h"

namespace rouse::proxy {

// The memory of the large bodies that are scanned for a model, for all workers.
//
// A body takes common room as it arrives, so a declared length claims nothing. It must leave as
// much free as it has, for smaller bodies, and a third of what its tenant has, for other tenants.
// Bodies that had all grown that far would wait for each other for ever. So there is also a
// reserve, from which a body takes all that it may yet need, or nothing.
class ScanRoom : NonCopyable {
 public:
  // The size of the reserve, unless limits.buffer_bytes is too small for it.
  static constexpr size_t largest_body = size_t{128} << 20;

  // What one body has taken.
  class Claim : NonCopyable {
   public:
    explicit Claim(ScanRoom& room) : room_(room) {}
    ~Claim() { give_back(); }

    // Before it grows. The text must outlive it.
    void set_tenant(std::string_view tenant) { tenant_ = tenant; }
    // To at least `size`, if there is room. It will never need more than `most`.
    [[nodiscard]] bool grow_to(size_t size, size_t most, Instant now);
    // Once its memory has been freed.
    void give_back();

    [[nodiscard]] size_t size() const { return common_ + reserved_; }

   private:
    ScanRoom& room_;
    std::string_view tenant_;
    size_t common_ = 0;
    size_t reserved_ = 0;
  };

  void fit_into(size_t buffer_bytes);

  [[nodiscard]] size_t body_limit() const { return reserve_limit_; }
  [[nodiscard]] Instant last_refusal() const { return last_refusal_; }
  [[nodiscard]] bool is_unused() const;

 private:
  std::atomic<size_t> common_limit_ = 0;
  std::atomic<size_t> reserve_limit_ = 0;
  std::atomic<Instant> last_refusal_ = Instant::min();

  mutable std::mutex mutex_;
  std::map<std::string, size_t, std::less<>> common_by_tenant_;
  size_t common_ = 0;
  size_t reserved_ = 0;
  size_t peak_since_trim_ = 0;
};

}  // namespace rouse::proxy
