#include "base/process/invocation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "base/text/secrets.h"

namespace rouse {
namespace {

// These lead to the shell, folders and agents of one user, which another cannot use.
bool belongs_to_a_login(std::string_view variable) {
  constexpr std::array names{"DBUS_SESSION_BUS_ADDRESS",
                             "MAIL",
                             "SHELL",
                             "SSH_AUTH_SOCK",
                             "STATE_DIRECTORY",
                             "TMPDIR",
                             "XDG_CACHE_HOME",
                             "XDG_CONFIG_HOME",
                             "XDG_DATA_HOME",
                             "XDG_RUNTIME_DIR",
                             "XDG_STATE_HOME"};
  return std::ranges::count(names, variable) > 0;
}

}  // namespace

std::string Invocation::program_name() const {
  return without_secrets(written_program.empty() ? arguments.at(0) : written_program);
}

std::vector<std::string> Invocation::environment() const {
  const bool for_another_user = account && account->uid != ::geteuid();
  std::vector<std::string> entries;
  for (char* const* inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    const std::string name = entry.substr(0, entry.find('='));
    // With JOURNAL_STREAM, a program may take its output to be the journal, or write there instead.
    if (!env.contains(name) && name != "JOURNAL_STREAM" &&
        !(for_another_user && belongs_to_a_login(name))) {
      entries.push_back(entry);
    }
  }
  for (const auto& [name, value] : env) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::string ExitStatus::text() const {
  if (signal == 0) {
    return fmt::format("exited with status {}", code);
  }
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", signal);
}

ExecStrings::ExecStrings(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (std::string& string : strings_) {
    pointers_.push_back(string.data());
  }
  pointers_.push_back(nullptr);
}

}  // namespace rouse
