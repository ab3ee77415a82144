#include "proxy/models/mentions.h"

#include "base/text/printable.h"

namespace rouse::proxy {

void ModelMentions::add(Key key, std::string_view name, ByteRange value) {
  const bool too_long = name.size() > max_name_bytes;
  const std::string_view kept = too_long ? "" : name;
  if (count_ == max_count) {
    fail("it gives `model` more than 8 times");
    return;
  }
  if (key == Key::exact && !is_utf8(kept)) {
    fail("its `model` is not UTF-8");
    return;
  }
  if (count_ > 0 && kept != this->name()) {
    outcome_ = Outcome::ambiguous;
    return;
  }
  name_size_ = kept.copy(name_.data(), name_.size());
  values_[count_++] = value;
  if (key == Key::exact && !name.empty()) {
    outcome_ = too_long ? Outcome::too_long : Outcome::named;
  }
}

void ModelMentions::fail(const char* fault) {
  if (!refused()) {
    outcome_ = Outcome::malformed;
    fault_ = fault;
  }
}

}  // namespace rouse::proxy
