#include "base/net/splice_pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

namespace rouse {
namespace {

constexpr size_t pipe_bytes = size_t{1} << 20;
constexpr int pipes_per_thread = 8;
// Half of what Linux lets one user have. Past that, every new pipe of the user's would be tiny.
constexpr int most_large_pipes = 32;

std::atomic<int>& large_pipes() {
  static std::atomic<int> count;
  return count;
}

struct PipeStock {
  std::vector<std::unique_ptr<SplicePipe>> spare;
  int lent = 0;
};

PipeStock& pipe_stock() {
  static thread_local PipeStock stock;
  return stock;
}

}  // namespace

SplicePipe::Loan SplicePipe::borrow() {
  PipeStock& stock = pipe_stock();
  if (stock.spare.empty()) {
    std::array<int, 2> ends{};
    if (stock.lent >= pipes_per_thread || ::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) < 0) {
      return nullptr;
    }
    SplicePipe& pipe = *stock.spare.emplace_back(std::make_unique<SplicePipe>());
    pipe.read_end_ = Descriptor(ends[0]);
    pipe.write_end_ = Descriptor(ends[1]);
    // A small one only takes more calls.
    pipe.large_ =
        large_pipes() < most_large_pipes && ::fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes) > 0;
    large_pipes() += pipe.large_ ? 1 : 0;
  }
  Loan loan(stock.spare.back().release());
  stock.spare.pop_back();
  ++stock.lent;
  return loan;
}

SplicePipe::~SplicePipe() { large_pipes() -= large_ ? 1 : 0; }

void SplicePipe::GiveBack::operator()(SplicePipe* pipe) const {
  std::unique_ptr<SplicePipe> owned(pipe);
  --pipe_stock().lent;
  if (pipe->size_ == 0) {
    pipe_stock().spare.push_back(std::move(owned));
  }
}

ssize_t SplicePipe::fill_from(int socket, size_t limit) {
  const ssize_t count = ::splice(socket, nullptr, write_end_.get(), nullptr,
                                 std::min(limit, pipe_bytes), SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
  size_ += static_cast<size_t>(std::max<ssize_t>(count, 0));
  return count;
}

size_t SplicePipe::copy_in(std::string_view bytes) {
  const ssize_t result = bytes.empty() ? 0 : ::write(write_end_.get(), bytes.data(), bytes.size());
  const auto count = static_cast<size_t>(std::max<ssize_t>(result, 0));
  size_ += count;
  return count;
}

ssize_t SplicePipe::empty_into(int socket) {
  const ssize_t count =
      ::splice(read_end_.get(), nullptr, socket, nullptr, size_, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
  size_ -= static_cast<size_t>(std::max<ssize_t>(count, 0));
  return count;
}

}  // namespace rouse
