#include "certs/ticket_keys.h"

#include <openssl/rand.h>

#include <algorithm>

namespace rouse::certs {
namespace {

bool fill_at_random(std::span<uint8_t> bytes) {
  return RAND_bytes(bytes.data(), static_cast<int>(bytes.size())) == 1;
}

}  // namespace

std::optional<TicketKeys::Key> TicketKeys::for_sealing() {
  const WallTime now = clock_();
  const std::scoped_lock lock(mutex_);
  if (!current_ || std::chrono::abs(now - current_->made) >= period) {
    Key key{.made = now};
    if (!fill_at_random(key.name) || !fill_at_random(key.cipher) || !fill_at_random(key.mac)) {
      return std::nullopt;
    }
    previous_ = std::exchange(current_, key);
  }
  return current_;
}

std::optional<TicketKeys::Key> TicketKeys::for_opening(std::span<const uint8_t, name_size> name) {
  const WallTime now = clock_();
  const std::scoped_lock lock(mutex_);
  for (const auto& key : {current_, previous_}) {
    if (key && std::ranges::equal(key->name, name) &&
        std::chrono::abs(now - key->made) < 2 * period) {
      return key;
    }
  }
  return std::nullopt;
}

}  // namespace rouse::certs
