#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/http/head.h"

namespace rouse::proxy::http2 {

// A head or trailers, whose fields become those of any version of HTTP as they arrive.
class HeaderBlock {
 public:
  enum class Verdict : uint8_t { acceptable, target_too_long, fields_too_large };

  // Whether to keep the field: the block may have become too large for that.
  bool admit(std::string_view name, std::string_view value, size_t limit);
  // Whether it is too large even to be read to its end.
  [[nodiscard]] bool endless(size_t limit) const { return bytes_ > (4 * limit) + (64 << 10); }
  [[nodiscard]] Verdict verdict() const { return verdict_; }

  void add(const Field& field);
  // For a head, once it is whole.
  void join_cookies();

  Head head;

 private:
  size_t bytes_ = 0;
  size_t field_count_ = 0;  // With those that were left out.
  Verdict verdict_ = Verdict::acceptable;
  bool has_cookie_ = false;
};

}  // namespace rouse::proxy::http2
