#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time/time.h"

namespace rouse {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  bool zombie = false;   // All its threads have exited.
  std::string name;      // At most its first 15 bytes.
  uint64_t started = 0;  // Tells it from an earlier process with its ID.
  bool has_terminal = false;
  uint64_t ignored_signals = 0;  // The lowest bit is signal 1.

  Duration cpu{};         // Of all its threads, in whole clock ticks.
  Duration reaped_cpu{};  // Of the children that it has waited for, and of theirs.
  size_t resident = 0;    // Bytes.

  [[nodiscard]] bool ignores(int signal) const {
    return ((ignored_signals >> static_cast<unsigned>(signal - 1)) & 1U) != 0;
  }

  // From the text of /proc/PID/stat.
  static std::optional<ProcessEntry> parse(std::string_view stat);
};

// The unit in which /proc counts CPU time.
Duration clock_tick();

class ProcessTable {
 public:
  // Every process that /proc shows. It is not read in one instant.
  static ProcessTable read();

  void add(const ProcessEntry& entry);

  [[nodiscard]] const std::map<pid_t, ProcessEntry>& entries() const { return entries_; }
  [[nodiscard]] const ProcessEntry* find(pid_t pid) const;
  [[nodiscard]] std::vector<ProcessEntry> descendants(pid_t ancestor) const;
  // Why it may lack some, or empty.
  [[nodiscard]] const std::string& error() const { return error_; }

 private:
  std::map<pid_t, ProcessEntry> entries_;
  std::multimap<pid_t, pid_t> children_;
  std::string error_;
};

// As ProcessTable::read().descendants(), but its cost does not grow with the machine's other
// processes. It may miss one whose parent or sibling exits meanwhile.
std::vector<ProcessEntry> read_descendants(pid_t ancestor);

}  // namespace rouse
