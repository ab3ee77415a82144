#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/net/address.h"
#include "base/process/account.h"
#include "base/time/time.h"

namespace rouse::config {

struct Static {
  std::vector<HostPort> endpoints;

  bool operator==(const Static&) const = default;
};

// A list is run as it is, and a string by `sh -c`.
using Command = std::variant<std::vector<std::string>, std::string>;

// One NAME=VALUE of an env file. It never goes into a log or a printed configuration.
struct FileVariable {
  std::string name;
  std::string value;  // With its references still in it, and "$$" for each literal "$".

  bool operator==(const FileVariable&) const = default;
};

struct EnvFiles {
  std::vector<std::filesystem::path> paths;
  std::vector<FileVariable> variables;  // Of all of them in order, as last read.

  bool operator==(const EnvFiles&) const = default;
};

struct User {
  std::optional<std::string> name;  // "USER" or "USER:GROUP", each a name or a number.
  std::optional<Account> account;   // As last looked up.

  bool operator==(const User&) const = default;
};

struct Process {
  Command command;
  std::map<std::string, std::string> env;
  std::filesystem::path directory;
  std::optional<uint16_t> port;
  Duration stop_timeout = 10s;
  int stop_signal = SIGTERM;
  EnvFiles env_files{};
  User user{};

  bool operator==(const Process&) const = default;
};

struct Commands {
  Command start;
  Command stop;
  std::optional<Command> status;
  HostPort endpoint;
  std::map<std::string, std::string> env;
  std::filesystem::path directory;
  Duration timeout = 2min;  // For `stop` and `status`. `start` has `ready.timeout`.
  EnvFiles env_files{};
  User user{};

  bool operator==(const Commands&) const = default;
};

struct Workload {
  std::string resource;  // Lower case: "deployments", "statefulsets", or as the user wrote it.
  std::string group;     // "apps" for those two.
  std::string name;

  bool operator==(const Workload&) const = default;
};

struct Kubernetes {
  std::string namespace_name = "default";
  std::string service;              // Empty for a workload that is only sized, and gets no traffic.
  std::optional<std::string> port;  // A Service port's name or number.
  std::optional<Workload> workload;
  bool service_optional = false;  // While no Service has that name, it is as if it were empty.

  bool operator==(const Kubernetes&) const = default;
};

using Driver = std::variant<Static, Process, Commands, Kubernetes>;

}  // namespace rouse::config
