#include "activator/drivers/process/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <optional>
#include <system_error>

#include "activator/probe/port_owner.h"
#include "base/process/limits.h"
#include "base/process/run_as.h"

namespace rouse::activator {
namespace {

// The forked child starts the command first and only then becomes the supervisor, so a wake does
// not wait for rouse's shared libraries to load again. uv_spawn has no room for that step.
//
// Other threads may hold locks at the fork, so all that allocates is done beforehand.
class Launch : NonCopyable {
 public:
  using Descriptors = std::array<int, supervisor_descriptor_count>;

  Launch(const Invocation& command, const Descriptors& descriptors)
      : arguments_(command.arguments),
        environment_(command.environment()),
        directory_(command.directory.empty() ? "." : command.directory.string()),
        account_(command.account),
        descriptors_(descriptors) {
    sigset_t signals{};
    ::posix_spawnattr_init(&attributes_);
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(
        &attributes_, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawn_file_actions_addclosefrom_np(&actions_, supervisor_link_fd);
  }

  ~Launch() {
    ::posix_spawn_file_actions_destroy(&actions_);
    ::posix_spawnattr_destroy(&attributes_);
  }

  pid_t fork() {
    sigset_t all{};
    sigset_t before{};
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = ::fork();
    if (pid == 0) {
      run_in_child();
    }
    const int error = errno;
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (pid < 0) {
      throw std::system_error(error, std::generic_category(), "cannot start a process");
    }
    return pid;
  }

 private:
  using Kind = SupervisorNote::Kind;

  [[noreturn]] void run_in_child() {
    ::setsid();
    ::prctl(PR_SET_NAME, supervisor_name);
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    // If it was ignored, the kernel would reap the command unseen.
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
    arrange_descriptors();
    restore_descriptor_limit(0);

    char* const* const own_environment = environ;
    const pid_t command = spawn_command();
    send_on_link(supervisor_link_fd, SupervisorNote{.kind = Kind::started, .value = command});

    std::array<char, 16> number{};
    std::to_chars(number.begin(), number.end(), command);
    ::execle("/proc/self/exe", supervisor_name, number.data(), nullptr, own_environment);
    fail(Kind::no_supervisor, errno);
  }

  void arrange_descriptors() {
    // Each is first moved out of the way, as it may sit in another's slot.
    for (int& descriptor : descriptors_) {
      if (descriptor < supervisor_descriptor_count) {
        descriptor = ::fcntl(descriptor, F_DUPFD, supervisor_descriptor_count);
      }
    }
    for (int slot = 0; const int descriptor : descriptors_) {
      ::dup2(descriptor, slot++);
    }
    ::closefrom(supervisor_descriptor_count);
  }

  pid_t spawn_command() {
    if (::chdir(directory_.c_str()) != 0) {
      fail(Kind::bad_directory, errno);
    }
    environ = environment_.get();  // Its PATH is the one to search.
    if (account_) {
      return spawn_as_user();
    }
    pid_t pid = 0;
    if (const int error = ::posix_spawnp(&pid, *arguments_.get(), &actions_, &attributes_,
                                         arguments_.get(), environ)) {
      fail_to_exec(error);
    }
    return pid;
  }

  // posix_spawn cannot change the user. The supervisor keeps rouse's, out of the command's reach.
  pid_t spawn_as_user() {
    std::array<int, 2> ends{};
    const pid_t pid = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
    if (pid < 0) {
      fail(Kind::bad_program, errno);
    }
    if (pid == 0) {
      const ExecFailure failure = become_command();
      ::_exit(::write(ends[1], &failure, sizeof(failure)) > 0 ? 1 : 2);
    }
    ::close(ends[1]);
    if (ExecFailure failure; ::read(ends[0], &failure, sizeof(failure)) > 0) {
      ::waitpid(pid, nullptr, 0);
      if (failure.step == ExecFailure::Step::program) {
        fail_to_exec(failure.error);
      }
      fail(failure.step == ExecFailure::Step::user ? Kind::bad_user : Kind::bad_directory,
           failure.error);
    }
    return pid;
  }

  ExecFailure become_command() {
    ::setpgid(0, 0);
    for (int descriptor = supervisor_link_fd; descriptor < supervisor_descriptor_count;
         ++descriptor) {
      ::close(descriptor);
    }
    for (int signal = 1; signal < NSIG; ++signal) {
      static_cast<void>(std::signal(signal, SIG_DFL));
    }
    sigset_t none{};
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
    return exec_as(*account_, directory_.c_str(), arguments_.get());
  }

  [[noreturn]] void fail_to_exec(int error) {
    const char* program = *arguments_.get();
    const bool exists = std::strchr(program, '/') != nullptr && ::access(program, F_OK) == 0;
    fail(
        error == ENOEXEC || (error == ENOENT && exists) ? Kind::bad_interpreter : Kind::bad_program,
        error);
  }

  [[noreturn]] static void fail(Kind kind, int error) {
    send_on_link(supervisor_link_fd, SupervisorNote{.kind = kind, .value = error});
    ::_exit(1);
  }

  ExecStrings arguments_;
  ExecStrings environment_;
  std::string directory_;
  std::optional<Account> account_;
  Descriptors descriptors_;
  posix_spawnattr_t attributes_{};
  posix_spawn_file_actions_t actions_{};
};

}  // namespace

LaunchedSupervisor launch_under_supervisor(const Invocation& command, OutputPipe& output,
                                           const SupervisorOrder& order) {
  const auto check = [](int result) {
    if (result != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot start a process");
    }
  };
  std::array<int, 2> ends{};
  // Nothing is ever written to it. But esbuild and other watchers exit when their input ends.
  check(::pipe2(ends.data(), O_CLOEXEC));
  const Descriptor input(ends[0]);
  const Descriptor input_writer(ends[1]);
  check(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()));
  Descriptor own_end(ends[0]);
  const Descriptor supervisors_end(ends[1]);
  send_on_link(own_end.get(), order);
  const Descriptor writer = output.take_write_end();
  Launch launch(command, {input.get(), writer.get(), writer.get(), supervisors_end.get(),
                          input_writer.get(), output.read_end()});
  return {.pid = launch.fork(), .link = std::move(own_end)};
}

}  // namespace rouse::activator
