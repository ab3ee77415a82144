#pragma once

#include <memory>
#include <vector>

#include "base/event/clock.h"

namespace rouse {

class DeferredDeletable : NonCopyable {
  template <typename T>
  friend class DeferredDeleteSet;
  size_t place_ = 0;
};

// Owns objects that end inside their own callbacks: one that retires is destroyed only when those
// have returned. T derives from DeferredDeletable.
template <typename T>
class DeferredDeleteSet : NonCopyable {
 public:
  explicit DeferredDeleteSet(Clock& clock) : sweep_(clock, [this] { sweep(); }) {}

  template <typename Derived = T, typename... Args>
  Derived& add(Args&&... args) {
    auto member = std::make_unique<Derived>(std::forward<Args>(args)...);
    Derived& added = *member;
    static_cast<DeferredDeletable&>(added).place_ = members_.size();
    members_.push_back(std::move(member));
    return added;
  }

  void retire(T& member) {
    const size_t place = member.place_;
    members_.back()->place_ = place;
    std::swap(members_[place], members_.back());
    retired_.push_back(std::move(members_.back()));
    members_.pop_back();
    sweep_.start_soon();
  }

  // `visit` may retire the member that it is given.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (size_t place = members_.size(); place > 0; place = std::min(place - 1, members_.size())) {
      visit(*members_[place - 1]);
    }
  }

  [[nodiscard]] size_t size() const { return members_.size(); }
  [[nodiscard]] bool empty() const { return members_.empty(); }

 private:
  void sweep() {
    while (!retired_.empty()) {
      const auto last = std::move(retired_.back());
      retired_.pop_back();
    }
  }

  std::vector<std::unique_ptr<T>> members_;
  std::vector<std::unique_ptr<T>> retired_;
  Timer sweep_;
};

}  // namespace rouse
