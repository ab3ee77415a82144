#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "base/descriptor.h"
#include "base/non_copyable.h"
#include "base/time/time.h"

namespace rouse {

// Notices when a path may have come to mean other bytes: its file is written, replaced, removed or
// created, or so is any symlink or folder on the way to it. It watches those inodes and not their
// folders, so a busy neighbour such as a log wakes nobody.
//
// Its methods wait for the disk, and are for one thread at a time.
class FileWatcher : NonCopyable {
 public:
  // Some writers never close: truncate(2) and `touch -m` look like a write, and a network file
  // system may refuse every lease. So unless both tell of a writer, it counts for only this long
  // after its file's last change.
  static constexpr Duration usual_timeout = 60s;

  explicit FileWatcher(Duration timeout = usual_timeout);

  // Readable when take_changes() has something to look at. Negative if the system has no room.
  [[nodiscard]] int descriptor() const { return inotify_.get(); }
  // Whether anything has happened to the paths since the last call.
  bool take_changes();

  // The paths that are watched between these two calls replace the earlier ones.
  void begin_round();
  void end_round();
  // Follows an absolute path as it resolves now, so each change calls for a new round.
  void watch(const std::filesystem::path& path);
  // Notices a new entry of the folder whose name matches a wildcard pattern.
  void watch_entries(const std::filesystem::path& folder, const std::string& pattern);

  // Whether some process has one of the files open for writing. The kernel tells that only to a
  // file's owner; of other files it is known once a write has been seen.
  [[nodiscard]] bool any_being_written(const std::filesystem::path& except = {}) const;
  // Why changes of some path of this round go unnoticed. Empty if none do.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  struct Watch {
    std::set<std::string> awaited;   // Of a folder: the entries that are missing or unreadable.
    std::set<std::string> patterns;  // The same, for entries that are yet to come.
    std::filesystem::path file;      // If it is at the end of a path.
    Instant changed_at = Instant::clock::now();
    bool writing = false;
    bool wanted = false;
  };

  Watch* add(const std::filesystem::path& path, uint32_t events);
  void await(const std::filesystem::path& entry);
  bool note(int id, uint32_t events, const std::string& name);

  Duration timeout_;
  Descriptor inotify_;
  std::map<int, Watch> watches_;
  std::string fault_;
};

}  // namespace rouse
