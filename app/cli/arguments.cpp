#include "app/cli/arguments.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <iterator>

#include "config/diagnostics.h"
#include "config/formats/formats.h"

namespace rouse::app {
namespace {

class ArgumentParser {
 public:
  explicit ArgumentParser(std::string_view version) {
    app_.set_version_flag("--version", fmt::format("rouse {}", version), "Print the version");
    app_.set_help_flag("-h,--help", "Print this help");
    app_.require_subcommand(0, 1)->allow_extras();

    run_ = app_.add_subcommand("run", "Serve the services of a file, or one command");
    run_->footer(
        "Two forms:\n"
        "  rouse run [--config FILE]\n"
        "  rouse run [--listen ADDRESS] [--admin ADDRESS] [--retention DURATION] [--port PORT]\n"
        "            -- COMMAND [ARG...]\n\n"
        "The second starts COMMAND on the first request, with the port to listen on in $PORT:\n"
        "  rouse run --retention 30s -- python3 -m http.server '$PORT'");
    check_ = app_.add_subcommand("check", "Validate a file, and print its effective settings");
    for (CLI::App* command : {run_, check_}) {
      add(*command, "-c,--config", "FILE", parsed_.file, "The settings (rouse.yaml)");
    }
    check_->add_flag("--show-secrets", parsed_.show_secrets, "Print passwords and tokens too");
    add(*check_, "--ingresses", "FILE", parsed_.ingresses,
        "Say instead what these Ingresses would lose (- for stdin)");
    check_->footer(
        "Before a move from ingress-nginx:\n"
        "  kubectl get ingress -A -o yaml | rouse check --ingresses -");
    config::Flags& flags = parsed_.flags;
    add(*run_, "--listen", "ADDRESS", flags.listen, "Where clients connect (127.0.0.1:8080)");
    add(*run_, "--admin", "ADDRESS", flags.admin, "The admin port (127.0.0.1:9901)");
    add(*run_, "--retention", "DURATION", flags.retention, "Idle time before COMMAND stops (5m)");
    add(*run_, "--port", "PORT", flags.port, "The port that COMMAND listens on (any free one)");
    add_remote_commands();
  }

  // Throws CLI::Success for --help and --version, and any other CLI::Error for bad usage.
  Arguments parse(const std::vector<std::string>& arguments) {
    // CLI11 never sees the command, in which it would split an argument such as "[a,b]".
    const auto dashes = std::ranges::find(arguments, "--");
    app_.parse(std::vector(std::make_reverse_iterator(dashes), arguments.rend()));
    refuse_extras();
    parsed_.check_only = check_->parsed();

    if (!run_->parsed() && !check_->parsed()) {
      if (dashes != arguments.end()) {
        throw CLI::ValidationError(R"(only "run" takes "-- COMMAND")");
      }
      parsed_.remote = checked_remote_command();
      return parsed_;
    }

    config::Flags& flags = parsed_.flags;
    if (dashes == arguments.end()) {
      if (flags.listen || flags.admin || flags.retention || flags.port) {
        throw CLI::ValidationError(
            "--listen, --admin, --retention and --port go with \"-- COMMAND\"; with a file, set "
            "them in the file");
      }
      return parsed_;
    }
    flags.command.assign(dashes + 1, arguments.end());
    if (parsed_.check_only) {
      throw CLI::ValidationError(R"("check" takes a file, not "-- COMMAND")");
    }
    if (parsed_.file) {
      throw CLI::ValidationError("give either --config FILE or \"-- COMMAND\", not both");
    }
    if (flags.command.empty()) {
      throw CLI::ValidationError("a command must follow \"--\"");
    }
    return parsed_;
  }

  void print(const CLI::Success& request, std::ostream& out) const { app_.exit(request, out); }

