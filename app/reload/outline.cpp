#include "app/reload/outline.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::app {
namespace {

std::string_view unended_line_of(std::string_view text) {
  return text.substr(text.find_last_of("\r\n") + 1);
}

// `text` begins with `start`, and its line goes on from there.
bool goes_on_from(std::string_view text, std::string_view start) {
  return text.starts_with(start) && text.size() > start.size() && text[start.size()] != '\r' &&
         text[start.size()] != '\n';
}

}  // namespace

Outline::Outline(const yaml::Node& root, std::string_view text) : text_(text) {
  add(root, 0);
  std::ranges::sort(lengths_);
}

void Outline::add(const yaml::Node& node, size_t place) {
  const auto below = [place](std::string_view step) {
    return std::hash<std::string>()(std::to_string(place).append("/").append(step));
  };
  lengths_.emplace_back(place, node.text.size());
  for (size_t index = 0; index < node.items.size(); ++index) {
    add(*node.items[index], below(std::to_string(index)));
  }
  for (const auto& [key, entry] : node.entries) {
    add(*entry.value, below(key));
  }
}

bool Outline::has(size_t place, size_t least_length) const {
  const auto found = std::ranges::lower_bound(lengths_, std::pair(place, least_length));
  return found != lengths_.end() && found->first == place;
}

bool Outline::has_less_than(const Outline& earlier) const {
  return std::ranges::any_of(earlier.lengths_,
                             [this](const auto& each) { return !has(each.first, each.second); });
}

bool Outline::lacks_a_place_of(const Outline& earlier) const {
  return std::ranges::any_of(earlier.lengths_,
                             [this](const auto& each) { return !has(each.first, 0); });
}

bool Outline::breaks_off(const Outline& earlier) const {
  constexpr std::string_view closers = "}]\"'";
  const std::string_view last = unended_line_of(text_);
  if (last.empty()) {
    return false;
  }
  if (goes_on_from(earlier.text_, text_)) {
    return true;
  }
  // It may have been edited before it was cut.
  bool begins_a_line = false;
  for (std::string_view rest = earlier.text_; !rest.empty();) {
    if (const std::string_view line = take_until(rest, '\n'); goes_on_from(line, last)) {
      begins_a_line = true;
    } else if (line.starts_with(last)) {
      return false;
    }
  }
  const bool lost_its_newline = unended_line_of(earlier.text_).empty();
  return closers.find(last.back()) == std::string_view::npos &&
         (begins_a_line ? has_less_than(earlier) : lost_its_newline && lacks_a_place_of(earlier));
}

Outlines::Outlines(const std::vector<config::SourceFile>& sources) {
  for (const config::SourceFile& source : sources) {
    outlines_.try_emplace(source.path, *source.tree, source.text);
  }
}

std::set<std::filesystem::path> Outlines::files() const {
  std::set<std::filesystem::path> paths;
  for (const auto& [file, outline] : outlines_) {
    paths.insert(file);
  }
  return paths;
}

bool Outlines::lack_a_file_of(const Outlines& earlier) const {
  return !std::ranges::includes(files(), earlier.files());
}

bool Outlines::have_less_than(const Outlines& earlier) const {
  return std::ranges::any_of(outlines_, [&earlier](const auto& now) {
    const auto before = earlier.outlines_.find(now.first);
    return before != earlier.outlines_.end() && now.second.has_less_than(before->second);
  });
}

std::optional<std::filesystem::path> Outlines::broken_off(const Outlines& earlier) const {
  for (const auto& [file, now] : outlines_) {
    if (const auto before = earlier.outlines_.find(file);
        before != earlier.outlines_.end() && now.breaks_off(before->second)) {
      return file;
    }
  }
  return std::nullopt;
}

}  // namespace rouse::app
