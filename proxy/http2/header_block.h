#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/http/head.h"

namespace rouse::proxy::http2 {

// A head or trailers, as their fields arrive.
class HeaderBlock {
 public:
  enum class Verdict : uint8_t { acceptable, target_too_long, fields_too_large };

  // Whether to keep the field: the block may have become too large for that.
  bool admit(std::string_view name, std::string_view value, size_t limit);
  // Whether it is too large even to be read to its end.
  [[nodiscard]] bool endless(size_t limit) const { return bytes_ > (4 * limit) + (64 << 10); }
  [[nodiscard]] Verdict verdict() const { return verdict_; }

  Head head;

 private:
  size_t bytes_ = 0;
  Verdict verdict_ = Verdict::acceptable;
};

// Makes a head's fields those of any version of HTTP.
void normalize_fields(Head& head);

}  // namespace rouse::proxy::http2
