#include "fuzz/target.h"

#include <fmt/core.h>

#include <cstdlib>
#include <functional>
#include <random>

#include "fuzz/corpus.h"

namespace rouse::fuzz {

void fail(std::string_view property, std::string_view evidence) {
  fmt::print(stderr, "This does not hold: {}\n{}\n", property, escape(evidence));
  std::abort();
}

std::vector<std::string_view> pieces_of(std::string_view input) {
  std::minstd_rand random(std::hash<std::string_view>()(input));
  const size_t longest = size_t{1} << random() % 8;
  std::vector<std::string_view> pieces;
  while (!input.empty()) {
    pieces.push_back(input.substr(0, 1 + random() % longest));
    input.remove_prefix(pieces.back().size());
  }
  return pieces;
}

}  // namespace rouse::fuzz
