#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time/time.h"

namespace rouse::certs::acme {

struct Status {
  // `failing` may still have a valid certificate.
  enum class State : uint8_t { ordering, valid, failing };

  std::string host;
  std::string directory;
  State state = State::ordering;
  std::optional<WallTime> expires;     // Unset if it has no certificate.
  std::optional<WallTime> next_order;  // Unset while one is under way.
  std::string error;
  std::string why;  // All of that in a sentence.
};

constexpr std::string_view name_of(Status::State state) {
  if (state == Status::State::valid) {
    return "valid";
  }
  return state == Status::State::failing ? "failing" : "ordering";
}

using StatusSource = std::function<std::vector<Status>()>;

}  // namespace rouse::certs::acme
