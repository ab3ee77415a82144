#pragma once

#include <optional>
#include <string>

#include "app/upgrade/handover.h"

namespace rouse::app {

// The new process's side of the handshake. Its calls block, and throw std::runtime_error.
class Inheritance {
 public:
  // Unset unless a running rouse has started this one. It changes the environment and the standard
  // error, so it comes before there are threads or a log.
  static std::optional<Inheritance> find();

  // The old process stands still from here until confirm(), so all that takes time comes first.
  const Handover& receive();
  // Once this returns, all that the handover names is this process's. Returns the link.
  int confirm();
  // Exits at once, unless it is too late for that: no destructor may touch the backends.
  void give_up(const std::string& cause) const;

 private:
  explicit Inheritance(int link) : link_(link) {}

  int link_;
  Handover handover_;
};

}  // namespace rouse::app
