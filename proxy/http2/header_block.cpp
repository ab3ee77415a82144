#include "proxy/http2/header_block.h"

#include "base/text/text.h"

namespace rouse::proxy::http2 {

bool HeaderBlock::admit(std::string_view name, std::string_view value, size_t limit) {
  bytes_ += name.size() + value.size() + 4;  // As HTTP/1.1 would write it.
  if (head.fields.count() >= max_fields) {
    bytes_ = std::max(bytes_, limit + 1);
  }
  if (bytes_ > limit && verdict_ != Verdict::target_too_long) {
    verdict_ = name == ":path" ? Verdict::target_too_long : Verdict::fields_too_large;
  }
  return verdict_ == Verdict::acceptable;
}

// HTTP/2 may split Cookie for better compression, and HTTP/1.1 allows only one (RFC 9113, 8.2.3).
// nghttp2 takes "TE: trailers" in any letter case and any number of times, which a backend may not.
void normalize_fields(Head& head) {
  Fields& fields = head.fields;
  if (const auto length = fields.find(FieldKind::content_length)) {
    head.length = parse_number<uint64_t>(*length);  // nghttp2 holds the data to it.
  }
  if (fields.find(FieldKind::te)) {
    fields.remove(FieldKind::te);
    fields.add("te", "trailers");
  }
  Text cookies;
  bool never_indexed = false;
  fields.remove_if([&](const Field& field) {
    if (field.name == "cookie") {
      never_indexed = never_indexed || field.never_indexed;
      cookies.append(cookies.empty() || field.value.empty() ? "" : "; ").append(field.value);
      return true;
    }
    return field.kind == FieldKind::content_length || field.kind == FieldKind::hop_by_hop;
  });
  if (!cookies.empty()) {
    fields.add({"cookie", cookies, FieldKind::other, never_indexed});
  }
}

}  // namespace rouse::proxy::http2
