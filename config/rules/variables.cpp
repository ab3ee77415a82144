#include "config/rules/variables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <utility>

#include "base/process/run_as.h"
#include "base/text/text.h"
#include "config/formats/dotenv.h"
#include "config/formats/formats.h"
#include "config/model/devices.h"
#include "config/model/service.h"

namespace rouse::config {
namespace {

// Each value may name others twice, so without these a few lines could fill the memory.
constexpr size_t most_substituted_bytes = size_t{1} << 20;
constexpr size_t longest_variable_chain = 32;

constexpr bool continues_variable_name(char c) { return is_alphanumeric(c) || c == '_'; }

bool starts_with_bare_port(std::string_view text) {
  constexpr std::string_view bare = "$PORT";
  return text.starts_with(bare) &&
         (text.size() == bare.size() || !continues_variable_name(text[bare.size()]));
}

// Whether a script gives SOCKET a value of its own. "SOCKET=${SOCKET}" only passes rouse's on.
bool assigns_socket(std::string_view script) {
  constexpr std::string_view assignment = "SOCKET=";
  for (size_t at = script.find(assignment); at != std::string_view::npos;
       at = script.find(assignment, at + 1)) {
    const std::string_view value = script.substr(at + assignment.size());
    if ((at == 0 || !continues_variable_name(script[at - 1])) &&
        value.substr(0, value.find_first_of(" ;\n")).find("${SOCKET}") == std::string_view::npos) {
      return true;
    }
  }
  return false;
}

struct VariableReference {
  std::string_view name;
  size_t size = 0;  // As it is written.
};

// The "${NAME}" or "$PORT" that `text` starts with.
std::optional<VariableReference> reference_at(std::string_view text) {
  if (starts_with_bare_port(text)) {
    return VariableReference{.name = "PORT", .size = 5};
  }
  if (!text.starts_with("${")) {
    return std::nullopt;
  }
  text.remove_prefix(2);
  const std::string_view name(text.begin(),
                              std::ranges::find_if_not(text, continues_variable_name));
  if (name.empty() || is_digit(name.front()) || !text.substr(name.size()).starts_with('}')) {
    return std::nullopt;
  }
  return VariableReference{.name = name, .size = name.size() + 3};
}

// A line of an env file, or an entry of `env`.
struct VariableDefinition {
  std::string_view name;
  std::string_view text;
  std::optional<size_t> in_files;  // Its place among the variables of the env files.
  std::optional<std::string> value;
};

// Puts values in place of references, for one service and replica.
class Expansion {
 public:
  // `place` is null for the command. The message holds no part of a value.
  using OnProblem = std::function<void(Diagnostic::Severity, const VariableDefinition* place,
                                       const std::string& message)>;

  Expansion(
      const CommandEnvironment& environment, uint16_t port, std::string_view socket,
      OnProblem on_problem = [](const auto&... /*problem*/) {})
      : on_problem_(std::move(on_problem)) {
    if (!environment.endpoint_socket.empty()) {
      socket = environment.endpoint_socket;
    } else {
      given_.emplace("PORT", std::to_string(port));
    }
    if (!socket.empty()) {
      given_.emplace("SOCKET", socket);
    }
    if (!environment.directory.empty()) {
      given_.emplace("PWD", environment.directory);
    }
    if (const std::optional<Account>& account = environment.user.account) {
      given_.insert({{"HOME", account->home}, {"USER", account->name}, {"LOGNAME", account->name}});
    }
    for (const auto& [name, text] : environment.files.variables) {
      define({.name = name, .text = text, .in_files = definitions_.size()});
    }
    for (const auto& [name, text] : environment.env) {
      define({.name = name, .text = text});
    }
  }

  // Without its arguments.
  Invocation environment() {
    Invocation invocation{.env = given_};
    for (VariableDefinition& definition : definitions_) {
      const std::string& value = invocation.env[std::string(definition.name)] =
          value_of(definition);
      if (definition.in_files) {
        invocation.secrets.push_back(value);
      }
    }
    return invocation;
  }

  std::vector<std::string> arguments(const Command& command) {
    if (const auto* script = std::get_if<std::string>(&command)) {
      asked_for_socket_ = asked_for_socket_ || script_asks_for_socket(*script);
      return {"/bin/sh", "-c", expand(*script, Place::script)};
    }
    auto list = std::get<std::vector<std::string>>(command);
    for (std::string& argument : list) {
      argument = expand(argument, Place::argument);
    }
    return list;
  }

  // For a check: whether rouse will give a variable some value.
  void give(const std::string& name, bool given) {
    if (given) {
      given_.emplace(name, "");
    } else {
      given_.erase(name);
    }
  }

  // Whether anything so far has named a SOCKET that the service does not define.
  [[nodiscard]] bool asked_for_socket() const { return asked_for_socket_; }

 private:
  enum class Place : uint8_t { value, argument, script };

  void define(VariableDefinition definition) {
    by_name_[definition.name].push_back(definitions_.size());
    definitions_.push_back(std::move(definition));
  }

