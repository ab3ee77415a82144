#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/descriptor.h"
#include "base/event/poll.h"

namespace rouse {

// A pipe that a child writes to and a loop reads. Unlike libuv's own, which is a socket, a child
// can open it again as /dev/stdout.
class OutputPipe : NonCopyable {
 public:
  // Throws std::system_error. `on_data` must not destroy the pipe.
  OutputPipe(Loop& loop, std::function<void(std::string_view)> on_data);
  // Goes on reading a pipe that another process has made.
  OutputPipe(Loop& loop, Descriptor read_end, std::function<void(std::string_view)> on_data);

  // For the child. Close it once the child has it.
  Descriptor take_write_end() { return std::move(write_end_); }
  [[nodiscard]] int read_end() const { return read_end_.get(); }

  // Delivers all that has been written so far. The end of the pipe is no sign that a child has
  // exited, nor the reverse: its own children may hold the pipe too.
  void catch_up();

 private:
  void watch(Loop& loop);
  size_t read_some();

  std::function<void(std::string_view)> on_data_;
  Descriptor read_end_;
  Descriptor write_end_;
  std::optional<Poll> poll_;
};

}  // namespace rouse
