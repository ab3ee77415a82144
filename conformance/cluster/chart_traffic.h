#pragma once

#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "conformance/support/harness/harness.h"

// Clients that go on in the background while a test changes the cluster under them.
namespace rouse::conformance {

inline Request request_for(const std::string& host, const std::string& target = "/") {
  return {.target = target, .headers = {{"Host", host}}};
}

// A response that does not end by itself. A gap in it, or its end, fails the test.
class EndlessStream : NonCopyable {
 public:
  EndlessStream(const SocketAddress& address, const std::string& host);

  // Waits for more of it than any buffer on the way could have held back.
  [[nodiscard]] bool flows() const;

 private:
  void read_until(const std::stop_token& stop);

  Connection connection_;
  std::atomic<size_t> lines_ = 0;
  std::jthread reader_;
};

// POSTs, which nobody may repeat, on new and on kept connections. Any that fails fails the test.
class SteadyPosts : NonCopyable {
 public:
  SteadyPosts(const SocketAddress& address, const std::string& host);

  // Waits for some more to be answered.
  [[nodiscard]] bool flow() const;

 private:
  void post_until(const std::stop_token& stop, bool keep_alive);

  SocketAddress address_;
  Request request_;
  std::atomic<size_t> answered_ = 0;
  std::vector<std::jthread> clients_;
};

}  // namespace rouse::conformance
