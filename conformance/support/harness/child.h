#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "conformance/support/harness/folder.h"
#include "conformance/support/harness/wait.h"

namespace rouse::conformance {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;  // On top of the test's own.

// A running program whose output is kept. It outlives neither this object nor the thread that
// started it.
class Child : NonCopyable {
 public:
  explicit Child(const Arguments& command, const Environment& environment = {},
                 const std::filesystem::path& directory = ".");
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  // After SIGSTOP it returns once every thread has stopped.
  void signal(int number);
  [[nodiscard]] bool running();
  // The exit status, or 128 plus the signal that ended it. Throws if it runs on past `limit`.
  int wait(Duration limit = wait_limit);

  [[nodiscard]] std::string output() const { return streams_.read("output"); }
  [[nodiscard]] std::string errors() const { return streams_.read("errors"); }

 private:
  Folder streams_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

// Runs a program to its end.
Outcome run(const Arguments& command, const Environment& environment = {},
            const std::filesystem::path& directory = ".", Duration limit = 4 * wait_limit);

// Whether any process, a child or not, is still there and no zombie.
[[nodiscard]] bool is_alive(pid_t pid);

}  // namespace rouse::conformance
