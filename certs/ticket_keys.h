#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "certs/wall_clock.h"

namespace rouse::certs {

// The keys that seal session tickets. They exist only in memory and are replaced as they are used,
// so that a stolen one opens few past sessions.
class TicketKeys {
 public:
  // A key seals for this long, and opens for as long again.
  static constexpr std::chrono::seconds period = 2h;
  static constexpr size_t name_size = 16;

  struct Key {
    std::array<uint8_t, name_size> name{};
    std::array<uint8_t, 32> cipher{};
    std::array<uint8_t, 32> mac{};
    WallTime made;
  };

  explicit TicketKeys(WallClock clock) : clock_(std::move(clock)) {}

  // Unset if there is no randomness for a new one.
  std::optional<Key> for_sealing();
  std::optional<Key> for_opening(std::span<const uint8_t, name_size> name);

 private:
  WallClock clock_;
  std::mutex mutex_;
  std::optional<Key> current_;
  std::optional<Key> previous_;
};

}  // namespace rouse::certs
