#include "base/process/page_out.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "base/files/file.h"
#include "base/process/process_table.h"
#include "base/text/text.h"

namespace rouse {
namespace {

// Laid out as an iovec, but of another process's addresses.
struct AddressRange {
  uintptr_t start = 0;
  size_t size = 0;
};

struct AnonymousMemory {
  std::vector<AddressRange> mappings;  // Those that have some of it resident.
  size_t in_swap = 0;
};

// Throws std::system_error.
AnonymousMemory read_anonymous_memory(pid_t process) {
  constexpr size_t longest_smaps = size_t{128} << 20;  // The usual vm.max_map_count, twice over.
  const std::string smaps = read_file(fmt::format("/proc/{}/smaps", process), longest_smaps);
  const auto bytes_in = [](std::string_view kib) {
    kib = trim(kib);
    return parse_number<size_t>(take_until(kib, ' ')).value_or(0) << 10U;
  };
  AnonymousMemory memory;
  AddressRange mapping;
  for (std::string_view rest = smaps; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::string_view word = take_until(line, ' ');
    if (const size_t dash = word.find('-'); dash != std::string_view::npos) {  // "START-END".
      uintptr_t end = 0;
      std::from_chars(word.begin(), word.begin() + dash, mapping.start, 16);
      std::from_chars(word.begin() + dash + 1, word.end(), end, 16);
      mapping.size = end - mapping.start;
    } else if (word == "Anonymous:" && bytes_in(line) > 0) {
      memory.mappings.push_back(mapping);
    } else if (word == "SwapPss:") {
      memory.in_swap += bytes_in(line);
    }
  }
  return memory;
}

std::string swap_obstacle() {
  struct sysinfo machine{};
  ::sysinfo(&machine);
  if (machine.totalswap == 0) {
    return "the machine has no swap";
  }
  return machine.freeswap < machine.totalswap / 100 ? "the machine's swap is full" : "";
}

}  // namespace

class PageOut::Work {
 public:
  explicit Work(pid_t ancestor) : ancestor_(ancestor) {}

  // Unset while there is more to do.
  std::optional<Result> advance() {
    if (!left_) {
      result_.obstacle = swap_obstacle();
      left_ = result_.obstacle.empty() ? read_descendants(ancestor_) : std::vector<ProcessEntry>();
    }
    const Instant deadline = std::chrono::steady_clock::now() + 2ms;
    while (!left_->empty()) {
      if (std::chrono::steady_clock::now() >= deadline) {
        return std::nullopt;
      }
      try {
        step(left_->back().pid);
      } catch (const std::system_error& error) {
        note(error.code());
        go_to_next_process();
      }
    }
    if (result_.obstacle.empty()) {
      result_.obstacle = swap_obstacle();
    }
    if (result_.obstacle.empty() && result_.in_swap == 0) {
      result_.obstacle = "its memory is locked, or its cgroup may not swap";
    }
    return result_;
  }

 private:
  // Each call holds a lock that a thawed process needs for mmap().
  static constexpr size_t bytes_a_call = size_t{2} << 20;
  // But a mapping of terabytes is nearly empty.
  static constexpr size_t calls_a_mapping = size_t{1} << 16;

  // The wrappers of both calls are newer than some glibcs in use.
  void step(pid_t process) {
    if (!handle_) {
      handle_ = Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
      if (!handle_) {
        throw std::system_error(errno, std::generic_category());
      }
      memory_ = read_anonymous_memory(process);
    } else if (!memory_.mappings.empty()) {
      const AddressRange range = take_range();
      // Locked memory and a device's are invalid, and do not keep the rest from going.
      if (::syscall(SYS_process_madvise, handle_.get(), &range, size_t{1}, MADV_PAGEOUT, 0) < 0 &&
          errno != EINVAL && errno != ENOMEM) {
        throw std::system_error(errno, std::generic_category());
      }
    } else {
      result_.in_swap += read_anonymous_memory(process).in_swap;
      go_to_next_process();
    }
  }

  // It ends on a multiple of bytes_a_call, so that no huge page has to be split.
  AddressRange take_range() {
    AddressRange& rest = memory_.mappings.back();
    const size_t stride = bytes_a_call * (1 + rest.size / calls_a_mapping / bytes_a_call);
    const AddressRange range{rest.start, std::min(rest.size, stride - rest.start % bytes_a_call)};
    rest = {rest.start + range.size, rest.size - range.size};
    if (rest.size == 0) {
      memory_.mappings.pop_back();
    }
    return range;
  }

  void go_to_next_process() {
    left_->pop_back();
    handle_ = {};
  }

  void note(std::error_code error) {
    switch (error.value()) {
      case ESRCH:
      case ENOENT:
        break;  // It has ended.
      case EPERM:
        result_.obstacle = "rouse lacks CAP_SYS_NICE";
        break;
      case EACCES:
        result_.obstacle = "rouse lacks CAP_SYS_PTRACE";
        break;
      case ENOSYS:
        result_.obstacle = "the kernel lacks process_madvise";
        break;
      default:
        result_.obstacle = "the kernel refuses: " + error.message();
    }
  }

  pid_t ancestor_;
  std::optional<std::vector<ProcessEntry>> left_;  // The last of them is being paged out.
  Descriptor handle_;                              // Its pidfd, once it has been begun.
  AnonymousMemory memory_;                         // What it had then, less the ranges done.
  Result result_;
};

PageOut::PageOut(Loop& loop, pid_t ancestor, std::function<void(Result)> on_end)
    : loop_(loop), work_(std::make_shared<Work>(ancestor)), on_end_(std::move(on_end)) {
  run_slice();
}

void PageOut::run_slice() {
  slice_.emplace(
      loop_, [work = work_] { return work->advance(); },
      [this](std::optional<Result> result) {
        result ? std::exchange(on_end_, nullptr)(std::move(*result)) : run_slice();
      });
}

}  // namespace rouse
