#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace rouse::proxy::test {

// A client's or a backend's end of a connection with rouse.
struct FarEnd {
  Descriptor socket;
  std::string output;  // All that it has been told to send.
  std::string input;
  uint16_t port = 0;  // A backend's.
  size_t sent = 0;
  size_t answered = 0;  // Requests.
  bool reading = true;
  bool ending = false;  // It half-closes once the output has left.
  bool output_ended = false;
  bool input_ended = false;

  // Sends up to `most` bytes, and reads what there is. Tells whether rouse may have noticed.
  bool move(size_t most) {
    bool moved = false;
    if (socket && sent < output.size()) {
      const ssize_t count =
          ::send(socket.get(), &output[sent], std::min(most, output.size() - sent), MSG_NOSIGNAL);
      moved = count > 0;
      sent += moved ? static_cast<size_t>(count) : 0;
    } else if (socket && ending) {
      ending = false;
      output_ended = true;
      moved = ::shutdown(socket.get(), SHUT_WR) == 0;
    }
    return (reading && receive()) || moved;
  }

  bool receive() {
    static std::array<char, size_t{64} << 10> space;
    if (!socket || input_ended) {
      return false;
    }
    const ssize_t count = ::recv(socket.get(), space.data(), space.size(), 0);
    input_ended = count == 0 || (count < 0 && errno != EAGAIN);
    input.append(space.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
    return count > 0;
  }
};

}  // namespace rouse::proxy::test
