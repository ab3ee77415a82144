#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/non_copyable.h"
#include "base/process/account.h"
#include "base/text/secrets.h"

namespace rouse {

// A program to run.
struct Invocation {
  std::vector<std::string> arguments;      // The first is the program, which is looked up in PATH.
  std::map<std::string, std::string> env;  // Laid over rouse's own.
  std::filesystem::path directory;         // Empty for rouse's own.
  std::string
      written_program;  // The first argument before variables were put in, if it may differ.
  std::optional<Account> account{};    // Unset for rouse's own.
  std::vector<std::string> secrets{};  // Values to hide, whatever their variables' names.

  // For messages, which must show neither a secret nor a variable's value.
  [[nodiscard]] std::string program_name() const;
  // The whole environment, as "NAME=value".
  [[nodiscard]] std::vector<std::string> environment() const;
  // For what it prints.
  [[nodiscard]] SecretFilter secret_filter() const { return SecretFilter(environment(), secrets); }
  bool operator==(const Invocation&) const = default;
};

// How a process ended.
struct ExitStatus {
  int code = 0;
  int signal = 0;  // Not 0 if one killed it.

  [[nodiscard]] bool success() const { return code == 0 && signal == 0; }
  // "exited with status 1" or "was killed by SIGSEGV".
  [[nodiscard]] std::string text() const;
};

// Strings in the form that exec takes.
class ExecStrings : NonCopyable {
 public:
  explicit ExecStrings(std::vector<std::string> strings);

  char** get() { return pointers_.data(); }

 private:
  std::vector<std::string> strings_;
  std::vector<char*> pointers_;
};

}  // namespace rouse
