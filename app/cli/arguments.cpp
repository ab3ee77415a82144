#include "app/cli/arguments.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <iterator>
#include <map>
#include <ostream>
#include <span>

#include "app/cli/commands.h"
#include "app/cli/completion.h"
#include "app/cli/help.h"
#include "config/diagnostics.h"
#include "config/formats/formats.h"

namespace rouse::app {
namespace {

bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h"; }

void require_choice(Operand operand, std::string_view kind, std::string_view word) {
  if (const auto choices = choices_of(operand); std::ranges::count(choices, word) == 0) {
    throw BadUsage(
        fmt::format("unknown {} {}{}", kind, config::quote(word), config::suggest(word, choices)));
  }
}

const Subcommand& subcommand_called(std::string_view name) {
  require_choice(Operand::command, "command", name);
  return *find_subcommand(name);
}

// The words between a command and any "--", sorted by its description.
class GivenWords {
 public:
  GivenWords(const Subcommand& command, std::span<const std::string> words) {
    CLI::App parser;
    parser.set_help_flag();
    parser.allow_extras();
    for (const Option& option : command.options) {
      const std::string names =
          fmt::format("{}{}{}", option.letter, option.letter.empty() ? "" : ",", option.name);
      if (option.value == Operand::none) {
        parser.add_flag_callback(names, [this, &option] { options_[option.name]; });
      } else {
        parser
            .add_option_function<std::string>(
                names, [this, &option](const std::string& text) { options_[option.name] = text; })
            ->type_name(std::string(placeholder_of(option.value)));
      }
    }
    try {
      parser.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::Error& error) {
      throw BadUsage(error.what());
    }
    operands_ = parser.remaining();
    refuse_unknown_options(command);
    refuse_extra_operands(command);
  }

  [[nodiscard]] bool has(std::string_view option) const { return options_.contains(option); }
  [[nodiscard]] std::optional<std::string> value(std::string_view option) const {
    return has(option) ? std::optional(options_.at(option)) : std::nullopt;
  }
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }

 private:
  void refuse_unknown_options(const Subcommand& command) const {
    std::vector<std::string_view> names{"--help"};
    std::ranges::transform(command.options, std::back_inserter(names), &Option::name);
    for (const std::string_view word : operands_) {
      if (word.starts_with('-')) {
        const std::string_view name = word.substr(0, word.find('='));
        throw BadUsage(
            fmt::format("unknown option {}{}", config::quote(name), config::suggest(name, names)));
      }
    }
  }

  void refuse_extra_operands(const Subcommand& command) const {
    const size_t most = command.operand == Operand::none ? 0 : 1;
    if (operands_.size() > most && command.operand != Operand::services) {
      throw BadUsage(
          fmt::format("unexpected argument {}{}{}", config::quote(operands_[most]),
                      command.option("--config") != nullptr ? "; put --config before a file" : "",
                      command.verb == Verb::run ? R"(, or "--" before a command)" : ""));
    }
  }

