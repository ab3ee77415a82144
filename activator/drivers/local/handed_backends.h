#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "activator/drivers/devices.h"
#include "base/net/address.h"
#include "base/time/time.h"

// What a local driver gives to its like in the process that takes over at an upgrade. Descriptors
// are only lent by the driver that fills these in, and belong to the one that is given them.
namespace rouse::activator {

struct HandedOutput {
  int pipe = -1;
  std::string recent;     // Whole lines, which have been logged.
  std::string open_line;  // One that has not ended yet.
};

struct HandedProcess {
  enum class State : uint8_t { running, stopping };

  std::string id;
  State state = State::running;
  uint16_t port = 0;
  std::string socket;  // The folder of its ${SOCKET}, if it has one.
  pid_t supervisor = 0;
  pid_t command = 0;
  int link = -1;  // To the supervisor.
  HandedOutput output;
  std::vector<pid_t> frozen;  // Parents first.
  std::optional<Devices> devices;
};

struct HandedProcesses {
  unsigned size = 0;
  uint64_t runs_started = 0;
  std::vector<HandedProcess> runs;
  std::vector<Devices> next_devices;
};

struct HandedCommand {
  HandedOutput output;
  int relay = -1;   // Its output relay takes over when this is closed.
  int report = -1;  // While it runs: to its parent, which alone can learn how it ends.
  bool cut_short = false;
};

struct HandedCommands {
  // These three by their names in commands.cpp.
  std::string phase;
  std::string origin;
  std::string contact;
  bool wanted = false;
  uint64_t runs = 0;
  std::vector<SocketAddress> addresses;
  std::optional<Instant> silent_since;
  std::string stop_fault;
  unsigned stop_failures = 0;
  std::optional<HandedCommand> start;
  std::optional<HandedCommand> stop;
  std::optional<Devices> devices;
  std::optional<Devices> next_devices;
};

using HandedBackends = std::variant<std::monostate, HandedProcesses, HandedCommands>;

}  // namespace rouse::activator
