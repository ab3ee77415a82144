#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

#include "base/time/time.h"

namespace rouse::activator::simulation {

// All chance in a scenario. The standard's distributions differ between libraries, so none is used;
// and compilers order arguments differently, so no call may have two that throw the dice.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  unsigned below(size_t limit) { return static_cast<unsigned>(engine_() % limit); }
  bool one_in(unsigned count) { return below(count) == 0; }
  Duration up_to(Duration most) { return below(static_cast<size_t>(most / 1us) + 1) * 1us; }
  // Mostly up to the first, and now and then up to the second.
  Duration mostly_up_to(Duration usual, Duration most) { return up_to(one_in(8) ? most : usual); }

  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return among(choices);
  }
  auto& among(auto& range) { return *std::next(std::begin(range), below(std::size(range))); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace rouse::activator::simulation
