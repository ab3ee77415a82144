#pragma once

#include <nghttp2/nghttp2.h>

#include <string_view>
#include <vector>

#include "base/memory/block_pool.h"
#include "proxy/http/fields.h"

namespace rouse::proxy::http2 {

// Views of names and values, as nghttp2 takes them. It copies them, with the names in lower case.
class FieldList {
 public:
  explicit FieldList(size_t count) { list_.reserve(count + 6); }

  // `name` is a literal in lower case, so that nghttp2 need not copy it.
  void add(const char* name, std::string_view value) {
    append(name, value, NGHTTP2_NV_FLAG_NO_COPY_NAME);
  }

  // But for the one kind that HTTP/2 has no use for here.
  void add(const Fields& fields, FieldKind except) {
    for (const Field field : fields.all()) {
      if (field.kind != except) {
        append(field.name, field.value,
               field.never_indexed ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE);
      }
    }
  }

  [[nodiscard]] const nghttp2_nv* data() const { return list_.data(); }
  [[nodiscard]] size_t size() const { return list_.size(); }

 private:
  void append(std::string_view name, std::string_view value, uint8_t flags) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
    };
    list_.emplace_back() = {bytes(name), bytes(value), name.size(), value.size(), flags};
  }

  std::vector<nghttp2_nv, PoolAllocator<nghttp2_nv>> list_;
};

}  // namespace rouse::proxy::http2
