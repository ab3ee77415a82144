#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

// The one description of rouse's commands. The parser, the help, the man page and the completion
// all follow it.
namespace rouse::app {

enum class Verb : uint8_t {
  run,
  check,
  status,
  why,
  logs,
  wake,
  sleep,
  restart,
  reload,
  upgrade,
  can_uninstall,
  completion,
  help,
};

// What a word of the command line stands for.
enum class Operand : uint8_t {
  none,
  address,
  command,
  duration,
  file,
  namespace_name,
  port,
  service,
  services,  // Any number.
  shell,
  state,
};

struct Option {
  std::string_view name;
  Operand value;
  std::string_view help;
  std::string_view letter{};  // Its short form, such as "-c".
};

struct Subcommand {
  Verb verb;
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> forms;  // What may follow the name.
  Operand operand = Operand::none;
  std::vector<Option> options{};
  std::string_view details{};
  std::string_view example{};

  // By its name or its letter. Null if it has none such.
  [[nodiscard]] const Option* option(std::string_view word) const;
};

inline constexpr std::string_view program_summary =
    "an activating reverse proxy: it holds a request, wakes its backend, and forwards it";
inline constexpr std::array<std::string_view, 3> shell_names{"bash", "zsh", "fish"};

std::span<const Subcommand> subcommands();
// Null if there is none.
const Subcommand* find_subcommand(std::string_view name);

// "FILE".
std::string_view placeholder_of(Operand operand);
// All that it can be, or nothing if that is not a fixed list.
std::vector<std::string_view> choices_of(Operand operand);

}  // namespace rouse::app
