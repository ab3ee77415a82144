#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <variant>

#include "activator/gate/endpoint_snapshot.h"
#include "activator/gate/meter.h"
#include "activator/gate/usage.h"

// What the processes of an upgrade say to each other.
namespace rouse::app::message {

// The handshake: the new process is Prepared, gets the handover, is Ready, and is told to Go. Until
// then it has touched nothing, and either side can call it off.
struct Prepared {};
struct Ready {
  pid_t pid = 0;
  std::string release;
};
struct Failed {
  std::string cause;
};
struct Go {};

// From the process that is in charge to an old one.
struct Snapshot {
  std::string service;
  activator::EndpointSnapshot snapshot;  // Without what follows from the settings.
};
struct NoSuchService {
  std::string service;
};
struct UsagePoll {
  uint64_t id = 0;
  std::string service;
};
struct Stop {};     // As at a first signal.
struct Cut {};      // The time for that has run out.
struct Exiting {};  // With success.

// From an old process.
struct Demand {
  std::string service;
  uint64_t serial = 0;
  activator::Visit visit;
};
struct Load {
  std::string service;
  activator::LoadStep step;
};
struct Trouble {
  std::string service;
  std::string endpoint;
};
struct UsageReport {
  uint64_t id = 0;  // 0 for the last word on that service, which comes unasked.
  std::string service;
  activator::Usage usage;
};
struct Done {};  // It has no connection left.
struct Signal {
  int number = 0;
};

// The first stands for a message from a later release, which is passed over.
using Any =
    std::variant<std::monostate, Prepared, Ready, Failed, Go, Snapshot, NoSuchService, UsagePoll,
                 Stop, Cut, Exiting, Demand, Load, Trouble, UsageReport, Done, Signal>;

}  // namespace rouse::app::message
