#pragma once

#include <csignal>

#include "conformance/support/harness/metrics.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {

// A whole file, with the `workers` and `admin` that a Rouse gets, and by default its listener.
inline std::string whole_file(const std::string& yaml) {
  return std::string("workers: 2\nadmin: {address: '127.0.0.1:0'}\n") +
         (yaml.find("listeners:") == std::string::npos ? one_listener("") : "") + yaml + "\n";
}

inline double reloads(const Rouse& rouse, const std::string& result = "applied") {
  return scrape(rouse).at("rouse_config_reloads_total{result=" + result + "}");
}

// By a rename, so that it is never half written.
inline void replace_file(const Folder& folder, const std::string& name, std::string_view content) {
  folder.write("staged", content);
  std::filesystem::rename(folder.path() / "staged", folder.path() / name);
}

// Replaces the file, sends SIGHUP, and waits until one more reload has had that result.
[[nodiscard]] inline bool reload(Rouse& rouse, const std::string& file,
                                 const std::string& result = "applied") {
  const double before = reloads(rouse, result);
  rouse.signal(SIGSTOP);  // Or on a slow machine the two could make a reload each.
  replace_file(rouse.folder(), "rouse.yaml", file);
  rouse.signal(SIGHUP);
  rouse.signal(SIGCONT);
  return eventually([&] { return reloads(rouse, result) > before; });
}

}  // namespace rouse::conformance
