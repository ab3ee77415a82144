#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/reload/outline.h"
#include "app/reload/setup.h"
#include "base/files/file_watcher.h"
#include "base/time/throttle.h"

namespace rouse::app {

// The configuration file, and every file that it names. Its methods wait for the disk, and are for
// one thread at a time.
class ConfigFile : NonCopyable {
 public:
  // Of each file's bytes. It is 0 for one that could not be read.
  using Hashes = std::map<std::filesystem::path, size_t>;

  // What was on the disk.
  struct Contents {
    Hashes hashes;
    bool being_written = false;

    bool operator==(const Contents&) const = default;
  };

  struct Reading {
    Contents contents;
    Settings settings;              // None if there are errors.
    Outlines outlines;              // The same.
    CredentialChanges credentials;  // Since the running settings.
    std::vector<std::string> errors;
    std::vector<std::string> warnings;
    std::string unwatched;   // Why changes may go unnoticed.
    bool overtaken = false;  // A file changed meanwhile, so this may be half of it.
  };

  // What has changed in the files that the running settings name.
  struct Renewal {
    std::optional<Setup> setup;  // None unless some have changed and can be used.
    Hashes renewed;
    std::set<std::string> faults;  // Of the changed ones that cannot, and what then holds.
    bool overtaken = false;
  };

  explicit ConfigFile(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return watcher_.descriptor(); }
  // Whether another reading could differ from the last.
  bool take_changes();
  // The same, but leaves the news for take_changes(). The descriptor does not tell of it again.
  bool has_changed();

  // The first arguments are as for keep_until_restart(). At the start nothing is running. The files
  // `in_use` stay watched, whether or not the configuration file still leads to them.
  Reading read(const Settings& running = {}, bool has_cluster = false, const Hashes& in_use = {});
  // It passes over the `sources`, which hold the settings, so no error there can keep a certificate
  // from renewal or a key from being revoked.
  Renewal renew(const Settings& running, const Hashes& in_use,
                const std::set<std::filesystem::path>& sources, const certs::Keyring& keyring);

 private:
  void watch_and_hash(const std::filesystem::path& file, Hashes& hashes);
  size_t hash_of(const std::filesystem::path& file);
  void interpret(Reading& reading, const Settings& running, bool has_cluster);

  std::filesystem::path path_;
  FileWatcher watcher_;
  bool changed_ = false;
  Throttle warnings_{10s};
};

}  // namespace rouse::app
