#include "app/reload/config_file.h"

#include <fmt/format.h>

#include <future>
#include <string_view>
#include <system_error>
#include <utility>

#include "activator/drivers/local/preflight.h"
#include "app/reload/changes.h"
#include "base/files/file.h"
#include "base/log/log.h"
#include "base/memory/heap.h"
#include "base/net/shortage.h"
#include "config/load/load.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

void refuse_pipe(const std::filesystem::path& file) {
  if (std::error_code ignored; is_fifo(file, ignored)) {
    throw std::runtime_error(file.string() + " is a pipe, which can be read only once");
  }
}

constexpr std::string_view earlier_content_stays = "what was read before stays in use";

// A faulty file is not renewed, unless it holds credentials, of which some may have been revoked.
void note_faults(ConfigFile::Renewal& renewal, const certs::FileFaults& faults,
                 const CredentialFaults& credentials) {
  for (const auto& [file, fault] : faults) {
    if (!renewal.renewed.contains(file)) {
      continue;
    }
    renewal.faults.insert(fmt::format("{}; {}", fault, earlier_content_stays));
    if (!credentials.contains(file)) {
      renewal.renewed.erase(file);
    }
  }
  for (const auto& [file, fault] : credentials) {
    if (!fault.empty() && renewal.renewed.contains(file)) {
      renewal.faults.insert(fault);
    }
  }
}

constexpr size_t services_worth_a_compaction = 500;

// A file's tree takes far more memory than its settings, whose strings fill the gaps in it and
// would keep all of its pages resident. A copy by another thread lies in another of malloc's
// arenas.
void compact(config::Loaded& loaded) {
  loaded.sources.clear();
  return_freed_heap();
  loaded.config = std::async([&loaded] { return *loaded.config; }).get();
}

}  // namespace

bool ConfigFile::take_changes() {
  const bool changed = has_changed();
  changed_ = false;
  return changed;
}

bool ConfigFile::has_changed() {
  changed_ = watcher_.take_changes() || changed_;
  return changed_;
}

ConfigFile::Reading ConfigFile::read(const Settings& running, bool has_cluster,
                                     const Hashes& in_use) {
  Reading reading;
  watcher_.begin_round();
  for (const auto& [file, hash] : in_use) {
    watcher_.watch(file);
  }
  try {
    const ReadObserver observer(
        [&](const std::filesystem::path& file) { watch_and_hash(file, reading.contents.hashes); });
    interpret(reading, running, has_cluster);
  } catch (const std::exception& error) {
    reading.errors.emplace_back(error.what());
  }
  watcher_.end_round();
  reading.contents.being_written = watcher_.any_being_written();
  reading.overtaken = has_changed();  // Last, for a writer that has finished since the read.
  reading.unwatched = watcher_.fault();
  return reading;
}

ConfigFile::Renewal ConfigFile::renew(const Settings& running, const Hashes& in_use,
                                      const std::set<std::filesystem::path>& sources,
                                      const certs::Keyring& keyring) {
  Renewal renewal;
  for (const auto& [file, before] : in_use) {
    if (const size_t now = sources.contains(file) ? before : hash_of(file); now != before) {
      renewal.renewed.emplace(file, now);
    }
  }
  // A writer's close starts another reload.
  if (renewal.renewed.empty() || watcher_.any_being_written(path_)) {
    return {};
  }
  try {
    certs::FileFaults faults;
    CredentialFaults credentials;
    const ReadObserver observer(refuse_pipe);
    Setup setup = prepare_renewal(running, keyring, faults, credentials);
    note_faults(renewal, faults, credentials);
    if (!renewal.renewed.empty()) {
      renewal.setup = std::move(setup);
    }
  } catch (const std::exception& error) {
    renewal.faults.insert(fmt::format("{}; {}", error.what(), earlier_content_stays));
  }
  renewal.overtaken = has_changed();
  return renewal;
}

// The watch comes first, so that whatever makes this reading stale also causes another.
void ConfigFile::watch_and_hash(const std::filesystem::path& file, Hashes& hashes) {
  if (const auto [hash, is_new] = hashes.try_emplace(file); is_new) {
    watcher_.watch(file);
    refuse_pipe(file);
    hash->second = hash_of(file);
  }
}

size_t ConfigFile::hash_of(const std::filesystem::path& file) {
  try {
    std::error_code ignored;
    return is_fifo(file, ignored) ? 0 : std::hash<std::string>()(read_file(file));
  } catch (const std::system_error& error) {
    // No event will tell when that has passed, so the reading counts as overtaken.
    if (is_shortage(error.code().value())) {
      changed_ = true;
      if (warnings_.allows(std::chrono::steady_clock::now())) {
        Log().warn("the reload has to wait: {}", error.what());
      }
    }
    return 0;  // Whoever wants the file is about to fail too, and says why.
  }
}

void ConfigFile::interpret(Reading& reading, const Settings& running, bool has_cluster) {
  config::Loaded loaded = config::load_file(
      path_, [this](const std::filesystem::path& folder, const std::string& pattern) {
        watcher_.watch_entries(folder, pattern);
      });
  if (!loaded.config) {
    reading.errors = std::move(loaded.messages);
    return;
  }
  reading.warnings = std::move(loaded.messages);
  if (running.config) {
    if (needs_new_gpu_metrics(*loaded.config, loaded.defaults, *running.config)) {
      throw std::runtime_error("busy.gpu needs cluster.gpu_metrics, which only a restart adds");
    }
    const auto kept = keep_until_restart(*loaded.config, loaded.defaults, running, has_cluster);
    if (!kept.empty()) {
      reading.warnings.push_back(
          fmt::format("only a restart applies the change of {}", fmt::join(kept, ", ")));
    }
    reading.credentials =
        compare_credentials(*running.config, running.defaults, *loaded.config, loaded.defaults);
  }
  const auto [unusable, out_of_date] = inspect_surroundings(*loaded.config, loaded.defaults);
  reading.errors = activator::missing_rights(*loaded.config);
  reading.errors.insert(reading.errors.end(), unusable.begin(), unusable.end());
  reading.errors.insert(reading.errors.end(), reading.credentials.cut_off.begin(),
                        reading.credentials.cut_off.end());
  reading.warnings.insert(reading.warnings.end(), out_of_date.begin(), out_of_date.end());
  if (reading.errors.empty()) {
    reading.outlines = Outlines(loaded.sources);
    // At the start, the services themselves fill those pages.
    if (running.config && loaded.config->services.size() >= services_worth_a_compaction) {
      compact(loaded);
    }
    reading.settings = {.config = std::make_shared<const config::Config>(std::move(*loaded.config)),
                        .defaults = std::move(loaded.defaults)};
  }
}

}  // namespace rouse::app
