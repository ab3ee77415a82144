#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/text/text.h"
#include "proxy/http/head.h"
#include "proxy/routing/text_map.h"

namespace rouse::proxy {

// Values by hostname as Gateway API has it: a name, "*." for any number of labels, or empty for
// any.
template <typename Value>
class HostIndex {
 public:
  Value& operator[](const std::string& host) {
    if (host.empty()) {
      return any_ ? *any_ : any_.emplace();
    }
    if (!host.starts_with('*')) {
      return names_[host];
    }
    longest_suffix_ = std::max(longest_suffix_, host.size() - 1);
    return suffixes_[host.substr(1)];
  }

  // Of those that cover the authority's host, the narrowest that passes the test. Null if none
  // does.
  const Value* find(std::string_view authority, const auto& test) const {
    Text lower(host_of(authority));
    std::ranges::transform(lower, lower.begin(), [](char c) { return to_lower(c); });
    const std::string_view host = lower;

    if (const auto found = names_.find(host); found != names_.end() && test(found->second)) {
      return &found->second;
    }
    // However many dots a client sends, only those near the end cost a lookup.
    const size_t start = host.size() > longest_suffix_ ? host.size() - longest_suffix_ : 1;
    for (size_t dot = host.find('.', start); dot != std::string_view::npos;
         dot = host.find('.', dot + 1)) {
      if (const auto found = suffixes_.find(host.substr(dot));
          found != suffixes_.end() && test(found->second)) {
        return &found->second;
      }
    }
    return any_ && test(*any_) ? &*any_ : nullptr;
  }

  [[nodiscard]] const Value* find(std::string_view authority) const {
    return find(authority, [](const Value& /*value*/) { return true; });
  }

 private:
  TextMap<Value> names_;
  TextMap<Value> suffixes_;  // "*.a.test" is under ".a.test".
  size_t longest_suffix_ = 0;
  std::optional<Value> any_;
};

}  // namespace rouse::proxy
