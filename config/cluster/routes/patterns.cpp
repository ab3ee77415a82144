#include "config/cluster/routes/patterns.h"

#include <stdexcept>
#include <utility>

namespace rouse::config {

void Patterns::begin_round() { earlier_ = std::exchange(current_, {}); }

const Patterns::Compiled& Patterns::compile(const std::string& source) {
  current_.insert(earlier_.extract(source));
  if (const auto known = current_.find(source); known != current_.end()) {
    return known->second;
  }
  try {
    return current_.emplace(source, Pattern(source)).first->second;
  } catch (const std::invalid_argument& error) {
    return current_.emplace(source, std::string(error.what())).first->second;
  }
}

}  // namespace rouse::config
