#include "proxy/models/scanner.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "proxy/models/parameters.h"

namespace rouse::proxy {
namespace {

// In others, such as UTF-7, a backend would find quotes where the scanner finds none.
bool charset_extends_ascii(std::string_view charset) {
  constexpr auto known = std::to_array<std::string_view>(
      {"", "utf-8", "utf8", "us-ascii", "ascii", "iso-8859-1", "latin1", "windows-1252"});
  return std::ranges::any_of(
      known, [charset](std::string_view name) { return equal_ignoring_case(charset, name); });
}

}  // namespace

ModelScanner::ModelScanner(std::string_view content_type) {
  const bool form = equal_ignoring_case(trim(take_until(content_type, ';')), "multipart/form-data");
  const auto parameter = find_parameter(content_type, form ? "boundary" : "charset");
  if (!parameter) {
    mentions_.fail("its Content-Type has a broken or repeated parameter");
  } else if (!form) {
    if (!charset_extends_ascii(*parameter)) {
      mentions_.fail("its charset is not UTF-8");
    }
  } else if (FormScanner::is_boundary(*parameter)) {
    format_.emplace<FormScanner>(*parameter);
  } else {
    mentions_.fail("its Content-Type has no valid boundary");
  }
}

bool ModelScanner::scan(std::string_view piece) {
  std::visit([&](auto& format) { format.scan(piece, mentions_); }, format_);
  return !mentions_.refused();
}

ModelScanner::Outcome ModelScanner::finish() {
  std::visit([this](const auto& format) { format.finish(mentions_); }, format_);
  return mentions_.outcome();
}

std::string ModelScanner::encode(std::string_view model) const {
  return std::holds_alternative<JsonScanner>(format_) ? JsonScanner::encode(model)
                                                      : std::string(model);
}

}  // namespace rouse::proxy
