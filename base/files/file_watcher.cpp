#include "base/files/file_watcher.h"

#include <fcntl.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <optional>
#include <system_error>
#include <thread>

#include "base/files/glob.h"

namespace rouse {
namespace {

constexpr uint32_t folder_events = IN_MOVE_SELF | IN_DELETE_SELF;
// An inode that is unlinked or renamed over while still in use tells only of its new link count.
constexpr uint32_t link_events = folder_events | IN_ATTRIB;
constexpr uint32_t file_events = link_events | IN_MODIFY | IN_CLOSE_WRITE;
constexpr uint32_t entry_events = IN_CREATE | IN_MOVED_TO | IN_ATTRIB;

constexpr int most_symlinks = 40;  // As in the kernel.

// A read lease is refused while there is a writer. Unset if the kernel will not say.
std::optional<bool> has_writer(const std::filesystem::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // A writer that comes in this instant causes a signal, which must be one that is ignored.
  if (!file || ::fcntl(file.get(), F_SETSIG, SIGURG) != 0) {
    return std::nullopt;
  }
  if (::fcntl(file.get(), F_SETLEASE, F_RDLCK) == 0) {
    ::fcntl(file.get(), F_SETLEASE, F_UNLCK);
    return false;
  }
  return errno == EAGAIN ? std::optional(true) : std::nullopt;
}

}  // namespace

FileWatcher::FileWatcher(Duration timeout)
    : timeout_(timeout), inotify_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  if (!inotify_) {
    fault_ = "inotify: " + std::generic_category().message(errno) +
             "; see fs.inotify.max_user_instances";
  }
}

bool FileWatcher::take_changes() {
  bool changed = false;
  std::array<char, 16384> bytes{};
  for (ssize_t size = 0; (size = ::read(inotify_.get(), bytes.data(), bytes.size())) > 0;) {
    for (const char* next = bytes.data(); next < bytes.data() + size;) {
      inotify_event event{};
      std::memcpy(&event, next, sizeof(event));
      next += sizeof(event);
      changed = note(event.wd, event.mask, event.len > 0 ? next : "") || changed;
      next += event.len;
    }
  }
  return changed;
}

bool FileWatcher::note(int id, uint32_t events, const std::string& name) {
  const auto found = watches_.find(id);
  if (found == watches_.end()) {
    return (events & IN_Q_OVERFLOW) != 0;
  }
  Watch& watch = found->second;
  if (!name.empty()) {
    return watch.awaited.contains(name) ||
           std::ranges::any_of(watch.patterns, [&name](const std::string& pattern) {
             return matches_wildcard(pattern, name);
           });
  }
  if ((events & (IN_MODIFY | IN_CLOSE_WRITE)) != 0) {
    watch.changed_at = Instant::clock::now();
    watch.writing = (events & IN_MODIFY) != 0;
  }
  return true;
}

void FileWatcher::begin_round() {
  for (auto& [id, watch] : watches_) {
    // Events are only ever added to a watch, so a folder that had awaited an entry starts afresh.
    if (!watch.awaited.empty() || !watch.patterns.empty()) {
      ::inotify_rm_watch(inotify_.get(), id);
    }
    watch = {.changed_at = watch.changed_at, .writing = watch.writing};
  }
  if (inotify_) {
    fault_.clear();
  }
}

void FileWatcher::end_round() {
  std::erase_if(watches_, [this](const auto& entry) {
    if (!entry.second.wanted) {
      ::inotify_rm_watch(inotify_.get(), entry.first);
    }
    return !entry.second.wanted;
  });
}

// Each step is watched before it is looked at, so that no change falls in between.
void FileWatcher::watch(const std::filesystem::path& path) {
  std::deque<std::filesystem::path> steps(path.begin(), path.end());
  std::filesystem::path here;
  for (int symlinks = 0; !steps.empty() && symlinks <= most_symlinks;) {
    const std::filesystem::path next = (here / steps.front()).lexically_normal();
    steps.pop_front();
    std::error_code error;
    if (add(next, folder_events) == nullptr &&
        (steps.empty() || !exists(symlink_status(next, error)))) {
      await(next);
      if (add(next, folder_events) == nullptr) {
        return;
      }
    }
    if (const auto target = read_symlink(next, error); !error) {
      add(next, link_events);
      steps.insert(steps.begin(), target.begin(), target.end());
      ++symlinks;
    } else if (is_directory(next, error)) {
      here = next;
    } else {
      if (Watch* watch = add(next, file_events)) {
        watch->file = next;
      }
      return;
    }
  }
}

void FileWatcher::watch_entries(const std::filesystem::path& folder, const std::string& pattern) {
  watch(folder);
  // The dot leads through a symlink.
  if (Watch* listed = add(folder / ".", entry_events)) {
    listed->patterns.insert(pattern);
  }
}

FileWatcher::Watch* FileWatcher::add(const std::filesystem::path& path, uint32_t events) {
  const int id =
      ::inotify_add_watch(inotify_.get(), path.c_str(), events | IN_DONT_FOLLOW | IN_MASK_ADD);
  if (id < 0) {
    if (errno == ENOSPC || errno == ENOMEM) {
      fault_ = "inotify has no room for " + path.string() + "; see fs.inotify.max_user_watches";
    }
    return nullptr;
  }
  Watch& watch = watches_[id];
  watch.wanted = true;
  return &watch;
}

void FileWatcher::await(const std::filesystem::path& entry) {
  if (Watch* folder = add(entry.parent_path(), entry_events)) {
    folder->awaited.insert(entry.filename());
  } else if (errno == EACCES) {
    fault_ = "no permission to list " + entry.parent_path().string();
  }
}

bool FileWatcher::any_being_written(const std::filesystem::path& except) const {
  const auto being_written = [this, &except](const auto& entry) {
    const Watch& watch = entry.second;
    if (std::error_code ignored; watch.file.empty() || equivalent(watch.file, except, ignored)) {
      return false;
    }
    const std::optional<bool> refuses_lease = has_writer(watch.file);
    return Instant::clock::now() < after(watch.changed_at, timeout_)
               ? refuses_lease.value_or(watch.writing)
               : refuses_lease.value_or(false) && watch.writing;
  };
  if (std::ranges::none_of(watches_, being_written)) {
    return false;
  }
  // A close is announced a moment before it takes effect, and nothing would tell of it again.
  std::this_thread::sleep_for(20ms);
  return std::ranges::any_of(watches_, being_written);
}

}  // namespace rouse
