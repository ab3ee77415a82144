#include "app/upgrade/successor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "app/upgrade/packets.h"
#include "base/log/log.h"
#include "base/process/limits.h"
#include "base/process/private_capability.h"
#include "base/text/text.h"

namespace rouse::app {
namespace {

constexpr size_t most_printed_bytes = 16384;
constexpr int exit_by_signal = 128;  // Plus its number, as in a shell.
constexpr int exit_not_runnable = 126;

// The successor is a grandchild. Its parent only waits, to tell how it has ended, and is killed
// once it has taken over. That leaves it to systemd, which notices the exit only of its own
// children.
//
// Other threads may hold locks at the fork, so nothing here allocates.
[[noreturn]] void run_successor(const char* program, char** arguments, char** environment, int link,
                                int errors) {
  ::setsid();  // A terminal's signals reach it by way of the first process, and so only once.
  constexpr int first_free = successor_errors_fd + 1;
  const std::array moved{::fcntl(errors, F_DUPFD, first_free), ::fcntl(link, F_DUPFD, first_free),
                         ::fcntl(STDERR_FILENO, F_DUPFD, first_free)};
  for (int slot = STDERR_FILENO; const int descriptor : moved) {
    ::dup2(descriptor, slot++);
  }
  ::closefrom(first_free);
  restore_descriptor_limit(0);
  pass_on_nice_capability();
  const pid_t child = ::_Fork();
  if (child == 0) {
    sigset_t none{};
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execve(program, arguments, environment);
  }
  if (child <= 0) {
    const std::string_view cause = ::strerrordesc_np(errno);
    [[maybe_unused]] const ssize_t count = ::write(STDERR_FILENO, cause.data(), cause.size());
    ::_exit(exit_not_runnable);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  ::_exit(WIFSIGNALED(status) ? exit_by_signal + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

Successor::Successor(Loop& loop, std::filesystem::path program, const Invocation& invocation,
                     std::function<std::string()> hindrance, std::function<Parcel()> pack,
                     std::function<void(Outcome)> on_end)
    : program_(std::move(program)),
      hindrance_(std::move(hindrance)),
      pack_(std::move(pack)),
      on_end_(std::move(on_end)),
      errors_(loop,
              [this](std::string_view data) {
                printed_ += data.substr(0, most_printed_bytes - printed_.size());
              }),
      timer_(loop,
             [this] {
               fail(awaited_.empty()
                        ? "was not prepared to take over after " + describe(start_timeout)
                        : fmt::format("has waited {} for {}; try again", describe(start_timeout),
                                      awaited_));
             }),
      next_try_(loop, [this] { hand_over(); }) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a process");
  }
  link_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  const Descriptor writer = errors_.take_write_end();
  ExecStrings arguments(invocation.arguments);
  ExecStrings environment(invocation.environment());

  sigset_t all{};
  sigset_t before{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  parent_ = ::fork();
  if (parent_ == 0) {
    run_successor(program_.c_str(), arguments.get(), environment.get(), far_end.get(),
                  writer.get());
  }
  const int error = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (parent_ < 0) {
    throw std::system_error(error, std::generic_category(), "cannot start a process");
  }
  poll_.emplace(loop, link_.get(), [this](int /*events*/) { on_readable(); });
  poll_->watch(UV_READABLE);
  timer_.start(start_timeout);
}

Successor::~Successor() { end_parent(/*with_child=*/true); }

void Successor::on_readable() {
  const std::optional<std::string> packet = take_packet(link_.get());
  if (!packet) {
    return;
  }
  const message::Any news = read_message(*packet);
  if (packet->empty()) {
    fail("");
  } else if (const auto* failed = std::get_if<message::Failed>(&news)) {
    fail("cannot take over: " + failed->cause);
  } else if (std::holds_alternative<message::Prepared>(news)) {
    hand_over();
  }
}

// This blocks the control loop on purpose, for some milliseconds, while the workers serve on. What
// has been handed over then cannot change before it is known whose it is.
void Successor::hand_over() {
  awaited_ = hindrance_();
  if (!awaited_.empty()) {
    next_try_.start(5ms);
    return;
  }
  Outcome outcome;
  try {
    const Instant deadline = std::chrono::steady_clock::now() + handover_timeout;
    send_parcel(link_.get(), pack_(), deadline);
    message::Any answer = await_message(link_.get(), deadline);
    if (const auto* failed = std::get_if<message::Failed>(&answer)) {
      throw std::runtime_error(failed->cause);
    }
    if (!std::holds_alternative<message::Ready>(answer)) {
      throw std::runtime_error("its answer is malformed");
    }
    outcome.ready = std::get<message::Ready>(std::move(answer));
    send_message(link_.get(), message::Go{}, deadline);
  } catch (const std::runtime_error& error) {
    fail(fmt::format("cannot take over: {}", error.what()));
    return;
  }
  end_parent(/*with_child=*/false);
  errors_.catch_up();
  for (std::string_view warnings = trim(printed_); !warnings.empty();) {
    Log().warn("{}", take_until(warnings, '\n'));
  }
  poll_->watch(0);
  outcome.link = std::move(link_);
  std::exchange(on_end_, nullptr)(std::move(outcome));
}

// Without a cause it has exited.
void Successor::fail(const std::string& cause) {
  const ExitStatus status = end_parent(/*with_child=*/true);
  errors_.catch_up();
  const std::string_view printed = trim(printed_);
  std::exchange(on_end_, nullptr)(
      {.failure = fmt::format("{} {}{}{}", program_.string(), cause.empty() ? status.text() : cause,
                              printed.empty() ? "" : ":\n", printed)});
}

ExitStatus Successor::end_parent(bool with_child) {
  const pid_t parent = std::exchange(parent_, 0);
  if (parent == 0) {
    return {};
  }
  ::kill(parent, SIGKILL);
  if (with_child) {
    ::kill(-parent, SIGKILL);
  }
  int status = 0;
  while (::waitpid(parent, &status, 0) < 0 && errno == EINTR) {
  }
  const int code = WEXITSTATUS(status);
  return code > exit_by_signal ? ExitStatus{.signal = code - exit_by_signal}
                               : ExitStatus{.code = code};
}

}  // namespace rouse::app
