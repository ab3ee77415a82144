#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace rouse::proxy {

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  bool operator==(const ByteRange&) const = default;
};

// The places where a body gives its `model`, and what they add up to. Backends differ on which of
// several counts, so all must agree.
class ModelMentions {
 public:
  static constexpr size_t max_name_bytes = 256;
  static constexpr size_t max_count = 8;

  enum class Outcome : uint8_t {
    named,
    missing,    // No `model`, or one that is empty or not a string. So is an empty body.
    too_long,   // The name is longer than `max_name_bytes`.
    ambiguous,  // Two different values.
    malformed,
  };

  // A lookalike is a key that only some backends read as `model`, such as `Model` in Go. It must
  // agree with the others, but names nothing by itself.
  enum class Key : uint8_t { exact, lookalike };

  // `name` is empty for a value that is not a string.
  void add(Key key, std::string_view name, ByteRange value);
  void fail(const char* fault);

  // Whether the rest of the body can no longer change the outcome.
  [[nodiscard]] bool refused() const {
    return outcome_ == Outcome::ambiguous || outcome_ == Outcome::malformed;
  }
  [[nodiscard]] Outcome outcome() const { return outcome_; }
  [[nodiscard]] std::string_view name() const { return {name_.data(), name_size_}; }
  [[nodiscard]] std::span<const ByteRange> values() const { return {values_.data(), count_}; }
  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  Outcome outcome_ = Outcome::missing;
  const char* fault_ = "";
  size_t count_ = 0;
  size_t name_size_ = 0;
  std::array<ByteRange, max_count> values_{};
  std::array<char, max_name_bytes> name_{};
};

}  // namespace rouse::proxy
