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
  explicit Footprints(size_t spare_descriptors) : spare_descriptors_(spare_descriptors) {}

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

  size_t spare_descriptors_;
  std::map<std::string, std::vector<Sample>> samples_;
};

}  // namespace rouse::conformance
