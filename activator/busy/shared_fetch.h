#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/event/clock.h"

namespace rouse::activator {

// Something under way, which calls back no more once this is let go.
using Underway = std::shared_ptr<void>;

// Fetches a value once for all who ask under one key while it is on its way, or for `reuse` after.
// A fetch outlives those who wait for it, so one that hangs is not joined by a second.
template <typename Value>
class SharedFetch : NonCopyable {
 public:
  using OnValue = std::function<void(const Value&)>;
  using OnFetched = std::function<void(Value)>;
  using Fetch = std::function<Underway(OnFetched)>;

  SharedFetch(Clock& clock, Duration reuse) : clock_(clock), reuse_(reuse) {}

  // May call back at once.
  [[nodiscard]] Underway get(const std::string& key, const Fetch& fetch, OnValue on_value) {
    const auto [place, added] =
        entries_.try_emplace(key, clock_, [this, key] { entries_.erase(entries_.find(key)); });
    Entry& entry = place->second;
    if (entry.value) {
      on_value(*entry.value);
      return nullptr;
    }
    const auto waiter = std::make_shared<OnValue>(std::move(on_value));
    entry.add(waiter);
    if (added) {
      entry.fetch = fetch([this, &entry](Value value) { entry.finish(std::move(value), reuse_); });
    }
    return waiter;
  }

 private:
  struct Entry {
    Entry(Clock& clock, std::function<void()> on_expiry) : expiry(clock, std::move(on_expiry)) {}

    void add(std::weak_ptr<OnValue> waiter) {
      if (waiters.size() == waiters.capacity()) {
        std::erase_if(waiters, [](const auto& other) { return other.expired(); });
      }
      waiters.push_back(std::move(waiter));
    }

    void finish(Value fetched, Duration reuse) {
      value = std::move(fetched);
      expiry.start(reuse);
      for (const auto& waiter : std::exchange(waiters, {})) {
        if (const auto on_value = waiter.lock()) {
          (*on_value)(*value);
        }
      }
    }

    Underway fetch;
    std::vector<std::weak_ptr<OnValue>> waiters;
    std::optional<Value> value;
    Timer expiry;
  };

  Clock& clock_;
  Duration reuse_;
  std::map<std::string, Entry> entries_;
};

}  // namespace rouse::activator
