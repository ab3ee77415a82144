#pragma once

#include <map>
#include <string>
#include <variant>

#include "base/text/pattern.h"

namespace rouse::config {

// Compiles each of the tenants' patterns once, however many rounds it lasts, and a faulty one too.
class Patterns {
 public:
  // Or what is wrong with it.
  using Compiled = std::variant<Pattern, std::string>;

  // Forgets those that the last round did not use.
  void begin_round();
  const Compiled& compile(const std::string& source);

 private:
  std::map<std::string, Compiled> current_;
  std::map<std::string, Compiled> earlier_;
};

}  // namespace rouse::config
