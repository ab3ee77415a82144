#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/routing/route.h"
#include "proxy/routing/text_map.h"

namespace rouse::proxy {

// Values by exact path, by prefix of whole segments and by prefix of text.
template <typename Value>
class PathIndex {
 public:
  Value& exact(const std::string& path) { return others().exact[path]; }
  Value& prefix(const std::string& path) {
    if (path == "/" || path.empty()) {
      return root_;
    }
    Others& all = others();
    all.longest_prefix = std::max(all.longest_prefix, path.size());
    return all.prefixes[path];
  }
  Value& text_prefix(const std::string& text) {
    std::vector<size_t>& sizes = others().text_sizes;
    const auto place = std::ranges::lower_bound(sizes, text.size(), std::greater());
    if (place == sizes.end() || *place != text.size()) {
      sizes.insert(place, text.size());
    }
    return others().text_prefixes[text];
  }

  // `pick` gives a Value's route, or null as it must for an empty one. Of the routes that it gives,
  // this finds the foremost.
  [[nodiscard]] const Route* find(std::string_view path, const auto& pick) const {
    if (!others_) {
      return pick(root_);
    }
    const auto look_in = [&pick](const TextMap<Value>& values, std::string_view key) {
      const auto found = values.find(key);
      return found == values.end() ? nullptr : pick(found->second);
    };
    const Route* route = look_in(others_->exact, path);
    for (std::string_view start = path; route == nullptr && !start.empty();) {
      route = start.size() <= others_->longest_prefix ? look_in(others_->prefixes, start) : nullptr;
      const size_t slash = start.rfind('/');
      start = start.substr(0, slash == std::string_view::npos ? 0 : slash);
    }
    if (route == nullptr) {
      route = pick(root_);
    }
    for (const size_t size : others_->text_sizes) {
      if (const Route* by_text = size <= path.size()
                                     ? look_in(others_->text_prefixes, path.substr(0, size))
                                     : nullptr) {
        return route == nullptr || by_text->path_precedes(*route) ? by_text : route;
      }
    }
    return route;
  }

  // At most about so many bytes are hashed.
  [[nodiscard]] size_t cost_of_find(std::string_view path) const {
    if (!others_) {
      return path.size();
    }
    const std::vector<size_t>& sizes = others_->text_sizes;
    const size_t prefix = std::min(path.size(), others_->longest_prefix);
    const size_t text = std::min(path.size(), sizes.empty() ? 0 : sizes.front());
    const auto segments = static_cast<size_t>(std::ranges::count(path.substr(0, prefix), '/'));
    return path.size() + (segments * prefix) + (std::min(text, sizes.size()) * text);
  }

 private:
  struct Others {
    TextMap<Value> exact;
    TextMap<Value> prefixes;  // Without a final slash.
    size_t longest_prefix = 0;
    TextMap<Value> text_prefixes;
    std::vector<size_t> text_sizes;  // The longest first.
  };

  Others& others() {
    if (!others_) {
      others_ = std::make_unique<Others>();
    }
    return *others_;
  }

  Value root_;  // Of the prefix "/", which is all that most hosts have.
  std::unique_ptr<Others> others_;
};

}  // namespace rouse::proxy
