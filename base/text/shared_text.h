#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace rouse {

// Text that never changes, so that its copies share one allocation. It compares by content.
class SharedText {
 public:
  SharedText() = default;
  explicit SharedText(std::string_view text) : text_(std::make_shared<const std::string>(text)) {}

  [[nodiscard]] std::string_view view() const { return text_ ? *text_ : std::string_view(); }
  bool operator==(const SharedText& other) const {
    return text_ == other.text_ || view() == other.view();
  }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace rouse
