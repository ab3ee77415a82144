#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "activator/probe/probe.h"
#include "config/model/service.h"
#include "config/rules/variables.h"

namespace rouse::activator {

// The probe of a service that may have a `ready.command`.
class LocalProbe {
 public:
  explicit LocalProbe(const config::Service& service)
      : probe_(probe_for(service)), command_(service.ready.command) {}

  [[nodiscard]] Probe at(const config::CommandEnvironment& environment, uint16_t port,
                         std::string_view socket = {}) const {
    Probe probe = probe_;
    if (command_) {
      probe.command = invocation_of(*command_, environment, port, socket);
    }
    return probe;
  }

 private:
  Probe probe_;
  std::optional<config::Command> command_;
};

}  // namespace rouse::activator
