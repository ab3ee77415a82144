#include "base/log/line_writer.h"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "base/time/time.h"

namespace rouse {
namespace {

constexpr size_t max_waiting_bytes = size_t{4} << 20;

// Leaves in `bytes` what an error has kept it from writing, and returns that error.
int write_fully(int fd, std::string_view& bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {  // Whoever shares the terminal may have made it non-blocking.
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

struct LineWriter::Queue {
  Descriptor file;
  std::mutex mutex;
  std::condition_variable changed;
  std::string waiting;
  std::optional<Descriptor> next_file;
  size_t bytes_before_next_file = 0;
  bool closing = false;
  bool finished = false;
  std::thread thread;
  std::atomic<int> error = 0;
  std::atomic<size_t> lost = 0;
  bool in_mid_line = false;  // An error has cut the file's last line short.

  // Gives up on an error such as a full disk; the next lines are tried afresh.
  void put(std::string_view lines) {
    if (lines.empty()) {
      return;
    }
    std::string_view line_end = in_mid_line ? "\n" : "";
    std::string_view rest = lines;
    int result = write_fully(file.get(), line_end);
    if (result == 0) {
      result = write_fully(file.get(), rest);
      const std::string_view written = lines.substr(0, lines.size() - rest.size());
      in_mid_line = !written.empty() && !written.ends_with('\n');
    }
    lost += static_cast<size_t>(std::ranges::count(rest, '\n'));
    error = result;
  }

  void drain() {
    std::string batch;
    std::unique_lock lock(mutex);
    while (!closing || !waiting.empty()) {
      changed.wait(lock, [this] { return closing || !waiting.empty() || next_file; });
      batch.swap(waiting);
      std::optional<Descriptor> next = std::exchange(next_file, std::nullopt);
      const size_t split = next ? bytes_before_next_file : 0;
      lock.unlock();
      if (next) {
        put(std::string_view(batch).substr(0, split));
        file = std::move(*next);
        in_mid_line = false;
        error = 0;
      }
      put(std::string_view(batch).substr(split));
      batch.clear();
      lock.lock();
    }
    finished = true;
    changed.notify_all();
  }
};

LineWriter::LineWriter(Descriptor file) : queue_(std::make_shared<Queue>()) {
  queue_->file = std::move(file);
  queue_->thread = std::thread([queue = queue_] { queue->drain(); });
}

LineWriter::~LineWriter() {
  std::unique_lock lock(queue_->mutex);
  queue_->closing = true;
  queue_->changed.notify_all();
  if (queue_->changed.wait_for(lock, 1s, [this] { return queue_->finished; })) {
    queue_->thread.join();
  } else {
    queue_->thread.detach();
  }
}

bool LineWriter::write(std::string_view line) {
  {
    const std::scoped_lock lock(queue_->mutex);
    if (queue_->waiting.size() >= max_waiting_bytes) {
      return false;
    }
    queue_->waiting.append(line).push_back('\n');
  }
  queue_->changed.notify_all();
  return true;
}

int LineWriter::error() const { return queue_->error; }

size_t LineWriter::take_count_of_lost() { return queue_->lost.exchange(0); }

void LineWriter::redirect(Descriptor file) {
  const std::scoped_lock lock(queue_->mutex);
  if (!queue_->next_file) {
    queue_->bytes_before_next_file = queue_->waiting.size();
  }
  queue_->next_file = std::move(file);
  queue_->changed.notify_all();
}

}  // namespace rouse
