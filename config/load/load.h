#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/files/glob.h"
#include "config/model/config.h"
#include "config/read/defaults.h"
#include "config/read/source_files.h"

namespace rouse::config {

struct Loaded {
  std::optional<Config> config;  // Unset if there was an error.
  Defaults defaults;
  std::vector<SourceFile> sources;  // The file, those that it includes, and the env files.
  // One line for each error or warning, in file order: "FILE:LINE:COLUMN: [warning: ]message".
  std::vector<std::string> messages;
  std::optional<std::filesystem::path> file;  // Set by those who mean to read it again.
};

Loaded load_file(const std::filesystem::path& file, const Glob::OnListing& before_listing = {});

// As if `text` were the content of `file`, in UTF-8.
Loaded load_text(const std::string& text, const std::filesystem::path& file,
                 const Glob::OnListing& before_listing = {});

// For the settings of backends that already run. Their env files are not read and their variables
// are not checked, since the files or the pool that defined those may have changed.
Loaded load_settings_in_use(const std::string& text);

// What `rouse run [FLAGS] -- COMMAND` was given, as it was typed.
struct Flags {
  std::optional<std::string> listen;
  std::optional<std::string> admin;
  std::optional<std::string> retention;
  std::optional<std::string> port;
  std::vector<std::string> command;
};

// One process service named "default", which runs in `directory`. Messages name the flag.
Loaded load_flags(const Flags& flags, const std::filesystem::path& directory);

}  // namespace rouse::config
