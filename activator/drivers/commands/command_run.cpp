#include "activator/drivers/commands/command_run.h"

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "activator/drivers/commands/output_relay.h"

namespace rouse::activator {
namespace {

constexpr Duration time_to_obey_a_signal = 2s;

}  // namespace

CommandRun::CommandRun(Loop& loop, const Log& log, Order order, OnEnd on_end)
    : log_(log),
      order_(std::move(order)),
      on_end_(std::move(on_end)),
      clock_(loop),
      began_(loop.now()),
      output_(
          loop, [this](std::string_view line) { log_.info("{}", line); },
          order_.command.secret_filter()),
      timer_(loop, [this] { process_ ? escalate() : finish(); }) {
  try {
    pipe_.emplace(loop, [this](std::string_view data) { output_.add(data); });
    const Descriptor writer = pipe_->take_write_end();
    output_relay_ = start_output_relay(loop, *pipe_);
    process_.emplace(loop, order_.command,
                     std::array{Spawned::dev_null, writer.get(), writer.get()},
                     [this](ExitStatus status) { on_exit(status); });
    timer_.start(order_.timeout);
  } catch (const std::system_error& error) {
    fault_ = fmt::format("{}: {}", order_.name, error.what());
    timer_.start_soon();
  }
}

void CommandRun::cut_short() {
  cut_short_ = true;
  if (process_ && last_signal_ == 0) {
    escalate();
  }
}

std::string CommandRun::output_tail() {
  if (pipe_) {
    pipe_->catch_up();
  }
  output_.flush();
  return output_.tail();
}

void CommandRun::escalate() {
  if (last_signal_ == SIGKILL) {
    log_.error("{} has outlived SIGKILL, perhaps as another user; going on", order_.name);
    finish();
    return;
  }
  if (last_signal_ == 0) {
    fault_ = fmt::format("{} was still running after {}, and was ended", order_.name,
                         describe(clock_.now() - began_));
  }
  last_signal_ = last_signal_ == 0 ? SIGTERM : SIGKILL;
  process_->signal_group(last_signal_);
  timer_.start(time_to_obey_a_signal);
}

void CommandRun::on_exit(ExitStatus status) {
  if (last_signal_ != 0) {
    process_->signal_group(SIGKILL);
  } else if (!status.success()) {
    fault_ = fmt::format("{} {}", order_.name, status.text());
  }
  finish();
}

void CommandRun::finish() {
  timer_.stop();
  process_.reset();
  const Failure failure{.cause = fault_, .output = output_tail()};
  std::exchange(on_end_, nullptr)(fault_.empty() ? std::nullopt : std::optional(failure));
}

}  // namespace rouse::activator
