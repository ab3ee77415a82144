#include "proxy/http2/header_block.h"

#include "base/text/text.h"

namespace rouse::proxy::http2 {

bool HeaderBlock::admit(std::string_view name, std::string_view value, size_t limit) {
  bytes_ += name.size() + value.size() + 4;  // As HTTP/1.1 would write it.
  if (field_count_ >= max_fields) {
    bytes_ = std::max(bytes_, limit + 1);
  }
  if (bytes_ > limit && verdict_ != Verdict::target_too_long) {
    verdict_ = name == ":path" ? Verdict::target_too_long : Verdict::fields_too_large;
  }
  return verdict_ == Verdict::acceptable;
}

void HeaderBlock::add(const Field& field) {
  ++field_count_;
  switch (field.kind) {
    case FieldKind::content_length:
      head.length = parse_number<uint64_t>(field.value);  // nghttp2 holds the data to it.
      break;
    case FieldKind::hop_by_hop:
      break;
    case FieldKind::te:
      // nghttp2 takes it in any letter case and any number of times, which a backend may not.
      if (!head.fields.find(FieldKind::te)) {
        head.fields.add({"te", "trailers", FieldKind::te});
      }
      break;
    default:
      has_cookie_ = has_cookie_ || field.name == "cookie";
      head.fields.add(field);
  }
}

// HTTP/2 may split Cookie for better compression, and HTTP/1.1 allows only one (RFC 9113, 8.2.3).
void HeaderBlock::join_cookies() {
  if (!has_cookie_) {
    return;
  }
  Text cookies;
  bool never_indexed = false;
  head.fields.remove_if([&](const Field& field) {
    if (field.name != "cookie") {
      return false;
    }
    never_indexed = never_indexed || field.never_indexed;
    cookies.append(cookies.empty() || field.value.empty() ? "" : "; ").append(field.value);
    return true;
  });
  if (!cookies.empty()) {
    head.fields.add({"cookie", cookies, FieldKind::other, never_indexed});
  }
}

}  // namespace rouse::proxy::http2
