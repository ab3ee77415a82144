#include "activator/drivers/process/supervisor.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "activator/drivers/commands/output_relay.h"
#include "activator/drivers/local/local_socket.h"
#include "activator/drivers/process/supervisor_link.h"
#include "activator/drivers/process/termination.h"
#include "activator/probe/port_owner.h"
#include "base/descriptor.h"
#include "base/process/freezer.h"
#include "base/process/process_table.h"
#include "base/process/run_as.h"
#include "base/text/text.h"
#include "base/time/backoff.h"
#include "base/time/time.h"

namespace rouse::activator {
namespace {

// launch_under_supervisor() has made this process a subreaper, and blocked its signals for good.
class Supervisor {
 public:
  explicit Supervisor(pid_t command) : command_(command), termination_(command) {
    sigset_t exits{};
    ::sigemptyset(&exits);
    ::sigaddset(&exits, SIGCHLD);
    exits_ = Descriptor(::signalfd(-1, &exits, SFD_NONBLOCK));
  }

  void run() {
    Instant next_step = end_of_time;
    while (reap()) {
      if (stage_ != Stage::running && now() >= next_step) {
        next_step = advance_stop();
      }
      if (wait_until(stage_ == Stage::running ? end_of_time : next_step)) {
        next_step = {};
      }
    }
    if (order_.socket_folder.front() != '\0') {
      remove_socket_folder(order_.socket_folder.data());
    }
  }

 private:
  enum class Stage : uint8_t { running, terminating, killing };

  static Instant now() { return std::chrono::steady_clock::now(); }

  // Whether any descendant is left.
  [[nodiscard]] bool reap() const {
    int status = 0;
    while (const pid_t child = ::waitpid(-1, &status, WNOHANG)) {
      if (child < 0) {
        return false;
      }
      if (child == command_) {
        send_on_link(link_.get(),
                     SupervisorNote{.kind = SupervisorNote::Kind::exited, .value = status});
      }
    }
    return true;
  }

  // Whether a child has exited or an order has come.
  bool wait_until(Instant deadline) {
    // Once rouse has gone, a command whose output nobody read would stall before it had saved.
    std::array<pollfd, 3> sources{{{.fd = link_.get(), .events = POLLIN},
                                   {.fd = exits_.get(), .events = POLLIN},
                                   {.fd = link_ ? -1 : int{output_reader_fd}, .events = POLLIN}}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
    ::poll(sources.data(), sources.size(),
           deadline == end_of_time ? -1 : static_cast<int>(std::max(left, 0ms).count()));
    if (link_ && sources[0].revents != 0) {
      take_orders();
    }
    for (const pollfd& source : std::span(sources).subspan(1)) {
      if (source.revents != 0) {
        std::array<char, 16384> discarded{};
        [[maybe_unused]] const ssize_t count =
            ::read(source.fd, discarded.data(), discarded.size());
      }
    }
    return sources[0].revents != 0 || sources[1].revents != 0;
  }

  void take_orders() {
    if (!receive_on_link<SupervisorOrder>(link_.get(),
                                          [this](const auto& order) { order_ = order; })) {
      link_ = {};
      set_mark(order_.orphan_mark);
      if (order_.frozen != 0) {
        thaw_descendants(::getpid());
      }
    }
    if (stage_ == Stage::running && (order_.stop != 0 || !link_)) {
      stage_ = Stage::terminating;
      stop_began_ = now();
    }
  }

  // Sends the signals that are due, and returns when to look again.
  Instant advance_stop() {
    const std::vector<ProcessEntry> processes = read_descendants(::getpid());
    const Instant time = now();
    const auto [half_time, full_time] = StopSchedule(stop_began_, order_.stop_timeout);
    if (stage_ == Stage::terminating) {
      terminate_processes(termination_.due(processes, time >= half_time, order_.stop_signal),
                          order_.stop_signal);
      if (time < full_time) {
        return std::min(time + pauses_.next(), time < half_time ? half_time : full_time);
      }
      stage_ = Stage::killing;
      pauses_.reset();
      send_on_link(link_.get(), SupervisorNote{.kind = SupervisorNote::Kind::killing});
    }
    // The group as one reaches a child that is being forked. Once empty, its ID may be another's.
    std::set<pid_t> targets;
    for (const ProcessEntry& process : processes) {
      targets.insert(process.group == command_ ? -command_ : process.pid);
    }
    for (const pid_t target : targets) {
      ::kill(target, SIGKILL);
    }
    return time + pauses_.next();
  }

  pid_t command_;  // Also its process group.
  Descriptor link_{supervisor_link_fd};
  Descriptor exits_;
  SupervisorOrder order_;  // The first is on the link before this process starts.
  Stage stage_ = Stage::running;
  Instant stop_began_;
  Termination termination_;
  // No signal tells of a process that is forked during a listing, or of a grandchild's exit.
  Backoff pauses_{50ms, 2s};
};

}  // namespace

std::optional<int> run_supervisor_if_asked(int argc, char** argv) {
  run_as_if_asked(argc, argv);
  const std::span arguments(argv, static_cast<size_t>(argc));
  if (arguments.size() == 1 && std::string_view(arguments[0]) == output_relay_name) {
    run_output_relay();
    return 0;
  }
  if (arguments.size() != 2 || std::string_view(arguments[0]) != supervisor_name) {
    return std::nullopt;
  }
  const auto command = parse_number<pid_t>(arguments[1]);
  if (!command) {
    return 2;
  }
  ::prctl(PR_SET_NAME, supervisor_name);
  Supervisor(*command).run();
  return 0;
}

}  // namespace rouse::activator
