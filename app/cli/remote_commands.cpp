#include "app/cli/remote_commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <ostream>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "app/cli/admin_client.h"
#include "app/cli/can_uninstall.h"
#include "app/cli/logs.h"
#include "app/cli/status_table.h"
#include "base/files/file.h"
#include "base/text/printable.h"
#include "base/text/text.h"
#include "base/time/backoff.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

constexpr Duration watch_interval = 1s;
constexpr Duration time_for_completion = 2s;
// rouse reads a service's busy checks when someone looks, so they show only in a later look.
constexpr Duration time_for_busy_checks = 300ms;
constexpr Duration time_for_sizes = 1min;

std::optional<std::string> flag_or_variable(const std::optional<std::string>& flag,
                                            const char* variable) {
  const char* value = ::secure_getenv(variable);
  return flag || value == nullptr || *value == '\0' ? flag : value;
}

// It may be given as `admin.address` has it, or as the log does.
HostPort admin_address_of(const RemoteCommand& command) {
  const auto given = flag_or_variable(command.admin, "ROUSE_ADMIN");
  if (!given) {
    return config::Admin().address;
  }
  constexpr std::string_view scheme = "http://";
  std::string_view text = *given;
  text.remove_prefix(text.starts_with(scheme) ? scheme.size() : 0);
  text.remove_suffix(text.ends_with('/') ? 1 : 0);
  auto address = HostPort::parse(text);
  if (!address || address->port == 0) {
    throw std::runtime_error(fmt::format("{}: {} is not an address such as 127.0.0.1:9901",
                                         command.admin ? "--admin" : "ROUSE_ADMIN",
                                         config::quote(*given)));
  }
  if (const auto ip = Ip::parse(address->host);
      address->host.empty() || (ip && ip->is_unspecified())) {
    address->host = "localhost";
  }
  return *address;
}

std::optional<std::string> admin_token_of(const RemoteCommand& command) {
  const auto file = flag_or_variable(command.token_file, "ROUSE_TOKEN_FILE");
  return file ? std::optional(read_token_file(*file)) : std::nullopt;
}

// The first process of a container would otherwise be deaf to these.
void on_interruption(void (*handler)(int)) {
  for (const int number : {SIGINT, SIGTERM}) {
    static_cast<void>(std::signal(number, handler));
  }
}

// As many of the lines as fit, written over what the screen had.
std::vector<std::string> redrawn(std::vector<std::string> lines, const Terminal& terminal) {
  if (const size_t fit = std::max<size_t>(terminal.rows, 3) - 1; lines.size() > fit) {
    lines[fit - 1] = fmt::format("and {} more", lines.size() - (fit - 1));
    lines.resize(fit);
  }
  for (std::string& line : lines) {
    line += Terminal::erase_rest_of_line;
  }
  lines.front().insert(0, Terminal::home);
  lines.back() += Terminal::erase_below;
  return lines;
}

// What a command is waiting for: one line that a terminal rewrites, else a line now and then.
class Progress : NonCopyable {
 public:
  explicit Progress(std::ostream& err) : err_(err) {}
  ~Progress() {
    if (terminal_.redraws) {
      err_ << '\r' << Terminal::erase_rest_of_line << std::flush;
    }
  }

  void show(const ServiceView& service) {
    const std::string line = printable(service.name + " is " + service.why);
    if (terminal_.redraws) {
      err_ << '\r' << cut_to(line, terminal_.columns - 1) << Terminal::erase_rest_of_line
           << std::flush;
    } else if (const Instant now = std::chrono::steady_clock::now(); now >= next_line_) {
      next_line_ = now + line_waits_.next();
      err_ << line << '\n' << std::flush;
    }
  }

 private:
  std::ostream& err_;
  Terminal terminal_ = Terminal::at(STDERR_FILENO);
  Backoff line_waits_{1s, 30s};
  Instant next_line_ = std::chrono::steady_clock::now() + line_waits_.next();
};

class Console {
 public:
  Console(const RemoteCommand& command, std::ostream& out, std::ostream& err)
      : command_(command),
        rouse_(admin_address_of(command), admin_token_of(command)),
        out_(out),
        err_(err) {}

  ExitCode run() {
    on_interruption([](int /*signal*/) { std::_Exit(exit_failure); });
    switch (command_.verb) {
      case Verb::status:
        if (command_.watch) {
          watch();
        }
        return print(status_lines());
      case Verb::why:
        return explain(*command_.service);
      case Verb::logs:
        return show_logs(rouse_.service(*command_.service).name);
      case Verb::wake:
        return command_.all ? wake_all() : wake_one(rouse_.service(*command_.service));
      case Verb::sleep:
        return put_to_sleep(rouse_.service(*command_.service));
      case Verb::restart:
        return restart_one(rouse_.service(*command_.service));
      case Verb::reload:
        return reload_rouse();
      case Verb::upgrade:
        return upgrade_rouse();
      default:
        return check_uninstall(rouse_, out_, err_);
    }
  }

