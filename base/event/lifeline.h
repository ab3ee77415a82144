#pragma once

#include <memory>
#include <utility>

#include "base/non_copyable.h"

namespace rouse {

// For an object that may be gone by the time that an answer comes by mail, on the same thread.
class Lifeline : NonCopyable {
 public:
  // `callback`, but doing nothing once this has been destroyed.
  template <typename Callback>
  [[nodiscard]] auto guard(Callback callback) const {
    return [alive = std::weak_ptr(alive_), callback = std::move(callback)](const auto&... args) {
      if (!alive.expired()) {
        callback(args...);
      }
    };
  }

 private:
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace rouse
