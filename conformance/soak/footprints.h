#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

namespace rouse::conformance {

// The memory and the descriptors of each rouse, always taken with every service asleep and no
// client connected. The first quarter of a process's samples is its warm-up.
class Footprints {
 public:
  // By how much a process may grow after its warm-up.
  struct Spare {
    // The allocator keeps some of what the busiest moment so far has needed.
    size_t memory_kib = 4096;
    size_t descriptors = 0;
  };

  explicit Footprints(Spare spare) : spare_(spare) {}

  // Returns the figures in words.
  std::string take(const std::string& name, pid_t pid);

  // The test fails if a process has grown. Returns rows for the table.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> judge() const;

 private:
  struct Sample {
    size_t memory_kib = 0;
    size_t descriptors = 0;  // Other than pipes.
    size_t pipe_ends = 0;
  };

  Spare spare_;
  std::map<std::string, std::vector<Sample>> samples_;
};

}  // namespace rouse::conformance
