#include "app/cli/commands.h"

#include <algorithm>

#include "activator/status/status.h"

namespace rouse::app {
namespace {

constexpr Option config_option{"--config", Operand::file, "The settings (rouse.yaml)", "-c"};

// For a command that calls a running rouse.
std::vector<Option> with_admin_options(std::vector<Option> own = {}) {
  own.push_back(
      {"--admin", Operand::address, "rouse's admin port ($ROUSE_ADMIN, or 127.0.0.1:9901)"});
  own.push_back({"--token-file", Operand::file, "Its token, if it has one ($ROUSE_TOKEN_FILE)"});
  return own;
}

Subcommand run_subcommand() {
  return {
      Verb::run,
      "run",
      "Serve the services of a file, or one command",
      {"[--config FILE]", "[OPTION...] -- COMMAND [ARG...]"},
      Operand::none,
      {config_option,
       {"--listen", Operand::address, "Where clients connect (127.0.0.1:8080)"},
       {"--admin", Operand::address, "The admin port (127.0.0.1:9901)"},
       {"--retention", Operand::duration, "Idle time before COMMAND stops (5m)"},
       {"--port", Operand::port, "The port that COMMAND listens on (any free one)"}},
      "The second form needs no file, and takes every option but --config. It starts COMMAND on "
      "the first request, with the port to listen on in $PORT.",
      "rouse run --retention 30s -- python3 -m http.server '$PORT'"};
}

Subcommand check_subcommand() {
  return {Verb::check,
          "check",
          "Validate a file, and print its effective settings",
          {"[--config FILE] [--show-secrets]", "--ingresses FILE [--config FILE]"},
          Operand::none,
          {config_option,
           {"--show-secrets", Operand::none, "Print passwords and tokens too"},
           {"--ingresses", Operand::file, "The Ingresses to check (- for standard input)"}},
          "The second form says what each Ingress would lose in a move from ingress-nginx.",
          "kubectl get ingress -A -o yaml | rouse check --ingresses -"};
}

std::vector<Subcommand> all_subcommands() {
  return {
      run_subcommand(),
      check_subcommand(),
      {Verb::status,
       "status",
       "Show the services of a running rouse",
       {"[SERVICE...] [--namespace NAME] [--state STATE] [--json] [--watch]"},
       Operand::services,
       with_admin_options({{"--namespace", Operand::namespace_name,
                            "Only those in this Kubernetes namespace", "-n"},
                           {"--state", Operand::state,
                            "Only the asleep, waking, awake, dozing, stopping or failing"},
                           {"--json", Operand::none, "Print all that is known, as JSON"},
                           {"--watch", Operand::none, "Go on, once a second", "-w"}})},
      {Verb::why,
       "why",
       "Say why a service is in its state, and what comes next",
       {"SERVICE"},
       Operand::service,
       with_admin_options()},
      {Verb::logs,
       "logs",
       "Print the latest output of a service's backends",
       {"SERVICE [--follow]"},
       Operand::service,
       with_admin_options({{"--follow", Operand::none, "Go on with each new line", "-f"}}),
       "It wakes nothing, and has the output of earlier runs too."},
      {Verb::wake,
       "wake",
       "Wake a service, and return when it is ready",
       {"SERVICE [--for DURATION]", "--all [--for DURATION]"},
       Operand::service,
       with_admin_options(
           {{"--for", Operand::duration, "Keep it awake for so long, such as 4h"},
            {"--all", Operand::none, "Wake every service, without waiting for them"}})},
      {Verb::sleep,
       "sleep",
       "Drain and stop a service, and return when it sleeps",
       {"SERVICE [--force]"},
       Operand::service,
       with_admin_options(
           {{"--force", Operand::none, "Even if a backend is busy, or its requests do not end"}})},
      {Verb::restart,
       "restart",
       "Replace a service's backends, and return when it is ready",
       {"SERVICE [--force]"},
       Operand::service,
       with_admin_options({{"--force", Operand::none,
                            "Even if it is busy or needed, or its requests do not end"}}),
       "Running requests finish first, and new ones are held until the new backend is ready."},
      {Verb::reload,
       "reload",
       "Have rouse read its files again, and print what changed",
       {""},
       Operand::none,
       with_admin_options(),
       "If the files have errors, it prints them, and rouse keeps its settings."},
      {Verb::upgrade,
       "upgrade",
       "Have the binary now on disk take over, and stop nothing",
       {""},
       Operand::none,
       with_admin_options()},
      {Verb::can_uninstall,
       "can-uninstall",
       "Fail if a Kubernetes Service depends on rouse",
       {""},
       Operand::none,
       with_admin_options()},
      {Verb::completion,
       "completion",
       "Print the script with which a shell completes these commands",
       {"bash|zsh|fish"},
       Operand::shell,
       {},
       "It completes the names of services too, by asking the running rouse.",
       "source <(rouse completion bash)"},
      {Verb::help,
       "help",
       "List the commands, or describe one",
       {"[COMMAND]", "--man"},
       Operand::command,
       {{"--man", Operand::none, "Print the man page's source"}}},
  };
}

}  // namespace

const Option* Subcommand::option(std::string_view word) const {
  const auto found = std::ranges::find_if(options, [word](const Option& each) {
    return !word.empty() && (each.name == word || each.letter == word);
  });
  return found == options.end() ? nullptr : &*found;
}

std::span<const Subcommand> subcommands() {
  static const std::vector<Subcommand> all = all_subcommands();
  return all;
}

const Subcommand* find_subcommand(std::string_view name) {
  const auto all = subcommands();
  const auto found = std::ranges::find(all, name, &Subcommand::name);
  return found == all.end() ? nullptr : &*found;
}

std::string_view placeholder_of(Operand operand) {
  constexpr std::array names{"",     "ADDRESS", "COMMAND", "DURATION", "FILE", "NAME",
                             "PORT", "SERVICE", "SERVICE", "SHELL",    "STATE"};
  return names.at(static_cast<size_t>(operand));
}

std::vector<std::string_view> choices_of(Operand operand) {
  std::vector<std::string_view> words;
  if (operand == Operand::command) {
    for (const Subcommand& command : subcommands()) {
      words.push_back(command.name);
    }
  } else if (operand == Operand::shell) {
    words.assign(shell_names.begin(), shell_names.end());
  } else if (operand == Operand::state) {
    for (const activator::State state : activator::all_states) {
      words.push_back(name_of(state));
    }
  }
  return words;
}

}  // namespace rouse::app
