#pragma once

#include <string>
#include <string_view>

#include "config/formats/formats.h"

// The formats of a listener's `tls.acme`.
namespace rouse::config::format {

// One address, without "mailto:".
struct Email : Text {
  static std::string parse(std::string_view text);
};

// An https:// URL without a user or a fragment. Its scheme and host are given in lower case.
struct AcmeDirectory : Text {
  static std::string parse(std::string_view text);
};

}  // namespace rouse::config::format
