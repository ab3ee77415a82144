#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "base/non_copyable.h"

namespace rouse {

// A limited amount that several threads take from.
class Quota : NonCopyable {
 public:
  explicit Quota(size_t limit) : limit_(limit) {}

  // All the shares of one party, such as a service. While there are others, it must leave a third
  // as much free as it has. So it gets three quarters at most, and so does the next, of the rest.
  class Party : NonCopyable {
   public:
    explicit Party(Quota& quota) : quota_(quota) { ++quota_.parties_; }
    ~Party() { --quota_.parties_; }

    [[nodiscard]] bool has_rivals() const { return quota_.parties_ > 1; }
    [[nodiscard]] size_t limit() const { return quota_.limit(); }
    // Whether it could take `amount` now.
    [[nodiscard]] bool has_room(size_t amount) const {
      return quota_.used_ + amount + reserve() <= quota_.limit();
    }

   private:
    friend class Quota;

    [[nodiscard]] size_t reserve() const { return has_rivals() ? (used_ + 2) / 3 : 0; }

    Quota& quota_;
    std::atomic<size_t> used_ = 0;
  };

  // What one user has taken, given back when this goes.
  class Share {
   public:
    explicit Share(Quota& quota) : quota_(&quota) {}
    explicit Share(Party& party) : quota_(&party.quota_), party_(&party) {}
    Share(Share&& other) noexcept
        : quota_(other.quota_), party_(other.party_), taken_(std::exchange(other.taken_, 0)) {}
    Share& operator=(Share other) noexcept {
      std::swap(quota_, other.quota_);
      std::swap(party_, other.party_);
      std::swap(taken_, other.taken_);
      return *this;
    }
    ~Share() { give_back(); }

    [[nodiscard]] bool take(size_t amount) {
      if (!quota_->take(amount, party_ != nullptr ? party_->reserve() : 0)) {
        return false;
      }
      if (party_ != nullptr) {
        party_->used_ += amount;
      }
      taken_ += amount;
      return true;
    }

    void give_back() {
      if (taken_ == 0) {
        return;
      }
      if (party_ != nullptr) {
        party_->used_ -= taken_;
      }
      quota_->used_ -= std::exchange(taken_, 0);
    }

    [[nodiscard]] size_t taken() const { return taken_; }

   private:
    Quota* quota_;
    Party* party_ = nullptr;
    size_t taken_ = 0;
  };

  [[nodiscard]] size_t limit() const { return limit_.load(std::memory_order_relaxed); }
  // What is taken beyond a lower limit stays taken.
  void set_limit(size_t limit) { limit_ = limit; }

 private:
  bool take(size_t amount, size_t reserve) {
    size_t used = used_.load();
    while (used + amount + reserve <= limit()) {
      if (used_.compare_exchange_weak(used, used + amount)) {
        return true;
      }
    }
    return false;
  }

  std::atomic<size_t> limit_;
  std::atomic<size_t> used_ = 0;
  std::atomic<size_t> parties_ = 0;
};

}  // namespace rouse