 private:
  std::vector<std::string> status_lines() {
    if (command_.json) {
      return {rouse_.services_as_json(command_.filter, command_.watch)};
    }
    auto [services, troubles] = rouse_.overview();
    command_.filter.check_names(services);
    std::erase_if(services,
                  [this](const ServiceView& each) { return !command_.filter.admits(each); });
    std::vector<std::string> lines = status_table(services, Terminal::at(STDOUT_FILENO));
    for (const std::string& trouble : troubles) {
      lines.push_back(printable(trouble));
    }
    if (command_.filter.admits_all()) {
      for (const std::string& trouble : rouse_.certificate_troubles()) {
        lines.push_back("ACME: " + printable(trouble));
      }
    }
    return lines;
  }

  // It outlasts a restart of rouse, but a wrong address or token ends it at once.
  [[noreturn]] void watch() {
    on_interruption([](int /*signal*/) { std::_Exit(exit_success); });
    show_frame(status_lines(), "");
    while (true) {
      std::this_thread::sleep_for(watch_interval);
      std::vector<std::string> lines;
      std::string trouble;
      try {
        lines = status_lines();
      } catch (const std::runtime_error& error) {
        trouble = "rouse: " + printable(error.what());
      }
      show_frame(std::move(lines), trouble);
    }
  }

  void show_frame(std::vector<std::string> lines, const std::string& trouble) {
    const Terminal terminal = Terminal::at(STDOUT_FILENO);
    if (!command_.json && terminal.redraws) {
      print(redrawn(lines.empty() ? std::vector{trouble} : std::move(lines), terminal));
    } else if (lines.empty()) {
      err_ << trouble << '\n';
    } else {
      lines.resize(lines.size() + (command_.json ? 0 : 1));
      print(lines);
    }
  }

  ExitCode explain(const std::string& name) {
    ServiceView service = rouse_.service(name);
    if (service.has_busy_checks && service.ready > 0) {
      std::this_thread::sleep_for(time_for_busy_checks);
      service = rouse_.service(service.name);
    }
    out_ << printable(service.why) << '\n';
    if (service.state == "failing" || (service.state == "asleep" && service.last_wake_failed)) {
      print_output(service, out_);
    }
    return print({});
  }

  ExitCode show_logs(const std::string& name) {
    if (command_.watch) {
      on_interruption([](int /*signal*/) { std::_Exit(exit_success); });
    }
    print_logs(rouse_, name, command_.watch, out_, err_);
    return print({});
  }

  ExitCode wake_one(const ServiceView& before) {
    const bool always_up = !before.scaled && before.state == "awake";
    return await_wake(before, always_up ? before : rouse_.wake(before.name, command_.pin));
  }

  ExitCode restart_one(const ServiceView& before) {
    warn_of_drain(before);
    return await_wake(before, rouse_.restart(before.name, command_.force));
  }

  ExitCode await_wake(const ServiceView& before, const ServiceView& ordered) {
    const std::string& name = before.name;
    const ServiceView service = wait_while(ordered, [](const ServiceView& now) {
      // An awake service has no backend in its rotation while it drains.
      return now.state == "awake" ? now.ready == 0
                                  : now.wake_pending || (now.state == "waking" && !now.overdue);
    });
    // With a short retention it may be asleep again already.
    if (service.good_wakes > before.good_wakes && !service.last_wake.empty()) {
      return print({printable(fmt::format("{} is ready after {}", name, service.last_wake))});
    }
    if (service.resumes > before.resumes) {
      return print({printable(fmt::format("{} is resumed after {}", name, service.last_resume))});
    }
    if (service.state == "awake") {
      return tell(service);
    }
    const bool failed = service.state == "failing" && !service.failure.empty();
    err_ << printable(fmt::format("rouse: {} did not wake: {}", name,
                                  failed ? service.failure : "it is " + service.why))
         << '\n';
    if (failed) {
      print_output(service, err_);
    }
    return exit_failure;
  }

  // It waits for no backend, so that one slow or broken service cannot hold up an uninstall.
  ExitCode wake_all() {
    std::set<std::string> at_zero;
    for (const ServiceView& service : rouse_.services()) {
      try {
        if (service.scaled && !service.parked) {
          tell(rouse_.wake(service.name, shortens_pin_of(service) ? std::nullopt : command_.pin));
          at_zero.insert(service.name);
        }
      } catch (const AdminClient::Refusal& refusal) {
        err_ << "rouse: " << printable(refusal.what()) << '\n';
      }
    }
    const std::vector<ServiceView> stranded = left_at_zero(std::move(at_zero));
    for (const ServiceView& service : stranded) {
      err_ << printable(
                  service.workload_at_zero
                      ? fmt::format("rouse: the workload of {} still has a size of 0: it is {}",
                                    service.name, service.why)
                      : fmt::format("rouse: {} is not all up: {}", service.name,
                                    service.paused ? "it is " + service.why : service.still_down))
           << '\n';
    }
    return print({}) == exit_success && stranded.empty() ? exit_success : exit_failure;
  }