  [[nodiscard]] bool script_asks_for_socket(std::string_view script) const {
    const size_t at = script.find("${SOCKET}");
    return at != std::string_view::npos && !script.substr(0, at).ends_with('$') &&
           !by_name_.contains("SOCKET") && !assigns_socket(script);
  }

  std::string expand(std::string_view text, Place place) {
    std::string filled;
    while (!text.empty()) {
      const std::optional<VariableReference> reference = reference_at(text);
      size_t taken = 1;
      if (text.starts_with("$${") ||
          (text.front() == '$' && starts_with_bare_port(text.substr(1)))) {
        filled += '$';
        taken = 2;
      } else if (reference) {
        taken = reference->size;
        filled += substitute(std::string(reference->name), place).value_or(text.substr(0, taken));
      } else {
        if (text.starts_with("${") && place != Place::script) {
          refuse_other_form(place);
        }
        filled += text.front();
      }
      text.remove_prefix(taken);
    }
    return filled;
  }

  // An argument may be a script for `sh -c`, in which such forms are at home.
  void refuse_other_form(Place place) {
    constexpr const char* advice =
        R"(has a "${" that is not of the form ${NAME}; write "$${" for a literal "${")";
    on_problem_(place == Place::value ? Diagnostic::Severity::error : Diagnostic::Severity::warning,
                current(), advice);
  }

  std::optional<std::string_view> substitute(const std::string& name, Place place) {
    // A script gets the others from its shell, which does not read their values as code.
    if (place == Place::script && name != "PORT") {
      return std::nullopt;
    }
    try {
      if (const std::optional<std::string_view> value = look_up(name)) {
        return value;
      }
      refuse(fmt::format(R"(the variable {} is not set, in env, env_file or rouse's environment; )"
                         R"(write "$${{" for a literal "${{")",
                         quote(name)));
    } catch (const format::BadValue& bad) {
      refuse(bad.what());
    }
    return std::nullopt;
  }

  // Unset if there is no such variable. Throws format::BadValue.
  std::optional<std::string_view> look_up(const std::string& name) {
    std::optional<std::string_view> value;
    if (VariableDefinition* definition = definition_of(name)) {
      if (std::ranges::count(chain_, definition) > 0) {
        throw format::BadValue(fmt::format("{} and {} are defined by each other",
                                           quote(current()->name), quote(name)));
      }
      if (!definition->value && chain_.size() == longest_variable_chain) {
        throw format::BadValue(
            fmt::format("ends a chain of over {} variables", longest_variable_chain));
      }
      value = value_of(*definition);
    } else if (const auto given = given_.find(name); given != given_.end()) {
      asked_for_socket_ = asked_for_socket_ || name == "SOCKET";
      value = given->second;
    } else {
      // Nothing changes rouse's environment, and secure_getenv() would hide it under capabilities.
      const char* inherited = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe)
      value = inherited != nullptr ? std::optional<std::string_view>(inherited) : std::nullopt;
    }
    substituted_ += value ? value->size() : 0;
    if (value && substituted_ > most_substituted_bytes) {
      throw format::BadValue(
          fmt::format("the service's variables come to over {} MiB", most_substituted_bytes >> 20));
    }
    return value;
  }

  // In its own value a name means what it would without that, as in PATH: "${PATH}:bin". And a line
  // of a file sees `env`, but no later line.
  VariableDefinition* definition_of(std::string_view name) {
    const auto named = by_name_.find(name);
    if (named == by_name_.end()) {
      return nullptr;
    }
    const std::vector<size_t>& places = named->second;
    VariableDefinition& last = definitions_[places.back()];
    const VariableDefinition* reader = current();
    if (reader == nullptr || (reader->name != name && !(reader->in_files && last.in_files))) {
      return &last;
    }
    const auto later = std::ranges::lower_bound(places, reader->in_files.value_or(places.back()));
    return later == places.begin() ? nullptr : &definitions_[*std::prev(later)];
  }

  const std::string& value_of(VariableDefinition& definition) {
    if (!definition.value) {
      chain_.push_back(&definition);
      definition.value = definition.in_files ? expand_line(definition.text)
                                             : expand(definition.text, Place::value);
      chain_.pop_back();
    }
    return *definition.value;
  }

  std::string expand_line(std::string_view text) {
    try {
      Interpolated line =
          interpolate(text, [this](const std::string& name) { return look_up(name); });
      if (line.left_out_unset) {
        on_problem_(Diagnostic::Severity::warning, current(),
                    fmt::format("the value names a variable that is not set, which counts as "
                                "empty, as in Docker Compose; {}",
                                Dotenv::dollar_advice));
      }
      return std::move(line.value);
    } catch (const format::BadValue& bad) {
      refuse(bad.what());
      return std::string(text);
    }
  }

  void refuse(const std::string& message) {
    on_problem_(Diagnostic::Severity::error, current(), message);
  }

  [[nodiscard]] const VariableDefinition* current() const {
    return chain_.empty() ? nullptr : chain_.back();
  }

  OnProblem on_problem_;
  std::map<std::string, std::string> given_;     // By rouse.
  std::vector<VariableDefinition> definitions_;  // The last of a name is the one in force.
  std::map<std::string_view, std::vector<size_t>> by_name_;
  std::vector<const VariableDefinition*> chain_;  // Those that are being expanded.
  size_t substituted_ = 0;
  bool asked_for_socket_ = false;
};

constexpr uint16_t stand_in_port = 65535;
constexpr std::string_view stand_in_socket = "/socket";

// Checks the references of one service.
struct ReferenceCheck {
  using NamedCommands = std::vector<std::pair<const char*, std::optional<Command>>>;

  // `commands` are the driver's own, beginning with the one that starts a backend.
  void run(const CommandEnvironment& environment, std::string_view socket, NamedCommands commands) {
    commands.emplace_back("ready.command", service.ready.command);
    if (service.doze) {
      add_steps(commands, "doze.pause", service.doze->pause);
      add_steps(commands, "doze.resume", service.doze->resume);
    }
    Expansion expansion(environment, stand_in_port, socket,
                        [this](const auto&... problem) { note(problem...); });
    expansion.give(devices_variable, has_devices);
    expansion.environment();
    for (const auto& [path, command] : commands) {
      if (command) {
        command_path = path;
        expansion.give("PID", driver == "process" && command_path.starts_with("doze."));
        expansion.arguments(*command);
      }
      expansion.give(devices_variable, false);
    }
  }

  static void add_steps(NamedCommands& commands, const char* path,
                        const std::vector<Doze::Step>& steps) {
    for (const Doze::Step& step : steps) {
      if (const auto* command = std::get_if<Command>(&step)) {
        commands.emplace_back(path, *command);
      }
    }
  }

  void note(Diagnostic::Severity severity, const VariableDefinition* place,
            const std::string& message) const {
    const auto add =
        severity == Diagnostic::Severity::error ? &Diagnostics::error : &Diagnostics::warn;
    if (place != nullptr && place->in_files) {
      std::invoke(add, report, lines[*place->in_files], "", message);
      return;
    }
    const std::string path = place == nullptr ? std::string(command_path)
                                              : fmt::format("{}.env.{}", driver, place->name);
    std::invoke(add, report, node.closest(path).position, path, message);
  }

  std::string_view driver;
  const Service& service;
  bool has_devices;
  const Node& node;
  std::span<const Position> lines;
  Diagnostics& report;
  std::string_view command_path{};
};

// It would be left as it is, or be empty to the shell, and the wake would fail for no clear reason.
bool has_bare_socket(const Process& driver) {
  const auto* script = std::get_if<std::string>(&driver.command);
  const std::vector<std::string> words =
      script != nullptr ? std::vector{*script} : std::get<std::vector<std::string>>(driver.command);
  const auto names_it = [](std::string_view text) {
    constexpr std::string_view bare = "$SOCKET";
    const size_t at = text.find(bare);
    return at != std::string_view::npos && !assigns_socket(text) &&
           (at + bare.size() == text.size() || !continues_variable_name(text[at + bare.size()]));
  };
  return std::ranges::any_of(words, names_it) && !driver.env.contains("SOCKET") &&
         std::ranges::count(driver.env_files.variables, "SOCKET", &FileVariable::name) == 0;
}

}  // namespace

Invocation invocation_of(const Command& command, const CommandEnvironment& environment,
                         uint16_t port, std::string_view socket) {
  Expansion expansion(environment, port, socket);
  const auto* list = std::get_if<std::vector<std::string>>(&command);
  Invocation invocation = expansion.environment();
  invocation.arguments = expansion.arguments(command);
  invocation.directory = environment.directory;
  invocation.written_program = list != nullptr ? list->at(0) : "";
  invocation.account = environment.user.account ? environment.user.account : default_account();
  return invocation;
}

bool listens_on_socket(const Process& driver) {
  Expansion expansion(driver, stand_in_port, stand_in_socket);
  expansion.environment();
  expansion.arguments(driver.command);
  return expansion.asked_for_socket();
}

bool is_variable_reference(std::string_view text) {
  const std::optional<VariableReference> reference = reference_at(text);
  return reference && reference->size == text.size();
}

void check_variables(const Service& service, bool has_devices, const Node& node,
                     std::span<const Position> lines, Diagnostics& report) {
  ReferenceCheck check{
      .driver = std::holds_alternative<Process>(service.driver) ? "process" : "commands",
      .service = service,
      .has_devices = has_devices,
      .node = node,
      .lines = lines,
      .report = report};
  if (const auto* process = std::get_if<Process>(&service.driver)) {
    const bool on_socket = listens_on_socket(*process);
    check.run(*process, on_socket ? stand_in_socket : "", {{"process.command", process->command}});
    if (!on_socket && has_bare_socket(*process)) {
      report.warn(node.closest("process.command").position, "process.command",
                  "has $SOCKET; to be given a Unix socket, write ${SOCKET}");
    }
  } else if (const auto* commands = std::get_if<Commands>(&service.driver)) {
    check.run(*commands, {},
              {{"commands.start", commands->start},
               {"commands.stop", commands->stop},
               {"commands.status", commands->status}});
  }
}

}  // namespace rouse::config
