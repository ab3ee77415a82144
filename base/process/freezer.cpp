#include "base/process/freezer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/files/file.h"
#include "base/text/printable.h"

namespace rouse {
namespace {

// A stop reaches the threads one by one, and the last of them may yet fork.
bool all_threads_stand_still(pid_t process) {
  std::error_code error;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), error),
       end;
       thread != end; thread.increment(error)) {
    try {
      // Stopped, stopped by a debugger, or ended.
      const std::string stat = read_file(thread->path() / "stat");
      if (stat.substr(stat.rfind(") ") + 2, 1).find_first_of("TtZX") != 0) {
        return false;
      }
    } catch (const std::exception&) {
      return false;  // It has just gone, which the next scan will show.
    }
  }
  return !error;
}

}  // namespace

Freezer::Freezer(Loop& loop, pid_t ancestor, std::vector<pid_t>& frozen,
                 std::function<void(std::optional<std::string>)> on_end)
    : loop_(loop),
      ancestor_(ancestor),
      frozen_(frozen),
      on_end_(std::move(on_end)),
      deadline_(loop.now() + timeout) {
  scan();
}

Freezer::Scan Freezer::read(pid_t ancestor) {
  Scan found;
  for (ProcessEntry& process : read_descendants(ancestor)) {
    if (all_threads_stand_still(process.pid)) {
      found.still.push_back(process.pid);
    } else {
      found.running.push_back(std::move(process));
    }
  }
  std::ranges::sort(found.still);
  return found;
}

void Freezer::scan() {
  scan_.emplace(
      loop_, [ancestor = ancestor_] { return read(ancestor); },
      [this](Scan found) { take(std::move(found)); });
}

void Freezer::take(Scan found) {
  // One scan may miss a process that is forked or orphaned during it, but not two that agree.
  if (found.running.empty()) {
    if (all_still_ == found.still) {
      std::exchange(on_end_, nullptr)(std::nullopt);
      return;
    }
    all_still_ = std::move(found.still);
    scan();
    return;
  }
  all_still_.reset();
  if (loop_.now() >= deadline_) {
    fail(found.running.front(), fmt::format("it still runs after {}", describe(timeout)));
    return;
  }
  for (const ProcessEntry& process : found.running) {
    const bool due =
        process.parent == ancestor_ || std::ranges::binary_search(found.still, process.parent);
    if (due && !stop(process)) {
      fail(process, "it is another user's");
      return;
    }
  }
  next_scan_.start(pauses_.next());
}

bool Freezer::stop(const ProcessEntry& process) {
  if (::kill(process.pid, SIGSTOP) != 0) {
    return errno == ESRCH;
  }
  if (std::ranges::find(frozen_, process.pid) == frozen_.end()) {
    frozen_.push_back(process.pid);
    pauses_.reset();
  }
  return true;
}

void Freezer::fail(const ProcessEntry& process, const std::string& reason) {
  std::exchange(on_end_, nullptr)(fmt::format("process {} ({}) cannot be frozen: {}", process.pid,
                                              printable(process.name), reason));
}

void thaw(const std::vector<pid_t>& frozen) {
  std::ranges::for_each(frozen.rbegin(), frozen.rend(),
                        [](pid_t process) { ::kill(process, SIGCONT); });
}

void thaw_descendants(pid_t ancestor) {
  std::vector<pid_t> all;
  for (const ProcessEntry& process : read_descendants(ancestor)) {
    all.push_back(process.pid);
  }
  thaw(all);
}

}  // namespace rouse
