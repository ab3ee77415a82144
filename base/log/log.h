#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/non_copyable.h"

namespace rouse {

enum class LogLevel : uint8_t { debug, info, warn, error };
enum class LogFormat : uint8_t { text, json };

// Sends the log to standard error while it lives; without one, the log goes nowhere. Create it
// before the threads that log, and destroy it after them.
class LogOutput : NonCopyable {
 public:
  LogOutput(LogLevel level, LogFormat format);
  ~LogOutput();

  // While one lives, from any thread.
  static void configure(LogLevel level, LogFormat format);
};

// Logs under the name of a service, or of none. It never blocks, and a message stays one line
// whatever bytes it holds.
class Log {
 public:
  Log() = default;
  explicit Log(std::string service) : service_(std::move(service)) {}

  template <typename... Args>
  void debug(fmt::format_string<Args...> format, const Args&... args) const {
    write(LogLevel::debug, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void info(fmt::format_string<Args...> format, const Args&... args) const {
    write(LogLevel::info, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, const Args&... args) const {
    write(LogLevel::warn, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void error(fmt::format_string<Args...> format, const Args&... args) const {
    write(LogLevel::error, format, fmt::make_format_args(args...));
  }

 private:
  void write(LogLevel level, fmt::string_view format, fmt::format_args args) const;

  std::string service_;
};

// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace rouse
