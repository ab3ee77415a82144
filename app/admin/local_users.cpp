#include "app/admin/local_users.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/files/file.h"
#include "base/process/run_as.h"
#include "base/text/text.h"

namespace rouse::app {
namespace {

// From a line of /proc/PID/status, such as "Groups:\t4 24 ".
std::vector<uint32_t> numbers_in_status(std::string_view status, std::string_view key) {
  std::vector<uint32_t> numbers;
  status.remove_prefix(std::min(status.find(fmt::format("\n{}:", key)), status.size()));
  take_until(status, ':');
  std::string line(take_until(status, '\n'));
  std::ranges::replace(line, '\t', ' ');
  for (std::string_view rest = line; !rest.empty();) {
    if (const auto number = parse_number<uint32_t>(take_until(rest, ' '))) {
      numbers.push_back(*number);
    }
  }
  return numbers;
}

// A unit or a container can have a group that no list gives its user. Only root can see which
// process has a socket, so it counts if every process of that user has it.
bool runs_only_with_group(uid_t user, gid_t group) {
  bool runs = false;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    std::string status;
    try {
      if (parse_number<pid_t>(entry->path().filename().string())) {
        status = read_file(entry->path() / "status");
      }
    } catch (const std::system_error&) {
      continue;  // It has just gone.
    }
    // Real, effective, saved and for files. A setuid or setgid program has only some of them.
    constexpr int ids_of_a_kind = 4;
    if (std::ranges::count(numbers_in_status(status, "Uid"), user) < ids_of_a_kind) {
      continue;
    }
    if (std::ranges::count(numbers_in_status(status, "Gid"), group) < ids_of_a_kind &&
        std::ranges::count(numbers_in_status(status, "Groups"), group) == 0) {
      return false;
    }
    runs = true;
  }
  return runs && !error;
}

// It may ask a directory server.
Requester read_local_user(uid_t user, gid_t operators) {
  Requester found;
  try {
    const Account account = find_account(std::to_string(user));
    found = {.name = fmt::format("{} (uid {})", account.name, user),
             .is_operator = std::ranges::count(account.groups, operators) > 0};
  } catch (const std::runtime_error&) {
    found.name = fmt::format("uid {}", user);
  }
  found.is_operator = found.is_operator || (operators != id_of_the_unmapped("gid") &&
                                            runs_only_with_group(user, operators));
  return found;
}

}  // namespace

std::optional<uint32_t> id_of_the_unmapped(std::string_view kind) {
  const auto read_or = [](const std::string& path, const char* otherwise) -> std::string {
    try {
      return read_file(path);
    } catch (const std::system_error&) {
      return otherwise;
    }
  };
  // A map's last column is a count. A kernel without user namespaces has no map.
  constexpr const char* maps_all = " 4294967295\n";
  if (read_or(fmt::format("/proc/self/{}_map", kind), maps_all).ends_with(maps_all)) {
    return std::nullopt;
  }
  return parse_number<uint32_t>(trim(read_or(fmt::format("/proc/sys/kernel/overflow{}", kind), "")))
      .value_or(65534);
}

void LocalUsers::look_up(uid_t user, Callback callback) {
  // These two keep their say while the list of users cannot be read.
  if (user == 0 || user == ::geteuid()) {
    callback({.name = fmt::format("{} (uid {})", user == 0 ? "root" : "rouse's user", user),
              .is_operator = true});
    return;
  }
  Lookup& lookup = lookups_[user];
  lookup.callbacks.push_back(std::move(callback));
  if (!lookup.work) {
    lookup.work.emplace(
        loop_, [user] { return read_local_user(user, ::getegid()); },
        [this, user](const Requester& found) {
          const auto ended = lookups_.extract(user);
          for (const Callback& each : ended.mapped().callbacks) {
            each(found);
          }
        });
  }
}

}  // namespace rouse::app
