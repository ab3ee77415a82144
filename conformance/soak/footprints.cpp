#include "conformance/soak/footprints.h"

#include <fstream>
#include <stdexcept>

#include "conformance/support/harness/harness.h"

namespace rouse::conformance {
namespace {

// Each of two workers keeps up to 8 pipes for splice, which it opens when it first needs them.
constexpr size_t spare_pipe_ends = 32;

enum class Opened : uint8_t { pipes, others };

size_t descriptors_of(const std::filesystem::path& process, Opened kind = Opened::others) {
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(process / "fd")) {
    std::error_code closed;
    const bool is_pipe = entry.is_fifo(closed);
    count += !closed && is_pipe == (kind == Opened::pipes) ? 1 : 0;
  }
  return count;
}

// Without the program's own code, which the kernel pages in and out as it likes.
size_t anonymous_memory_of(const std::filesystem::path& process) {
  std::ifstream status(process / "status");
  size_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "RssAnon:" && status >> kib) {
      return kib;
    }
  }
  throw std::runtime_error("rouse is not running");
}

}  // namespace

std::string Footprints::take(const std::string& name, pid_t pid) {
  const std::filesystem::path process = fmt::format("/proc/{}", pid);
  std::vector<Sample>& samples = samples_[name];

  // The last connections may still be closing.
  size_t fewest = descriptors_of(process);
  const auto falls = [&] { return descriptors_of(process) < fewest; };
  const auto has_grown = [&] {
    return !samples.empty() && fewest > samples.back().descriptors + spare_.descriptors;
  };
  while (eventually(falls, has_grown() ? 3000ms : 100ms)) {
    fewest = std::min(fewest, descriptors_of(process));
  }
  samples.push_back({.memory_kib = anonymous_memory_of(process),
                     .descriptors = fewest,
                     .pipe_ends = descriptors_of(process, Opened::pipes)});
  return fmt::format("{} KiB, {}+{} descriptors", samples.back().memory_kib, fewest,
                     samples.back().pipe_ends);
}

std::vector<std::pair<std::string, std::string>> Footprints::judge() const {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const auto& [name, samples] : samples_) {
    if (samples.size() < 2) {
      continue;
    }
    const Sample& first = samples[samples.size() / 4];
    const Sample& last = samples.back();
    EXPECT_LE(last.descriptors, first.descriptors + spare_.descriptors) << name << " leaks";
    EXPECT_LE(last.pipe_ends, first.pipe_ends + spare_pipe_ends) << name << " leaks pipes";
    // A sanitizer holds on to freed memory, and reports leaks by itself.
    if (!is_sanitized()) {
      EXPECT_LE(last.memory_kib, first.memory_kib + spare_.memory_kib) << name << " grows";
    }
    rows.emplace_back(name + ": KiB", fmt::format("{} to {}", first.memory_kib, last.memory_kib));
    rows.emplace_back(name + ": descriptors+pipes",
                      fmt::format("{}+{} to {}+{}", first.descriptors, first.pipe_ends,
                                  last.descriptors, last.pipe_ends));
  }
  EXPECT_FALSE(rows.empty()) << "no rouse was measured twice";
  return rows;
}

}  // namespace rouse::conformance