 private:
  static void add(CLI::App& command, const std::string& names, const std::string& type,
                  std::optional<std::string>& value, const std::string& help) {
    command
        .add_option_function<std::string>(
            names, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
  }

  static bool takes_a_service(RemoteCommand::Verb verb) {
    using enum RemoteCommand::Verb;
    return verb == why || verb == wake || verb == sleep;
  }

  void add_remote_commands() {
    using enum RemoteCommand::Verb;
    const auto add_command = [this](RemoteCommand::Verb verb, const char* name, const char* help) {
      CLI::App* command = app_.add_subcommand(name, help);
      command->callback([this, verb] { remote_.verb = verb; });
      command->footer("ROUSE_ADMIN and ROUSE_TOKEN_FILE stand in for --admin and --token-file.");
      if (takes_a_service(verb)) {
        add(*command, "SERVICE", "", remote_.service, "Its name, as \"rouse status\" shows it");
      }
      add(*command, "--admin", "ADDRESS", remote_.admin, "rouse's admin port (127.0.0.1:9901)");
      add(*command, "--token-file", "FILE", remote_.token_file, "The token, if it has one");
      return command;
    };
    CLI::App* command = add_command(status, "status", "Show every service of a running rouse");
    command->add_flag("--json", remote_.json, "Print all that is known, as JSON");
    command->add_flag("-w,--watch", remote_.watch, "Go on, once a second");
    add_command(why, "why", "Say why a service is awake, asleep or failing, and what comes next");
    command = add_command(wake, "wake", "Wake a service, and return when it is ready");
    add(*command, "--for", "DURATION", remote_.pin, "Keep it awake for so long, such as 4h");
    command->add_flag("--all", remote_.all, "Wake every service, without waiting for them");
    command = add_command(sleep, "sleep", "Drain and stop a service, and return when it sleeps");
    command->add_flag("--force", remote_.force,
                      "Even if a backend is busy, or its requests do not end");
    add_command(upgrade, "upgrade", "Have the binary now on disk take over, and stop nothing");
    add_command(can_uninstall, "can-uninstall", "Fail if a Kubernetes Service depends on rouse");
  }

  [[nodiscard]] RemoteCommand checked_remote_command() const {
    if (remote_.all && remote_.service) {
      throw CLI::ValidationError("give either a service or --all, not both");
    }
    if (takes_a_service(remote_.verb) && !remote_.all && remote_.service.value_or("").empty()) {
      throw CLI::ValidationError(R"(name a service; "rouse status" lists them)");
    }
    try {
      config::format::Time::parse(remote_.pin.value_or("0"));
    } catch (const config::format::BadValue& error) {
      throw CLI::ValidationError("--for", error.what());
    }
    return remote_;
  }

  void refuse_extras() const {
    constexpr std::array<std::string_view, 7> commands{"run",  "check", "status", "why",
                                                       "wake", "sleep", "upgrade"};
    const std::vector<std::string> extras = app_.remaining(true);
    const bool has_command = !app_.get_subcommands().empty();
    if (extras.empty()) {
      if (!has_command) {
        throw CLI::ValidationError(
            R"(start with a command, such as "rouse run" or "rouse status")");
      }
      return;
    }
    const std::string extra = config::quote(extras.front());
    if (extras.front().starts_with('-')) {
      throw CLI::ValidationError(
          fmt::format("unknown option {}{}", extra,
                      app_.remaining().empty() ? "" : "; options follow the command"));
    }
    if (!has_command) {
      throw CLI::ValidationError(
          fmt::format("unknown command {}; {}", extra, config::suggest(extras.front(), commands)));
    }
    if (!run_->parsed() && !check_->parsed()) {
      throw CLI::ValidationError("unexpected argument " + extra);
    }
    throw CLI::ValidationError(fmt::format("unexpected argument {}; put --config before a file{}",
                                           extra,
                                           run_->parsed() ? ", or \"--\" before a command" : ""));
  }

  CLI::App app_{"An activating reverse proxy: holds a request, wakes its backend, forwards it.",
                "rouse"};
  CLI::App* run_ = nullptr;
  CLI::App* check_ = nullptr;
  RemoteCommand remote_;
  Arguments parsed_;
};

}  // namespace

std::optional<Arguments> parse_arguments(const std::vector<std::string>& arguments,
                                         std::string_view version, std::ostream& out) {
  ArgumentParser parser(version);
  try {
    return parser.parse(arguments);
  } catch (const CLI::Success& request) {
    parser.print(request, out);
    return std::nullopt;
  } catch (const CLI::Error& error) {
    throw BadUsage(error.what());
  }
}

}  // namespace rouse::app
