#include "activator/drivers/commands/command_run.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "activator/drivers/commands/output_relay.h"

namespace rouse::activator {
namespace {

constexpr Duration time_to_obey_a_signal = 2s;

}  // namespace

CommandRun::CommandRun(Loop& loop, const Log& log, OutputHistory& history, Order order,
                       OnEnd on_end)
    : log_(log),
      order_(std::move(order)),
      on_end_(std::move(on_end)),
      loop_(loop),
      began_(loop.now()),
      output_(
          loop, history, [this](std::string_view line) { log_.info("{}", line); },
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

CommandRun::CommandRun(Loop& loop, const Log& log, OutputHistory& history, Order order,
                       const HandedCommand& handed, OnEnd on_end)
    : log_(log),
      order_(std::move(order)),
      on_end_(std::move(on_end)),
      loop_(loop),
      role_(handed.report >= 0 ? Role::heir : Role::over),
      cut_short_(handed.cut_short),
      output_(
          loop, history, [this](std::string_view line) { log_.info("{}", line); },
          order_.command.secret_filter()),
      output_relay_(handed.relay),
      report_(handed.report),
      timer_(loop, [] {}) {
  output_.take_over(handed.output);
  if (handed.output.pipe >= 0) {
    pipe_.emplace(loop, Descriptor(handed.output.pipe),
                  [this](std::string_view data) { output_.add(data); });
  }
  watch_report();
}

HandedCommand CommandRun::hand_over() {
  if (role_ == Role::parent && !report_) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot hand over " + order_.name);
    }
    report_ = Descriptor(ends[0]);
    reports_far_end_ = Descriptor(ends[1]);
  }
  return {.output = output_.hand_over(pipe_ ? pipe_->read_end() : -1),
          .relay = output_relay_.get(),
          .report = reports_far_end_ ? reports_far_end_.get() : report_.get(),
          .cut_short = cut_short_};
}

void CommandRun::let_go(std::function<void()> on_end) {
  pipe_.reset();
  output_relay_ = {};
  output_.take_over({});
  on_end_ = [on_end = std::move(on_end)](const std::optional<Failure>& /*failure*/) { on_end(); };
  if (std::exchange(reports_far_end_, {})) {
    watch_report();
  } else {
    finish();
  }
}

void CommandRun::watch_report() {
  if (report_) {
    report_poll_.emplace(loop_, report_.get(), [this](int /*events*/) { read_report(); });
    report_poll_->watch(UV_READABLE);
  }
}

void CommandRun::read_report() {
  std::array<char, 4096> packet{};
  ssize_t count = 0;
  do {  // That error comes ahead of the last message, and has ended the poll.
    count = ::recv(report_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  } while (count < 0 && errno == ECONNRESET);
  if (count < 0 && errno == EAGAIN) {
    return;
  }
  if (count > 0 && role_ == Role::parent) {
    cut_short();
    return;
  }
  fault_ = count > 0 ? std::string(packet.begin() + 1, packet.begin() + count)
                     : order_.name + " was run by a rouse process that has died";
  finish();
}

void CommandRun::cut_short() {
  cut_short_ = true;
  if (process_ && last_signal_ == 0) {
    escalate();
  } else if (role_ == Role::heir) {
    ::send(report_.get(), "!", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

void CommandRun::kill() const {
  if (process_) {
    process_->signal_group(SIGKILL);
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
                         describe(loop_.now() - began_));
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
  if (report_ && role_ == Role::parent) {
    const std::string report = ":" + fault_;
    ::send(report_.get(), report.data(), report.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
  role_ = Role::over;
  if (report_poll_) {
    report_poll_->watch(0);
  }
  report_ = {};
  reports_far_end_ = {};
  timer_.stop();
  process_.reset();
  const Failure failure{.cause = fault_, .output = output_tail()};
  std::exchange(on_end_, nullptr)(fault_.empty() ? std::nullopt : std::optional(failure));
}

}  // namespace rouse::activator
