#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/event/loop.h"
#include "base/process/child.h"

namespace rouse::activator {

// Runs a command again and again until it succeeds. Destroying this kills a run that is under way.
class ReadyCommand : NonCopyable {
 public:
  // `on_pass` is called once, never from the constructor, and may destroy this.
  ReadyCommand(Loop& loop, Invocation command, std::function<void()> on_pass);

  // "ready.command exited with status 1: the database system is starting up".
  [[nodiscard]] const std::string& last_result() const { return result_; }

 private:
  void run();
  void take(const Child::Result& result);
  void try_again(std::string result);

  Loop& loop_;
  Invocation command_;
  std::function<void()> on_pass_;
  Instant began_;
  std::string result_ = "ready.command has not ended yet";
  std::optional<Child> child_;
  Timer next_try_;
};

// A sentence that may hold such a result, cut off where it begins to quote the command.
std::string_view before_ready_output(std::string_view sentence);

}  // namespace rouse::activator
