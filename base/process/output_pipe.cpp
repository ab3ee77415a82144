#include "base/process/output_pipe.h"

#include <sys/ioctl.h>

#include <array>

namespace rouse {

OutputPipe::OutputPipe(Loop& loop, std::function<void(std::string_view)> on_data)
    : on_data_(std::move(on_data)) {
  std::array<uv_file, 2> ends{};
  check_uv(uv_pipe(ends.data(), UV_NONBLOCK_PIPE, 0), "cannot make a pipe");
  read_end_ = Descriptor(ends[0]);
  write_end_ = Descriptor(ends[1]);
  watch(loop);
}

OutputPipe::OutputPipe(Loop& loop, Descriptor read_end,
                       std::function<void(std::string_view)> on_data)
    : on_data_(std::move(on_data)), read_end_(std::move(read_end)) {
  watch(loop);
}

void OutputPipe::watch(Loop& loop) {
  poll_.emplace(loop, read_end_.get(), [this](int /*events*/) { read_some(); });
  poll_->watch(UV_READABLE);
}

void OutputPipe::catch_up() {
  // Reading until it is empty would let a busy writer keep the loop here.
  int waiting = 0;
  ::ioctl(read_end_.get(), FIONREAD, &waiting);
  while (waiting > 0) {
    const size_t count = read_some();
    waiting = count == 0 ? 0 : waiting - static_cast<int>(count);
  }
}

size_t OutputPipe::read_some() {
  std::array<char, 16384> chunk{};
  const ssize_t count = ::read(read_end_.get(), chunk.data(), chunk.size());
  if (count == 0) {
    poll_->watch(0);
  }
  if (count <= 0) {
    return 0;
  }
  on_data_({chunk.data(), static_cast<size_t>(count)});
  return static_cast<size_t>(count);
}

}  // namespace rouse
