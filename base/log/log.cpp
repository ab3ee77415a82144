#include "base/log/log.h"

#include <fcntl.h>

#include <array>
#include <atomic>
#include <nlohmann/json.hpp>

#include "base/log/audit.h"
#include "base/log/line_writer.h"
#include "base/text/printable.h"
#include "base/time/time.h"

namespace rouse {
namespace {

struct Destination {
  std::atomic<LogLevel> level;
  std::atomic<LogFormat> format;
  LineWriter writer{Descriptor(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0))};
  std::atomic<size_t> dropped = 0;
};

Destination*& destination() {
  static Destination* current = nullptr;
  return current;
}

std::string json_line(const nlohmann::ordered_json& value) {
  return printable_json(value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string log_line(LogFormat format, LogLevel level, std::string_view service,
                     std::string_view message) {
  constexpr std::array names{"debug", "info", "warn", "error"};
  const char* name = names.at(static_cast<size_t>(level));
  const std::string time = timestamp(std::chrono::system_clock::now());
  if (format == LogFormat::json) {
    nlohmann::ordered_json line{{"time", time}, {"level", name}};
    if (!service.empty()) {
      line["service"] = service;
    }
    line["message"] = message;
    return json_line(line);
  }
  return printable(
      fmt::format("{} {:5} {}{}{}", time, name, service, service.empty() ? "" : ": ", message),
      /*keep_tabs=*/true);
}

void send_log_line(Destination* to, const std::string& line) {
  if (!to->writer.write(line)) {
    ++to->dropped;
  } else if (const size_t dropped = to->dropped.exchange(0)) {
    const auto notice = fmt::format("dropped {} log lines that were not read in time", dropped);
    if (!to->writer.write(log_line(to->format, LogLevel::warn, "", notice))) {
      to->dropped += dropped;
    }
  }
  if (const size_t lost = to->writer.error() == 0 ? to->writer.take_count_of_lost() : 0) {
    const auto notice = fmt::format("lost {} log lines that could not be written", lost);
    to->writer.write(log_line(to->format, LogLevel::warn, "", notice));
  }
}

}  // namespace

LogOutput::LogOutput(LogLevel level, LogFormat format) {
  destination() = new Destination{.level = level, .format = format};
}

LogOutput::~LogOutput() { delete std::exchange(destination(), nullptr); }

void LogOutput::configure(LogLevel level, LogFormat format) {
  destination()->level = level;
  destination()->format = format;
}

void Log::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (Destination* to = destination(); to != nullptr && level >= to->level) {
    send_log_line(to, log_line(to->format, level, service_, fmt::vformat(format, args)));
  }
}

void log_for_audit(std::string_view message) {
  if (Destination* to = destination()) {
    send_log_line(to, log_line(to->format, LogLevel::info, "", message));
  }
}

std::string json_string(std::string_view text) { return json_line(text); }

}  // namespace rouse
