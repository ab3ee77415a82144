#pragma once

#include <fmt/core.h>
#include <sys/resource.h>

#include <string>
#include <string_view>

// For the tests of input that would take far more memory than its size.
namespace rouse {

inline std::string repeated(std::string_view piece, size_t count) {
  const size_t size = piece.size() * count;
  std::string text(piece.substr(0, size));
  text.reserve(size);  // ASan keeps what is freed, so growing would count towards the peak.
  while (text.size() < size) {
    text.append(text, 0, size - text.size());
  }
  return text;
}

// A YAML list whose aliases stand for 10^20 KiB.
inline std::string alias_bomb() {
  std::string text = "[&a0 " + std::string(1024, 'a');
  for (int level = 1; level <= 20; ++level) {
    text += fmt::format(", &a{} [{}]", level, repeated(fmt::format("*a{}, ", level - 1), 10));
  }
  return text + ']';
}

// How far this process's peak of resident memory has risen.
class PeakMemory {
 public:
  [[nodiscard]] size_t rise_in_mib() const { return (peak_kib() - before_) >> 10; }

 private:
  static size_t peak_kib() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return static_cast<size_t>(usage.ru_maxrss);
  }

  size_t before_ = peak_kib();
};

}  // namespace rouse
