#pragma once

#include <csignal>

#include "conformance/support/harness/harness.h"

namespace rouse::conformance {

// A test_backend that shell scripts start and stop, as the commands driver does it. Whatever is
// left of it is killed at the end, so declare it before the Rouse.
class Daemon {
 public:
  static constexpr const char* launch = R"("$BACKEND" & echo $! > pid)";
  // An orphan may stay a zombie, for want of an init that reaps it.
  static constexpr const char* alive = R"(grep -qs '^State:.[^Z]' /proc/$(cat pid)/status)";

  struct Scripts {
    std::string start = launch;
    std::string stop = halt();
    std::string status;  // Empty for none.
    std::string more;    // Further settings, in flow style.
    std::string host = "127.0.0.1";
  };

  static std::string halt() {
    return fmt::format("kill $(cat pid) && while {}; do sleep 0.01; done", alive);
  }

  Daemon() {
    // Bound and never listening, this keeps the port from others. The backend can still bind it.
    const int on = 1;
    NativeAddress native = SocketAddress{.ip = Ip::loopback_v4()}.native();
    ::setsockopt(reservation_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
    EXPECT_EQ(::bind(reservation_.get(), native.get(), native.size), 0);
    ::getsockname(reservation_.get(), native.get(), &native.size);
    address = SocketAddress::from_native(native.get());
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() {
    if (running()) {
      ::kill(pid(), SIGKILL);
    }
  }

  // For a service's YAML. `start` and `stop` each add their name to calls() first.
  [[nodiscard]] std::string driver(const Scripts& scripts) const {
    return fmt::format(
        "commands: {{start: {}, stop: {}, status: {}, endpoint: '{}:{}', directory: '{}', "
        "env: {{BACKEND: '{}', JOURNAL: '{}'}}, {}}}",
        quoted("printf 'start ' >> calls; " + scripts.start),
        quoted("printf 'stop ' >> calls; " + scripts.stop),
        scripts.status.empty() ? "null" : quoted(scripts.status), scripts.host, address.port,
        folder.path().string(), backend_program(), journal.path(), scripts.more);
  }
  [[nodiscard]] std::string driver() const { return driver(Scripts()); }

  [[nodiscard]] std::string calls() const { return folder.read("calls"); }
  [[nodiscard]] bool gets(const std::string& expected) const {
    return eventually([&] { return calls() == expected; });
  }
  [[nodiscard]] pid_t pid(const std::string& file = "pid") const {
    return std::stoi("0" + folder.read(file));
  }
  [[nodiscard]] bool running() const { return pid() != 0 && is_alive(pid()); }

  Journal journal;
  Folder folder;
  SocketAddress address;

 private:
  static std::string quoted(const std::string& script) {
    const std::string list = yaml_list({script});
    return list.substr(1, list.size() - 2);
  }

  Descriptor reservation_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace rouse::conformance