  std::map<std::string_view, std::string> options_;
  std::vector<std::string> operands_;
};

// `tail` begins with "--", or is empty.
Arguments arguments_with_settings(Verb verb, const GivenWords& given,
                                  std::span<const std::string> tail) {
  Arguments parsed{.check_only = verb == Verb::check,
                   .show_secrets = given.has("--show-secrets"),
                   .file = given.value("--config"),
                   .ingresses = given.value("--ingresses")};
  config::Flags& flags = parsed.flags;
  flags.listen = given.value("--listen");
  flags.admin = given.value("--admin");
  flags.retention = given.value("--retention");
  flags.port = given.value("--port");
  if (tail.empty()) {
    if (flags.listen || flags.admin || flags.retention || flags.port) {
      throw BadUsage(
          "--listen, --admin, --retention and --port go with \"-- COMMAND\"; with a file, set "
          "them in the file");
    }
    return parsed;
  }
  flags.command.assign(tail.begin() + 1, tail.end());
  if (parsed.check_only) {
    throw BadUsage(R"("check" takes a file, not "-- COMMAND")");
  }
  if (parsed.file) {
    throw BadUsage("give either --config FILE or \"-- COMMAND\", not both");
  }
  if (flags.command.empty()) {
    throw BadUsage("a command must follow \"--\"");
  }
  return parsed;
}

RemoteCommand remote_command_of(const Subcommand& command, const GivenWords& given) {
  RemoteCommand remote{.verb = command.verb,
                       .admin = given.value("--admin"),
                       .token_file = given.value("--token-file"),
                       .pin = given.value("--for"),
                       .json = given.has("--json"),
                       .watch = given.has("--watch") || given.has("--follow"),
                       .all = given.has("--all"),
                       .force = given.has("--force")};
  if (command.operand == Operand::services) {
    remote.filter = {.names = given.operands(),
                     .namespace_name = given.value("--namespace"),
                     .state = given.value("--state")};
  } else if (!given.operands().empty()) {
    remote.service = given.operands().front();
  }
  if (remote.filter.state) {
    require_choice(Operand::state, "state", *remote.filter.state);
  }
  if (remote.all && remote.service) {
    throw BadUsage("give either a service or --all, not both");
  }
  if (command.operand == Operand::service && !remote.all && remote.service.value_or("").empty()) {
    throw BadUsage(R"(name a service; "rouse status" lists them)");
  }
  try {
    config::format::Time::parse(remote.pin.value_or("0"));
  } catch (const config::format::BadValue& error) {
    throw BadUsage(fmt::format("--for: {}", error.what()));
  }
  return remote;
}

std::string help_asked_for(const GivenWords& given, std::string_view version) {
  if (given.has("--man")) {
    return man_page(version);
  }
  return given.operands().empty() ? overview_of_commands()
                                  : help_on(subcommand_called(given.operands().front()));
}

std::string_view script_asked_for(const GivenWords& given) {
  if (given.operands().empty()) {
    throw BadUsage(fmt::format("name a shell: {}", fmt::join(shell_names, ", ")));
  }
  require_choice(Operand::shell, "shell", given.operands().front());
  return completion_script(given.operands().front());
}

}  // namespace

std::optional<Arguments> parse_arguments(const std::vector<std::string>& arguments,
                                         std::string_view version, std::ostream& out) {
  if (arguments.empty() || arguments.front() == "--") {
    throw BadUsage(R"(start with a command, such as "rouse run" or "rouse status")");
  }
  const std::string& first = arguments.front();
  if (first == completion_request) {
    out << completions_of(std::span(arguments).subspan(1), services_if_at_hand);
    return std::nullopt;
  }
  if (first == "--version") {
    out << "rouse " << version << '\n';
    return std::nullopt;
  }
  if (first.starts_with('-') && !asks_for_help(first)) {
    throw BadUsage(
        fmt::format("unknown option {}; options follow the command", config::quote(first)));
  }
  const Subcommand& command = subcommand_called(asks_for_help(first) ? "help" : first);
  // CLI11 never sees the tail, in which it would split an argument such as "[a,b]".
  const auto dashes = std::ranges::find(arguments, "--");
  const std::span words(arguments.begin() + 1, dashes);
  const std::span tail(dashes, arguments.end());
  if (std::ranges::any_of(words, asks_for_help)) {
    out << help_on(command);
    return std::nullopt;
  }
  const GivenWords given(command, words);
  if (command.verb == Verb::run || command.verb == Verb::check) {
    return arguments_with_settings(command.verb, given, tail);
  }
  if (!tail.empty()) {
    throw BadUsage(R"(only "run" takes "-- COMMAND")");
  }
  if (command.verb == Verb::help) {
    out << help_asked_for(given, version);
  } else if (command.verb == Verb::completion) {
    out << script_asked_for(given);
  } else {
    return Arguments{.remote = remote_command_of(command, given)};
  }
  return std::nullopt;
}

}  // namespace rouse::app
