#pragma once

#include <functional>
#include <string>

#include "base/process/invocation.h"
#include "base/process/output_pipe.h"
#include "base/process/spawned.h"

namespace rouse {

// A command that runs to its end, in a session of its own and with /dev/null as its input.
// Destroying it before then kills its process group.
class Child : NonCopyable {
 public:
  // Of each stream. What comes after it is dropped.
  static constexpr size_t output_limit = size_t{1} << 20;

  struct Result {
    ExitStatus status;
    std::string output;
    std::string errors;  // Its standard error.
  };

  // Throws std::system_error, which names the program, if it cannot be started. `on_exit` is called
  // once, from the loop, and may destroy the Child.
  Child(Loop& loop, const Invocation& invocation, std::function<void(Result)> on_exit);
  ~Child();

 private:
  void finish(ExitStatus status);

  std::function<void(Result)> on_exit_;
  Result result_;
  OutputPipe output_;
  OutputPipe errors_;
  Spawned process_;
};

}  // namespace rouse
