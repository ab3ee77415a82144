#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "activator/service/handed_service.h"
#include "base/net/address.h"
#include "config/model/driver.h"

// All that the old process gives the new one at an upgrade. Its descriptors are only lent while it
// is written, and belong to whoever has read it.
namespace rouse::app {

struct HandedListener {
  SocketAddress asked;
  SocketAddress bound;
  std::vector<int> sockets;
};

// A process from before an upgrade that is still there.
struct HandedPredecessor {
  pid_t pid = 0;
  int link = -1;
  bool stands_in = false;  // As in OldGeneration.
  bool done = false;       // It has no request left.
};

// The settings that a service's backends run with, which the file may no longer have.
struct FormerSettings {
  std::string yaml;  // A configuration with that service alone, and so without these two:
  std::vector<std::string> needs;
  std::optional<std::string> pool;
  bool speaks_http = true;
  std::vector<config::FileVariable> variables;  // What its env files held.
};

struct Handover {
  // Of the handover and of the messages that follow it. Keys may be added within a version: a
  // reader passes over those that it does not know, and has defaults for those that are missing.
  static constexpr unsigned version = 1;

  struct Service {
    std::string name;
    std::optional<FormerSettings> settings;  // Unless it has nothing on this machine.
    activator::HandedService state;
  };

  std::vector<HandedListener> listeners;
  std::vector<HandedListener> activated;  // All that systemd has passed, in use or not.
  HandedListener admin;
  std::vector<Service> services;
  std::map<std::string, std::string> acme_answers;  // As in Challenges::hand_over().
  std::vector<HandedPredecessor> predecessors;
  HandedPredecessor sender;  // Its link is the one that this comes by.
};

}  // namespace rouse::app
