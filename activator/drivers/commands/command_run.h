#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "activator/drivers/local/output_log.h"
#include "activator/drivers/scale_target.h"
#include "base/log/log.h"
#include "base/process/output_pipe.h"
#include "base/process/spawned.h"

namespace rouse::activator {

// One run of a command that is meant to end, and whose daemons are meant to outlive it and rouse.
// Their output is logged for as long as this lives. Destroying it ends nothing.
class CommandRun : NonCopyable {
 public:
  struct Order {
    std::string name;  // "commands.start".
    Invocation command;
    Duration timeout;
  };
  using OnEnd = std::function<void(const std::optional<Failure>&)>;

  // `on_end` is called once, never from the constructor, and may destroy the CommandRun.
  CommandRun(Loop& loop, const Log& log, OutputHistory& history, Order order, OnEnd on_end);
  // Goes on with a run that an earlier rouse began. That process times it, and reports its end.
  CommandRun(Loop& loop, const Log& log, OutputHistory& history, Order order,
             const HandedCommand& handed, OnEnd on_end);

  // As in LocalDriver. After let_go(), `on_end` only says that nothing is left to do here.
  [[nodiscard]] HandedCommand hand_over();
  void let_go(std::function<void()> on_end);

  // Ends the command and its process group, as the timeout does.
  void cut_short();
  // At once, for an owner that will not wait for its end.
  void kill() const;
  [[nodiscard]] bool was_cut_short() const { return cut_short_; }
  [[nodiscard]] std::string output_tail();

 private:
  enum class Role : uint8_t { parent, heir, over };

  void escalate();
  void on_exit(ExitStatus status);
  void finish();
  void watch_report();
  void read_report();

  const Log& log_;
  Order order_;
  OnEnd on_end_;
  Loop& loop_;
  Role role_ = Role::parent;
  Instant began_;
  std::string fault_;
  bool cut_short_ = false;
  int last_signal_ = 0;
  OutputLog output_;
  std::optional<OutputPipe> pipe_;
  Descriptor output_relay_;
  std::optional<Spawned> process_;
  // A packet socket between its parent and the process that has taken it over. The parent sends
  // the fault after one byte, and the other sends a byte to cut it short.
  Descriptor report_;
  Descriptor reports_far_end_;  // Until the upgrade has happened.
  std::optional<Poll> report_poll_;
  Timer timer_;
};

}  // namespace rouse::activator
