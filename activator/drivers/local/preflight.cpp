#include "activator/drivers/local/preflight.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/process/run_as.h"
#include "base/text/printable.h"
#include "base/text/text.h"
#include "config/model/config.h"

namespace rouse::activator {
namespace {

namespace fs = std::filesystem;

// The errno that exec would give for the file itself, or 0.
int exec_error(const fs::path& file) {
  struct stat found{};
  if (::stat(file.c_str(), &found) != 0 ||
      ::faccessat(AT_FDCWD, file.c_str(), X_OK, AT_EACCESS) != 0) {
    return errno;
  }
  return S_ISREG(found.st_mode) ? 0 : EACCES;
}

// As when the virtual environment of a Python script has been moved.
bool lacks_interpreter(const fs::path& file, const fs::path& directory) {
  std::array<char, 256> head{};  // As much as the kernel reads.
  std::ifstream(file).getline(head.data(), head.size());
  std::string_view line = head.data();
  if (!line.starts_with("#!")) {
    return false;
  }
  line.remove_prefix(std::min(line.find_first_not_of(" \t", 2), line.size()));
  return !line.empty() &&
         exec_error(directory / line.substr(0, line.find_first_of(" \t"))) == ENOENT;
}

// The files that `program` may mean, in order. None if that depends on who runs it.
std::vector<fs::path> candidates_for(const std::string& program, const Invocation& invocation) {
  if (program.find('/') != std::string::npos) {
    return {invocation.directory / program};
  }
  std::vector<fs::path> files;
  for (std::string_view entry : invocation.environment()) {
    if (take_until(entry, '=') == "PATH") {
      const std::string terminated = std::string(entry) + ':';
      for (std::string_view folders = terminated; !folders.empty();) {
        files.push_back(invocation.directory / take_until(folders, ':') / program);
      }
    }
  }
  return files;
}

std::optional<std::string> why_not_executable(const std::string& program,
                                              const Invocation& invocation) {
  int error = 0;
  for (const fs::path& file : candidates_for(program, invocation)) {
    const int refusal = exec_error(file);
    if (refusal == 0 && !lacks_interpreter(file, invocation.directory)) {
      return std::nullopt;
    }
    if (refusal == 0) {
      error = ENOEXEC;
    } else if (error == 0 || error == ENOENT) {
      error = refusal;
    }
  }
  if (error == ENOEXEC) {
    return fmt::format("{} ({})", std::generic_category().message(ENOENT), interpreter_advice);
  }
  return error != 0 ? std::optional(std::generic_category().message(error)) : std::nullopt;
}

// The program of a script such as "exec vllm serve --port $PORT", or empty if only a shell can
// tell.
std::string_view sole_program_of(std::string_view script) {
  constexpr std::array built_in{".",      "alias",  "cd",    "command", "echo",   "eval", "exec",
                                "exit",   "export", "false", "kill",    "printf", "pwd",  "read",
                                "set",    "source", "test",  "time",    "trap",   "true", "type",
                                "ulimit", "umask",  "unset", "wait"};
  script = trim(script);
  if (script.find_first_of(";&|(`\n") != std::string_view::npos) {
    return {};
  }
  std::string_view word = take_until(script, ' ');
  if (word == "exec") {
    word = take_until(script, ' ');
  }
  const bool plain = std::ranges::all_of(word, [](char c) {
    return is_alphanumeric(c) || std::string_view("/._-").find(c) != std::string_view::npos;
  });
  return plain && !word.starts_with('-') && std::ranges::count(built_in, word) == 0 ? word : "";
}

}  // namespace

std::optional<std::string> why_cannot_run(const config::Command& command,
                                          const config::CommandEnvironment& environment) {
  const fs::path& directory = environment.directory;
  if (!directory.empty() &&
      ::faccessat(AT_FDCWD, (directory / ".").c_str(), X_OK, AT_EACCESS) != 0) {
    const std::string error = std::generic_category().message(errno);
    return fmt::format("cannot enter the directory {}: {}", directory.string(), error);
  }
  Invocation invocation = invocation_of(command, environment, 0);
  if (const auto* script = std::get_if<std::string>(&command)) {
    invocation.arguments = {std::string(sole_program_of(*script))};
    if (invocation.arguments.front().empty()) {
      return std::nullopt;
    }
  }
  if (const auto why = why_not_executable(invocation.arguments.front(), invocation)) {
    return fmt::format("cannot run {}: {}", invocation.program_name(), *why);
  }
  return std::nullopt;
}

std::vector<std::string> missing_rights(const config::Config& config) {
  std::vector<std::string> lines;
  for (const config::Service& service : config.services) {
    const auto check = [&](const char* path, const config::User& user) {
      if (const auto why = user.account ? why_cannot_run_as(*user.account) : std::nullopt) {
        lines.push_back(printable(fmt::format("{}: {}: {}", service.name, path, *why)));
      }
    };
    if (const auto* process = std::get_if<config::Process>(&service.driver)) {
      check("process.user", process->user);
    } else if (const auto* commands = std::get_if<config::Commands>(&service.driver)) {
      check("commands.user", commands->user);
    }
  }
  return lines;
}

std::vector<std::string> missing_programs(const config::Config& config) {
  std::vector<std::string> lines;
  for (const config::Service& service : config.services) {
    std::vector<std::string> causes;  // A missing folder is said once.
    const auto check = [&](const char* path, const std::optional<config::Command>& command,
                           const config::CommandEnvironment& environment) {
      const auto cause = command ? why_cannot_run(*command, environment) : std::nullopt;
      if (cause && std::ranges::count(causes, *cause) == 0) {
        causes.push_back(*cause);
        lines.push_back(printable(fmt::format("{}: {}: {}", service.name, path, *cause)));
      }
    };
    if (const auto* process = std::get_if<config::Process>(&service.driver)) {
      check("process.command", process->command, *process);
      check("ready.command", service.ready.command, *process);
    } else if (const auto* commands = std::get_if<config::Commands>(&service.driver)) {
      check("commands.start", commands->start, *commands);
      check("commands.stop", commands->stop, *commands);
      check("commands.status", commands->status, *commands);
      check("ready.command", service.ready.command, *commands);
    }
  }
  return lines;
}

}  // namespace rouse::activator
