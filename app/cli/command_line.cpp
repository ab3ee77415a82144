#include "app/cli/command_line.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <optional>
#include <ostream>
#include <utility>

#include "activator/drivers/local/preflight.h"
#include "app/cli/arguments.h"
#include "app/cli/check_ingresses.h"
#include "app/cli/remote_commands.h"
#include "app/reload/setup.h"
#include "certs/acme/plan.h"
#include "config/load/print.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

constexpr const char* default_config_file = "rouse.yaml";

config::Loaded load_settings(const Arguments& parsed) {
  if (!parsed.flags.command.empty()) {
    config::Loaded loaded = config::load_flags(parsed.flags, std::filesystem::current_path());
    for (std::string& message : loaded.messages) {
      message.insert(0, "rouse: ");
    }
    return loaded;
  }
  if (!parsed.file && parsed.ingresses) {
    return default_ingress_settings();
  }
  if (!parsed.file && !std::filesystem::exists(default_config_file)) {
    return {.messages = {fmt::format(
                "rouse: there is no {} in this folder; name a file with --config FILE{}",
                default_config_file,
                parsed.check_only ? "" : ", or serve one command with \"rouse run -- COMMAND\"")}};
  }
  const std::filesystem::path file = parsed.file.value_or(default_config_file);
  config::Loaded loaded = config::load_file(file);
  if (loaded.config && is_regular_file(file)) {  // A pipe can be read only once.
    loaded.file = absolute(file);
  }
  return loaded;
}

// One expired certificate must not keep a restarted rouse from serving all the other hosts.
bool has_usable_files(const config::Config& config, const config::Defaults& defaults,
                      bool check_only, std::ostream& err) {
  const auto [unusable, out_of_date] = inspect_surroundings(config, defaults);
  for (const std::string& message : unusable) {
    err << "rouse: " << message << '\n';
  }
  for (const std::string& message : out_of_date) {
    err << (check_only ? "rouse: " : "rouse: warning: ") << message << '\n';
  }
  return unusable.empty() && (!check_only || out_of_date.empty());
}

ExitCode finish_printing(std::ostream& out, std::ostream& err) {
  if (!out.flush()) {
    err << "rouse: cannot write to standard output\n";
    return exit_failure;
  }
  return exit_success;
}

}  // namespace

std::variant<config::Loaded, ExitCode> run_command_line(const std::vector<std::string>& arguments,
                                                        std::string_view version, std::ostream& out,
                                                        std::ostream& err) try {
  const std::optional<Arguments> parsed = parse_arguments(arguments, version, out);
  if (!parsed) {
    return finish_printing(out, err);
  }
  if (parsed->remote) {
    return run_remote_command(*parsed->remote, out, err);
  }
  if (!parsed->check_only) {
    // Until the loop takes them over. Backends would inherit SIG_IGN.
    static_cast<void>(std::signal(SIGHUP, [](int) {}));
    static_cast<void>(std::signal(SIGUSR2, [](int) {}));
  }
  config::Loaded loaded = load_settings(*parsed);
  for (const std::string& message : loaded.messages) {
    err << message << '\n';
  }
  // The certificates that the settings name may exist only in the cluster.
  if (loaded.config && parsed->ingresses) {
    const ExitCode verdict = check_ingresses(*parsed->ingresses, loaded, out, err);
    return std::max(verdict, finish_printing(out, err));
  }
  if (!loaded.config ||
      !has_usable_files(*loaded.config, loaded.defaults, parsed->check_only, err)) {
    return exit_bad_usage;
  }
  // Whoever checks the file seldom has the rights that the service has.
  const std::vector<std::string> denials = activator::missing_rights(*loaded.config);
  for (const std::string& message : denials) {
    err << (parsed->check_only ? "rouse: warning: " : "rouse: ") << message << '\n';
  }
  if (!parsed->check_only) {
    return denials.empty() ? std::variant<config::Loaded, ExitCode>(std::move(loaded))
                           : exit_bad_usage;
  }
  // Only a warning, since a program may be built after rouse has started.
  for (const std::string& message : activator::missing_programs(*loaded.config)) {
    err << "rouse: warning: " << message << '\n';
  }
  for (const std::string& note : certs::acme::notes_on(*loaded.config)) {
    err << "rouse: warning: " << note << '\n';
  }
  out << config::to_yaml(std::move(*loaded.config), loaded.defaults,
                         parsed->show_secrets ? config::Secrets::shown : config::Secrets::hidden);
  return finish_printing(out, err);
} catch (const BadUsage& error) {
  err << "rouse: " << error.what() << "\nSee \"rouse --help\".\n";
  return exit_bad_usage;
}

}  // namespace rouse::app
