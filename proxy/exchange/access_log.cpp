#include "proxy/exchange/access_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <system_error>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

// Named values, as a JSON object or as name=value pairs. Every request pays for this, and building
// and dumping a JSON value takes eight times as long, so only the escaping is the library's.
class AccessLine {
 public:
  explicit AccessLine(LogFormat format) : json_(format == LogFormat::json) {}

  void text(std::string_view name, std::string_view value) {
    const auto needs_no_escape = [](char c) {
      return c > ' ' && c < 0x7f && c != '"' && c != '\\';
    };
    begin(name);
    if (!std::ranges::all_of(value, needs_no_escape)) {
      line_ += json_string(value);
    } else if (json_ || value.empty()) {
      line_.append(1, '"').append(value).push_back('"');
    } else {
      line_ += value;
    }
  }

  void number(std::string_view name, uint64_t value) {
    begin(name);
    line_ += fmt::format_int(value).c_str();
  }

  void milliseconds(std::string_view name, Duration value) {
    begin(name);
    fmt::format_to(std::back_inserter(line_), "{}.{:03}", value / 1ms, value % 1ms / 1us);
  }

  std::string finish() && { return json_ ? std::move(line_) + '}' : std::move(line_); }

 private:
  void begin(std::string_view name) {
    if (json_) {
      line_.append(line_.empty() ? "{\"" : ",\"").append(name).append("\":");
    } else {
      line_.append(line_.empty() ? "" : " ").append(name).push_back('=');
    }
  }

  bool json_;
  std::string line_;
};

}  // namespace

Descriptor AccessLog::open(const config::Logging& settings) {
  if (settings.access == config::Logging::Access::off) {
    return {};
  }
  const bool to_file = settings.access == config::Logging::Access::file;
  // O_NONBLOCK, or a named pipe without a reader would hang the start.
  Descriptor file(to_file ? ::open(settings.access_file.c_str(),
                                   O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0640)
                          : ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!file) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot open the access log " + settings.access_file.string());
  }
  return file;
}

void AccessLog::redirect(Descriptor file) {
  const bool wanted = static_cast<bool>(file);
  if (writer_) {
    writer_->redirect(std::move(file));
  } else if (wanted) {
    writer_.emplace(std::move(file));
  }
  enabled_ = wanted;
}

void AccessLog::write(const Outcome& outcome, std::string_view service) {
  const Head& request = outcome.request.head;
  const Request::Record& record = outcome.request.record;
  const ClientInfo& connection = outcome.request.connection;
  const Ip& client = outcome.request.client;
  AccessLine line(format_);
  line.text("time", timestamp(std::chrono::system_clock::now()));
  line.text("client", client == connection.ip ? connection.text : client.text());
  line.text("method", request.method);
  line.text("host", outcome.request.authority_as_sent());
  line.text("path", outcome.request.path_as_sent());  // The query may hold a secret.
  line.text("protocol", name_of(request.version));
  line.number("status", outcome.status());
  line.text("reason", facts_of(outcome.reason).name);
  line.text("service", service);
  line.text("backend", record.backend ? record.backend->text() : "");
  line.milliseconds("duration_ms", outcome.duration);
  line.milliseconds("held_ms", outcome.held);
  line.number("bytes_in", record.bytes_in);
  line.number("bytes_out", record.bytes_out);
  line.text("user_agent", request.fields.find(FieldKind::user_agent).value_or(""));
  if (!outcome.model.empty()) {
    line.text("model", outcome.model);
  }
  if (!enabled_) {
    return;
  }
  const bool taken = writer_->write(std::move(line).finish());
  const int error = writer_->error();
  if ((!taken || error != 0) && warnings_.allows(std::chrono::steady_clock::now())) {
    Log().warn("dropping access log lines, which {}",
               taken ? "cannot be written: " + std::generic_category().message(error)
                     : "are not read in time");
  }
}

}  // namespace rouse::proxy
