#include "activator/drivers/process_table.h"

#include <filesystem>
#include <map>
#include <optional>
#include <sstream>
#include <system_error>
#include <utility>

#include "base/file.h"
#include "base/text.h"

namespace rouse::activator {
namespace {

std::optional<ProcessEntry> read_process_entry(const std::filesystem::path& folder) {
  const auto pid = parse_number<pid_t>(folder.filename().native());
  if (!pid) {
    return std::nullopt;
  }
  try {
    // "PID (NAME) STATE PARENT GROUP SESSION ...", where NAME may hold any character.
    const std::string stat = read_file(folder / "stat");
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    ProcessEntry entry{.pid = *pid};
    char state = 0;
    fields >> state >> entry.parent >> entry.group >> entry.session;
    entry.zombie = state == 'Z';
    return entry;
  } catch (const std::system_error&) {
    return std::nullopt;  // It has just gone.
  }
}

}  // namespace

std::vector<ProcessEntry> list_processes() {
  std::vector<ProcessEntry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator folder("/proc", error), end; folder != end;
       folder.increment(error)) {
    if (const auto entry = read_process_entry(folder->path())) {
      entries.push_back(*entry);
    }
  }
  return entries;
}

std::vector<ProcessEntry> list_descendants(pid_t ancestor) {
  std::map<pid_t, std::vector<ProcessEntry>> children;
  for (const ProcessEntry& entry : list_processes()) {
    children[entry.parent].push_back(entry);
  }
  std::vector<ProcessEntry> found = std::exchange(children[ancestor], {});
  for (size_t next = 0; next < found.size(); ++next) {
    const auto more = std::exchange(children[found[next].pid], {});
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

}  // namespace rouse::activator