  // A pin for all services must not end the longer one that somebody gave to one of them. Only a
  // time of 0 means to drop pins.
  [[nodiscard]] bool shortens_pin_of(const ServiceView& service) const {
    const Duration pin = command_.pin ? config::format::Time::parse(*command_.pin) : 0s;
    return pin != 0s && pin != never &&
           service.pinned_until > timestamp(std::chrono::system_clock::now() + pin);
  }

  // Those of the named that are still at 0 or paused by the time that their wakes give up, or
  // whose environment is not all up in time.
  std::vector<ServiceView> left_at_zero(std::set<std::string> names) {
    const Instant deadline = std::chrono::steady_clock::now() + time_for_sizes;
    for (Backoff waits(20ms, 500ms);; std::this_thread::sleep_for(waits.next())) {
      std::vector<ServiceView> left = rouse_.services();
      std::erase_if(left, [&names](const ServiceView& service) {
        if (!service.workload_at_zero && !service.paused && service.still_down.empty()) {
          names.erase(service.name);
        }
        return !names.contains(service.name);
      });
      const auto may_come_up = [](const ServiceView& service) {
        return service.wake_pending || !service.still_down.empty();
      };
      if (std::ranges::none_of(left, may_come_up) || std::chrono::steady_clock::now() > deadline) {
        return left;
      }
    }
  }

  void warn_of_drain(const ServiceView& service) {
    if (service.scaled && service.in_flight > 0) {
      err_ << printable(service.name) << " has " << service.in_flight
           << " in flight, which may take up to timeouts.drain\n";
    }
  }

  ExitCode put_to_sleep(const ServiceView& before) {
    const std::string& name = before.name;
    warn_of_drain(before);
    const ServiceView service =
        wait_while(rouse_.sleep(name, command_.force), [&before](const ServiceView& now) {
          // A replica that does not lead may not have seen the new size yet.
          return now.state == "stopping" ||
                 (now.state == "dozing" && now.good_wakes == before.good_wakes) ||
                 (now.state == "awake" && now.ready == 0);
        });
    if (service.state == "awake" || service.state == "waking" || service.state == "dozing") {
      err_ << printable(fmt::format("rouse: {} was stopped, but is wanted again: it is {}", name,
                                    service.why))
           << '\n';
      return exit_failure;
    }
    return print({printable(name) + " is asleep"});
  }

  ExitCode reload_rouse() {
    try {
      const ReloadView reloaded = rouse_.reload();
      for (const std::string& warning : reloaded.warnings) {
        err_ << printable(warning) << '\n';
      }
      return print({printable(reloaded.summary)});
    } catch (const AdminClient::Refusal& refusal) {
      return complain("the reload has failed, and rouse keeps its settings:\n", refusal.what());
    }
  }

  ExitCode upgrade_rouse() {
    try {
      return print({printable(rouse_.upgrade())});
    } catch (const AdminClient::Refusal& refusal) {
      return complain("the upgrade has failed, and nothing has changed: ", refusal.what());
    }
  }

  ExitCode complain(std::string_view lead, std::string_view lines) {
    err_ << "rouse: " << lead;
    while (!lines.empty()) {
      err_ << printable(take_until(lines, '\n')) << '\n';
    }
    return exit_failure;
  }

  ServiceView wait_while(ServiceView service,
                         const std::function<bool(const ServiceView&)>& goes_on) {
    Progress progress(err_);
    for (Backoff waits(5ms, 100ms); goes_on(service); service = rouse_.service(service.name)) {
      progress.show(service);
      std::this_thread::sleep_for(waits.next());
    }
    return service;
  }

  static void print_output(const ServiceView& service, std::ostream& stream) {
    for (std::string_view rest = service.failure_output; !rest.empty();) {
      std::string line(take_until(rest, '\n'));
      std::ranges::replace(line, '\t', ' ');
      stream << "  | " << printable(line) << '\n';
    }
  }

  ExitCode tell(const ServiceView& service) {
    return print({printable(service.name + " is " + service.why)});
  }

  ExitCode print(const std::vector<std::string>& lines) {
    for (const std::string& line : lines) {
      out_ << line << '\n';
    }
    if (!out_.flush()) {
      throw std::runtime_error("cannot write to standard output");
    }
    return exit_success;
  }

  const RemoteCommand& command_;
  AdminClient rouse_;
  std::ostream& out_;
  std::ostream& err_;
};

}  // namespace

ExitCode run_remote_command(const RemoteCommand& command, std::ostream& out, std::ostream& err) {
  std::optional<Console> console;
  try {
    return console.emplace(command, out, err).run();
  } catch (const std::runtime_error& error) {
    err << "rouse: " << printable(error.what()) << '\n';
    return console ? exit_failure : exit_bad_usage;
  }
}

std::vector<ServiceView> services_if_at_hand(const RemoteCommand& command) try {
  return AdminClient(admin_address_of(command), admin_token_of(command))
      .services(time_for_completion);
} catch (const std::runtime_error&) {
  return {};
}

}  // namespace rouse::app
