#include "activator/drivers/process/process_tree.h"

#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <system_error>
#include <utility>

#include "activator/drivers/local/preflight.h"
#include "base/process/process_table.h"
#include "base/text/printable.h"
#include "base/text/secrets.h"

namespace rouse::activator {
namespace {

constexpr Duration kill_timeout = 2s;

ExitStatus from_wait_status(int status) {
  return WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                             : ExitStatus{.code = WEXITSTATUS(status)};
}

std::string explain_exit(ExitStatus status) {
  const char* hint = "";
  if (status.success()) {
    hint = " (it must stay in the foreground)";
  } else if (status.code == 127) {
    hint = " (a shell's code for a command not found)";
  } else if (status.signal == SIGKILL) {
    hint = " (not by rouse; out of memory?)";
  }
  return fmt::format("the command {}{}", status.text(), hint);
}

}  // namespace

ProcessTree::ProcessTree(Loop& loop, const Log& log, OutputHistory& history, Invocation command,
                         const SupervisorOrder& order, Callbacks callbacks)
    : loop_(loop),
      log_(log),
      command_(std::move(command)),
      order_(order),
      callbacks_(std::move(callbacks)),
      output_(
          loop, history, [this](std::string_view line) { log_.info("{}", line); },
          command_.secret_filter()),
      pipe_(loop, [this](std::string_view data) { output_.add(data); }),
      supervisor_(launch_under_supervisor(command_, pipe_, order_)),
      notes_(loop, supervisor_.link.get(), [this](int /*events*/) { read_notes(); }) {
  notes_.watch(UV_READABLE);
}

ProcessTree::ProcessTree(Loop& loop, const Log& log, OutputHistory& history, Invocation command,
                         const SupervisorOrder& order, const HandedProcess& handed,
                         Callbacks callbacks)
    : loop_(loop),
      log_(log),
      command_(std::move(command)),
      order_(order),
      callbacks_(std::move(callbacks)),
      output_(
          loop, history, [this](std::string_view line) { log_.info("{}", line); },
          command_.secret_filter()),
      pipe_(loop, Descriptor(handed.output.pipe),
            [this](std::string_view data) { output_.add(data); }),
      supervisor_{.pid = handed.supervisor, .link = Descriptor(handed.link)},
      command_pid_(handed.command),
      notes_(loop, supervisor_.link.get(), [this](int /*events*/) { read_notes(); }) {
  order_.stop = handed.state == HandedProcess::State::stopping ? 1 : 0;
  if (!handed.frozen.empty()) {
    keep_frozen(handed.frozen, nullptr);
  }
  output_.take_over(handed.output);
  notes_.watch(UV_READABLE);
}

HandedProcess ProcessTree::hand_over() const {
  return {.state = stopping() ? HandedProcess::State::stopping : HandedProcess::State::running,
          .supervisor = supervisor_.pid,
          .command = command_pid_,
          .link = supervisor_.link.get(),
          .output = output_.hand_over(pipe_.read_end()),
          .frozen = frozen_processes()};
}

std::vector<pid_t> ProcessTree::frozen_processes() const {
  return frozen_ ? frozen_->processes() : std::vector<pid_t>();
}

void ProcessTree::freeze(std::function<void(std::optional<Failure>)> on_frozen) {
  keep_frozen(frozen_processes(), std::move(on_frozen));
  send_on_link(supervisor_.link.get(), order_);
}

// To freeze and page out again does no harm, and finishes what an earlier rouse began.
void ProcessTree::keep_frozen(std::vector<pid_t> frozen_already,
                              std::function<void(std::optional<Failure>)> on_frozen) {
  order_.frozen = 1;
  frozen_.emplace(loop_, FrozenTree::Order{.supervisor = supervisor_.pid,
                                           .frozen_already = std::move(frozen_already),
                                           .on_frozen = std::move(on_frozen),
                                           .on_paged_out = callbacks_.on_news});
}

void ProcessTree::thaw() {
  if (frozen_) {
    frozen_->thaw();
    frozen_.reset();
    order_.frozen = 0;
    send_on_link(supervisor_.link.get(), order_);
  }
}

std::optional<PagedOut> ProcessTree::paged_out() const {
  if (!frozen_) {
    return std::nullopt;
  }
  return frozen_->paged_out();
}

void ProcessTree::stop() {
  if (frozen_) {
    frozen_->end_freeze(Failure{.cause = "the backend has ended"});
  }
  thaw();
  if (std::exchange(order_.stop, 1) == 0) {
    send_on_link(supervisor_.link.get(), order_);
  }
}

void ProcessTree::set_stop(Duration timeout, int signal) {
  if (order_.stop_timeout != timeout || order_.stop_signal != signal) {
    order_.stop_timeout = timeout;
    order_.stop_signal = signal;
    send_on_link(supervisor_.link.get(), order_);
  }
}

// The end of the link says which supervisor is exiting. SIGCHLD would have every tree ask.
void ProcessTree::read_notes() {
  if (!receive_on_link<SupervisorNote>(supervisor_.link.get(),
                                       [this](SupervisorNote note) { take(note); })) {
    notes_.watch(0);
    reap_timer_.start_soon();
  }
}

void ProcessTree::take(SupervisorNote note) {
  const auto error = [&note] { return std::generic_category().message(note.value); };
  const std::string program = command_.program_name();
  switch (note.kind) {
    using enum SupervisorNote::Kind;
    case started:
      log_.debug("started process {}", note.value);
      command_pid_ = note.value;
      break;
    case killing:
      log_.warn("still running {} after SIG{} (stop_timeout); sending SIGKILL",
                describe(order_.stop_timeout), ::sigabbrev_np(order_.stop_signal));
      holdout_timer_.start(kill_timeout);
      break;
    case exited:
      fail(explain_exit(from_wait_status(note.value)));
      break;
    case bad_directory:
      fail(fmt::format("cannot enter the directory {}: {}", command_.directory.string(), error()));
      break;
    case bad_program:
      fail(fmt::format("cannot run {}: {}", program, error()));
      break;
    case bad_interpreter:
      fail(fmt::format("cannot run {}: {} ({})", program, error(), interpreter_advice));
      break;
    case bad_user:
      fail(fmt::format("cannot run {} as its user: {}", program, error()));
      break;
    case no_supervisor:
      fail(fmt::format("cannot run /proc/self/exe as the command's supervisor: {}", error()));
      break;
  }
}

void ProcessTree::fail(std::string cause) {
  if (stopping()) {
    return;
  }
  stop();
  pipe_.catch_up();
  output_.flush();
  callbacks_.on_failure({.cause = std::move(cause), .output = output_.tail()});
}

void ProcessTree::name_holdout() {
  for (const ProcessEntry& process : read_descendants(supervisor_.pid)) {
    if (!process.zombie) {
      holdout_ = fmt::format(
          "process {} ({}) has survived SIGKILL: it is another user's, or stuck in the kernel",
          process.pid, printable(process.name));
      log_.error("{}", holdout_);
      callbacks_.on_news();
      return;
    }
  }
}

void ProcessTree::reap_supervisor() {
  int status = 0;
  const pid_t reaped = ::waitpid(supervisor_.pid, &status, WNOHANG);
  if (reaped == 0) {
    reap_timer_.start(reap_pauses_.next());  // A process closes its files before it has exited.
    return;
  }
  // One from before an upgrade is another's child, so only a look can tell what it has left.
  const ExitStatus ending = from_wait_status(status);
  fail("the command's supervisor " + (reaped > 0 ? ending.text() : "has ended"));
  if (reaped > 0 && ending.success()) {
    finish();
  } else {
    sweep_.emplace(loop_, supervisor_.pid, command_pid_, order_.stop_timeout, order_.stop_signal,
                   [this] { finish(); });
  }
}

void ProcessTree::finish() {
  holdout_timer_.stop();
  pipe_.catch_up();
  output_.flush();
  std::exchange(callbacks_.on_gone, nullptr)();
}

}  // namespace rouse::activator
