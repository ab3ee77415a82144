#include "app/cli/completion.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "app/cli/commands.h"
#include "base/text/printable.h"
#include "base/text/text.h"

namespace rouse::app {
namespace {

constexpr std::string_view bash_completion = R"sh(# Completes rouse's commands in bash.
_rouse() {
    local line=${COMP_LINE:0:COMP_POINT} words word
    # Unlike COMP_WORDS, these are not split at : and =.
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    local kept=${words[-1]%"$2"}
    COMPREPLY=()
    while IFS=$'\t' read -r word _; do
        if [[ $word == :files ]]; then
            compopt -o default
        else
            COMPREPLY+=("${word#"$kept"}")
        fi
    done < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _rouse rouse
)sh";

constexpr std::string_view zsh_completion = R"sh(#compdef rouse
_rouse() {
    local -a lines
    lines=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
    if [[ $lines[1] == :files ]]; then
        compset -P '--*='
        _files
    else
        lines=("${(@)lines//:/\\:}")
        lines=(${lines/$'\t'/:})
        _describe rouse lines
    fi
}
if [[ $funcstack[1] == _rouse ]]; then _rouse "$@"; else compdef _rouse rouse; fi
)sh";

constexpr std::string_view fish_completion = R"sh(# Completes rouse's commands in fish.
function __rouse_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set words[1] (string replace -r '^~' $HOME -- $words[1])
    set -l lines ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    if test "$lines" = :files
        set -l flag (string match -r -- '^--[^=]*=' "$word")
        set -l path (string replace -r -- '^--[^=]*=' '' "$word")
        string join \n -- "$flag"(__fish_complete_path "$path" '')
    else
        string join \n -- $lines
    end
end
complete -c rouse -f -a '(__rouse_complete)'
)sh";

using Completions = std::map<std::string, std::string>;  // What each word means.

// The words between the command and the one that is being completed.
struct TypedSoFar {
  TypedSoFar(const Subcommand& command, std::span<const std::string> words) {
    for (std::string_view word : words) {
      if (awaited == nullptr && word.starts_with('-')) {
        const bool has_value = word.find('=') != std::string_view::npos;
        const Option* option = command.option(take_until(word, '='));
        awaited = option != nullptr && option->value != Operand::none ? option : nullptr;
        if (awaited == nullptr || !has_value) {
          continue;
        }
      }
      take(word);
    }
  }

  void take(std::string_view word) {
    if (awaited == nullptr) {
      has_operand = true;
    } else if (awaited->name == "--admin") {
      remote.admin = word;
    } else if (awaited->name == "--token-file") {
      remote.token_file = word;
    }
    awaited = nullptr;
  }

  RemoteCommand remote;
  const Option* awaited = nullptr;  // Its value comes next.
  bool has_operand = false;
};

Completions completions_among(Operand operand, const std::vector<ServiceView>& services) {
  Completions found;
  for (const ServiceView& service : services) {
    if (operand == Operand::namespace_name) {
      found.try_emplace(service.namespace_name);
    } else {
      found.try_emplace(service.environment, "environment");
      found[service.name] = printable(service.state);
    }
  }
  return found;
}

Completions completions_from_list(Operand operand) {
  Completions found;
  for (const std::string_view choice : choices_of(operand)) {
    found.emplace(choice, operand == Operand::command ? find_subcommand(choice)->summary : "");
  }
  return found;
}

Completions completions_of_options(const Subcommand& command) {
  Completions found{{"--help", "Describe this command"}};
  for (const Option& option : command.options) {
    found.emplace(option.name, option.help);
  }
  return found;
}

// bash puts a word on the command line as it is, and a name may come from any program's port.
bool needs_no_quotes(std::string_view word) {
  return !word.empty() && !word.starts_with(':') && std::ranges::all_of(word, [](char c) {
    return is_alphanumeric(c) || std::string_view("-_./:").find(c) != std::string_view::npos;
  });
}

std::string completion_lines(const Completions& all, std::string_view lead,
                             std::string_view begun) {
  std::string lines;
  for (const auto& [word, meaning] : all) {
    if (word.starts_with(begun) && needs_no_quotes(word)) {
      lines += fmt::format("{}{}{}{}\n", lead, word, meaning.empty() ? "" : "\t", meaning);
    }
  }
  return lines;
}

}  // namespace

std::string_view completion_script(std::string_view shell) {
  if (shell == "bash") {
    return bash_completion;
  }
  return shell == "zsh" ? zsh_completion : fish_completion;
}

std::string completions_of(
    std::span<const std::string> words,
    const std::function<std::vector<ServiceView>(const RemoteCommand&)>& list) {
  std::string_view begun = words.empty() ? std::string_view() : words.back();
  if (words.size() <= 1) {
    return completion_lines(begun.starts_with('-') ? Completions{{"--help", ""}, {"--version", ""}}
                                                   : completions_from_list(Operand::command),
                            "", begun);
  }
  const Subcommand* command = find_subcommand(words.front());
  if (command == nullptr) {
    return {};
  }
  const auto between = words.subspan(1, words.size() - 2);
  TypedSoFar typed(*command, between);
  std::string_view lead;  // "--state=".
  if (const size_t equals = begun.find('='); equals != std::string_view::npos) {
    typed.awaited = command->option(begun.substr(0, equals));
    lead = begun.substr(0, equals + 1);
    begun.remove_prefix(lead.size());
  }
  Operand operand =
      typed.has_operand && command->operand != Operand::services ? Operand::none : command->operand;
  operand = typed.awaited != nullptr ? typed.awaited->value : operand;
  if (operand == Operand::file || std::ranges::count(between, "--") > 0) {
    return ":files\n";
  }
  if (typed.awaited == nullptr && (begun.starts_with('-') || operand == Operand::none)) {
    return completion_lines(completions_of_options(*command), lead, begun);
  }
  const bool asks = operand == Operand::service || operand == Operand::services ||
                    operand == Operand::namespace_name;
  return completion_lines(
      asks ? completions_among(operand, list(typed.remote)) : completions_from_list(operand), lead,
      begun);
}

}  // namespace rouse::app
