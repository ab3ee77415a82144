#include "conformance/support/harness/child.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "base/process/process_table.h"
#include "base/text/text.h"

namespace rouse::conformance {
namespace {

std::vector<std::string> environment_lines(Environment environment) {
  // Whatever file a test runs, and however it starts rouse, no public CA hears of it.
  environment["ROUSE_ACME_LOCAL_ONLY"] = "1";
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    std::string_view value = *entry;
    const std::string_view name = take_until(value, '=');
    environment.emplace(name, value);
  }
  std::vector<std::string> lines;
  for (const auto& [name, value] : environment) {
    lines.emplace_back(name).append("=").append(value);
  }
  return lines;
}

std::vector<char*> for_exec(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

Descriptor open_stream(const std::filesystem::path& path) {
  const int fd = ::open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (fd < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot open " + path.string());
  }
  return Descriptor(fd);
}

}  // namespace

Child::Child(const Arguments& command, const Environment& environment,
             const std::filesystem::path& directory) {
  Arguments words = command;
  std::vector<std::string> variables = environment_lines(environment);
  const std::vector<char*> argv = for_exec(words);
  const std::vector<char*> envp = for_exec(variables);
  const Descriptor input = open_stream("/dev/null");
  const Descriptor output = open_stream(streams_.path() / "output");
  const Descriptor errors = open_stream(streams_.path() / "errors");

  pid_ = ::fork();
  if (pid_ < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start " + command.front());
  }
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(input.get(), STDIN_FILENO);
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(errors.get(), STDERR_FILENO);
    if (::chdir(directory.c_str()) == 0) {
      ::execvpe(argv.front(), argv.data(), envp.data());
    }
    ::_exit(127);
  }
}

Child::~Child() {
  if (running()) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

void Child::signal(int number) {
  if (running() && ::kill(pid_, number) == 0 && number == SIGSTOP) {
    siginfo_t change{};
    ::waitid(P_PID, static_cast<id_t>(pid_), &change, WSTOPPED | WEXITED | WNOWAIT);
  }
}

bool Child::running() {
  if (int status = 0; !status_ && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

int Child::wait(Duration limit) {
  if (!eventually([this] { return !running(); }, limit) || !status_) {
    throw std::runtime_error("a program did not exit; it wrote:\n" + output() + errors());
  }
  return *status_;
}

Outcome run(const Arguments& command, const Environment& environment,
            const std::filesystem::path& directory, Duration limit) {
  Child child(command, environment, directory);
  return {.status = child.wait(limit), .output = child.output(), .errors = child.errors()};
}

bool is_alive(pid_t pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string stat;
  std::getline(file, stat);
  // The state alone is the first thread's, and the others may still hold the process's sockets.
  const std::optional<ProcessEntry> entry = ProcessEntry::parse(stat);
  return entry && !entry->zombie;
}

}  // namespace rouse::conformance
