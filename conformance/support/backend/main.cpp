// A backend for tests and benchmarks, with a thread for each connection and none of rouse's code.

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <exception>
#include <iostream>
#include <system_error>
#include <thread>

#include "conformance/support/backend/options.h"
#include "conformance/support/backend/routes.h"

namespace rouse::conformance {
namespace {

void sleep_through(Duration span) {
  std::this_thread::sleep_for(std::min<Duration>(span, 24h * 365));
}

void complain(const std::exception& error) {
  std::cerr << "test_backend: " + std::string(error.what()) + "\n";
}

// It ends without regard for running requests, so that a stop that comes too soon shows.
void exit_on_sigterm(const Options& options, const Recorder& recorder) {
  sigset_t signals{};
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGTERM);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, &options, &recorder] {
    int number = 0;
    ::sigwait(&signals, &number);
    recorder.record("term");
    sleep_through(options.exit_delay);
    recorder.record("exit");
    ::_exit(0);
  }).detach();
}

Descriptor listen_at_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM, 0));
  if (!socket || ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) < 0 ||
      ::listen(socket.get(), SOMAXCONN) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  return socket;
}

Descriptor listen_on(const Options& options) {
  if (!options.socket.empty()) {
    return listen_at_path(options.socket);
  }
  sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(options.port)};
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(options.port)};
  const bool is_v4 = ::inet_pton(AF_INET, options.bind.c_str(), &v4.sin_addr) == 1;
  if (!is_v4 && ::inet_pton(AF_INET6, options.bind.c_str(), &v6.sin6_addr) != 1) {
    throw std::invalid_argument("not an IP address: " + options.bind);
  }
  auto* address = is_v4 ? reinterpret_cast<sockaddr*>(&v4) : reinterpret_cast<sockaddr*>(&v6);
  socklen_t size = is_v4 ? sizeof(v4) : sizeof(v6);

  Descriptor socket(::socket(address->sa_family, SOCK_STREAM, 0));
  const int on = 1;
  if (!socket || ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
      ::bind(socket.get(), address, size) < 0 || ::listen(socket.get(), SOMAXCONN) < 0 ||
      ::getsockname(socket.get(), address, &size) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  const uint16_t port = ntohs(is_v4 ? v4.sin_port : v6.sin6_port);
  std::cout << "test_backend has port " << port << '\n' << std::flush;
  return socket;
}

[[noreturn]] void run_backend(const Options& given) {
  // Detached threads use these until the very end.
  static const Options options = given;
  static const Recorder recorder(options.journal);
  static Activity activity(recorder);
  exit_on_sigterm(options, recorder);
  recorder.record("start");
  raise_descriptor_limit();

  sleep_through(options.listen_delay);
  while (!options.listen_after.empty() && ::access(options.listen_after.c_str(), F_OK) != 0) {
    sleep_through(1ms);
  }
  // Dated before the call, since a client may connect before it returns.
  const Instant listening = std::chrono::steady_clock::now();
  const Descriptor listener = listen_on(options);
  const Instant ready_at = after(listening, options.warm_up);
  recorder.record("listen", listening);
  std::thread([ready_at] {
    sleep_through(options.warm_up);
    recorder.record("ready", ready_at);
  }).detach();

  while (true) {
    Descriptor socket(::accept(listener.get(), nullptr, nullptr));
    if (!socket) {
      throw std::system_error(errno, std::generic_category(), "cannot accept");
    }
    std::thread([client = Connection(std::move(socket), never), ready_at]() mutable {
      try {
        serve(client, recorder, activity, ready_at);
      } catch (const std::exception& error) {
        complain(error);
      }
    }).detach();
  }
}

}  // namespace
}  // namespace rouse::conformance

int main(int argc, char** argv) {
  using namespace rouse::conformance;
  try {
    run_backend(parse_options(std::span(argv, static_cast<size_t>(argc)).subspan(1)));
  } catch (const std::exception& error) {
    complain(error);
    ::_exit(1);
  }
}
