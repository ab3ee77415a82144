#pragma once

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>

#include "activator/drivers/local/machine_mark.h"
#include "base/time/time.h"

// What rouse and a supervisor agree on. They share a packet socket, whose end tells each that the
// other has gone.
//
// A supervisor outlives upgrades, so this is a stored format. Fields and kinds are only ever added,
// at the end: a reader keeps its defaults for what a message lacks, and passes over the rest.
namespace rouse::activator {

// A supervisor's descriptors, of which the command inherits the first three.
enum SupervisorDescriptor : uint8_t {
  command_input_fd,
  command_output_fd,
  command_errors_fd,
  supervisor_link_fd,
  // The other ends of the command's pipes, so that those stay open even when rouse has gone.
  input_writer_fd,
  output_reader_fd,
  supervisor_descriptor_count,
};

// To the supervisor: all that it must know to stop the command, with or without rouse. Each
// replaces the last.
struct SupervisorOrder {
  Duration stop_timeout{};
  MachineMark orphan_mark = 0;  // To hold once rouse has gone, for the next rouse to see.
  uint32_t stop = 0;            // 1 to begin now. It is this wide to leave no padding to send.
  int32_t stop_signal = SIGTERM;
  std::array<char, 112> socket_folder{};  // If not empty, to remove once all of it has gone.
  uint64_t frozen = 0;  // 1 if it may be, and so must be thawed before a stop without rouse.
};

// From the supervisor.
struct SupervisorNote {
  enum class Kind : uint8_t {
    started,  // The value is the command's process ID.
    exited,   // Its wait status.
    killing,  // The stop timeout has passed.
    // The others have an errno.
    bad_directory,
    bad_program,
    bad_interpreter,
    no_supervisor,
    bad_user,
  };

  Kind kind{};
  int value = 0;
};

static_assert(offsetof(SupervisorOrder, orphan_mark) == 8 &&
              offsetof(SupervisorOrder, stop) == 16 &&
              offsetof(SupervisorOrder, stop_signal) == 20 &&
              offsetof(SupervisorOrder, frozen) == 136 && offsetof(SupervisorNote, value) == 4 &&
              static_cast<int>(SupervisorNote::Kind::bad_user) == 7);

// The end of the other side is noticed on receiving, so a failure here needs no handling.
template <typename Message>
void send_on_link(int link, const Message& message) {
  if (link >= 0) {
    ::send(link, &message, sizeof(message), MSG_NOSIGNAL | MSG_DONTWAIT);
  }
}

// Hands `take` each message that is waiting. False if the other side has gone.
template <typename Message>
[[nodiscard]] bool receive_on_link(int link, const auto& take) {
  while (true) {
    Message message;
    const ssize_t count = ::recv(link, &message, sizeof(message), MSG_DONTWAIT);
    if (count > 0) {
      take(message);
    } else if (count == 0 || errno != ECONNRESET) {  // That error comes ahead of the last messages.
      return count != 0;
    }
  }
}

}  // namespace rouse::activator
