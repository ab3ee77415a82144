#include "base/process/process_table.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <set>
#include <system_error>

#include "base/files/file.h"
#include "base/text/text.h"

namespace rouse {
namespace {

// Empty if its process has just gone.
std::string read_process_file(const std::filesystem::path& file) {
  try {
    return read_file(file);
  } catch (const std::system_error&) {
    return {};
  }
}

// Each thread has its own.
std::vector<pid_t> read_children(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", parent), error), end;
       thread != end; thread.increment(error)) {
    const std::string text = read_process_file(thread->path() / "children");
    for (std::string_view rest = text; !rest.empty();) {
      if (const auto child = parse_number<pid_t>(take_until(rest, ' '))) {
        children.push_back(*child);
      }
    }
  }
  return children;
}

}  // namespace

Duration clock_tick() { return Duration(1s) / ::sysconf(_SC_CLK_TCK); }

// "PID (NAME) STATE PARENT GROUP SESSION ...", where NAME may hold any character.
std::optional<ProcessEntry> ProcessEntry::parse(std::string_view stat) {
  const auto pid = parse_number<pid_t>(take_until(stat, ' '));
  const size_t name_end = stat.rfind(") ");
  if (!pid || !stat.starts_with('(') || name_end == std::string_view::npos) {
    return std::nullopt;
  }
  // Numbered as in proc_pid_stat(5).
  std::array<int64_t, 34> field{};
  std::string_view rest = stat.substr(name_end + 2);
  const std::string_view state = take_until(rest, ' ');
  for (size_t number = 4; number < field.size(); ++number) {
    field.at(number) = parse_number<int64_t>(take_until(rest, ' ')).value_or(0);
  }
  // One that is blocked still reaches sigwait() and signalfd().
  const auto ignored_signals = static_cast<uint64_t>(field[33]) & ~static_cast<uint64_t>(field[32]);
  return ProcessEntry{.pid = *pid,
                      .parent = static_cast<pid_t>(field[4]),
                      .group = static_cast<pid_t>(field[5]),
                      .session = static_cast<pid_t>(field[6]),
                      .zombie = state == "Z" && field[20] <= 1,
                      .name = std::string(stat.substr(1, name_end - 1)),
                      .started = static_cast<uint64_t>(field[22]),
                      .has_terminal = field[7] != 0,
                      .ignored_signals = ignored_signals,
                      .cpu = (field[14] + field[15]) * clock_tick(),
                      .reaped_cpu = (field[16] + field[17]) * clock_tick(),
                      .resident = static_cast<size_t>(field[24] * ::sysconf(_SC_PAGESIZE))};
}

ProcessTable ProcessTable::read() {
  ProcessTable table;
  std::error_code error;
  for (std::filesystem::directory_iterator folder("/proc", error), end; folder != end;
       folder.increment(error)) {
    if (!parse_number<pid_t>(folder->path().filename().native())) {
      continue;
    }
    try {
      if (const auto entry = ProcessEntry::parse(read_file(folder->path() / "stat"))) {
        table.add(*entry);
      }
    } catch (const std::system_error& failure) {
      // It has just gone, or is another user's under hidepid.
      const int code = failure.code().value();
      if (code != ENOENT && code != ESRCH && code != EPERM && code != EACCES) {
        table.error_ = failure.what();
      }
    }
  }
  if (error) {
    table.error_ = "cannot read /proc: " + error.message();
  }
  return table;
}

void ProcessTable::add(const ProcessEntry& entry) {
  if (entries_.emplace(entry.pid, entry).second) {
    children_.emplace(entry.parent, entry.pid);
  }
}

const ProcessEntry* ProcessTable::find(pid_t pid) const {
  const auto found = entries_.find(pid);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<ProcessEntry> ProcessTable::descendants(pid_t ancestor) const {
  std::vector<ProcessEntry> found;
  const auto add_children = [&](pid_t parent) {
    for (auto [child, end] = children_.equal_range(parent); child != end; ++child) {
      // An ID that was reused during the reading could close a circle.
      if (child->second != ancestor) {
        found.push_back(entries_.at(child->second));
      }
    }
  };
  add_children(ancestor);
  for (size_t next = 0; next < found.size();) {
    add_children(found[next++].pid);
  }
  return found;
}

std::vector<ProcessEntry> read_descendants(pid_t ancestor) {
  if (::access("/proc/thread-self/children", R_OK) != 0) {  // Without CONFIG_PROC_CHILDREN.
    return ProcessTable::read().descendants(ancestor);
  }
  std::vector<ProcessEntry> found;
  std::set<pid_t> seen{ancestor};
  for (std::vector<pid_t> parents{ancestor}; !parents.empty();) {
    const pid_t parent = parents.back();
    parents.pop_back();
    for (const pid_t child : read_children(parent)) {
      auto entry = ProcessEntry::parse(read_process_file(fmt::format("/proc/{}/stat", child)));
      if (entry && seen.insert(child).second) {
        found.push_back(std::move(*entry));
        parents.push_back(child);
      }
    }
  }
  return found;
}

}  // namespace rouse
