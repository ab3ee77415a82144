#include "kube/selector.h"

#include <algorithm>
#include <functional>

#include "base/text/text.h"

namespace rouse::kube {
namespace {

constexpr char selector_separator = '\xff';  // UTF-8 has no such byte.

size_t hash_of_label(std::string_view namespace_name, LabelView label) {
  size_t hash = 0;
  for (const std::string_view part : {namespace_name, label.first, label.second}) {
    hash = (hash * 31) + std::hash<std::string_view>()(part);
  }
  return hash;
}

}  // namespace

PackedSelector::PackedSelector(std::string_view namespace_name, const Labels& labels)
    : packed_(namespace_name) {
  for (const auto& [key, value] : labels) {
    packed_.append(1, selector_separator).append(key).append(1, selector_separator).append(value);
  }
  packed_.shrink_to_fit();
}

std::string_view PackedSelector::namespace_name() const {
  std::string_view rest = packed_;
  return take_until(rest, selector_separator);
}

std::vector<LabelView> PackedSelector::labels() const {
  std::vector<LabelView> found;
  std::string_view rest = packed_;
  take_until(rest, selector_separator);
  while (!rest.empty()) {
    const std::string_view key = take_until(rest, selector_separator);
    found.emplace_back(key, take_until(rest, selector_separator));
  }
  return found;
}

bool selects_object(std::span<const LabelView> selector, std::string_view name,
                    const Labels& labels) {
  const auto is_met = [&](const LabelView& demand) {
    if (demand.first == name_key) {
      return demand.second == name;
    }
    if (demand.first == everything_key) {
      return demand.second.empty();
    }
    const auto found = labels.find(std::string(demand.first));
    return found != labels.end() && found->second == demand.second;
  };
  return !selector.empty() && std::ranges::all_of(selector, is_met);
}

LabelIndex::Place LabelIndex::add(std::string_view namespace_name, LabelView label,
                                  const void* value) {
  return entries_.emplace(hash_of_label(namespace_name, label), value).first;
}

void LabelIndex::remove(std::string_view namespace_name, LabelView label, const void* value) {
  entries_.erase({hash_of_label(namespace_name, label), value});
}

std::vector<const void*> LabelIndex::find(std::string_view namespace_name, LabelView label) const {
  std::vector<const void*> found;
  const size_t hash = hash_of_label(namespace_name, label);
  for (auto each = entries_.lower_bound({hash, nullptr});
       each != entries_.end() && each->first == hash; ++each) {
    found.push_back(each->second);
  }
  return found;
}

LabelView LabelIndex::rarest(std::string_view namespace_name,
                             std::span<const LabelView> labels) const {
  if (labels.size() <= 1) {
    return labels.empty() ? LabelView() : labels.front();
  }
  std::vector<std::pair<size_t, Place>> cursors;
  for (const LabelView& label : labels) {
    const size_t hash = hash_of_label(namespace_name, label);
    cursors.emplace_back(hash, entries_.lower_bound({hash, nullptr}));
  }
  // Each takes a step in turn, until one runs out.
  for (size_t turn = 0;; turn = (turn + 1) % cursors.size()) {
    auto& [hash, place] = cursors[turn];
    if (place == entries_.end() || place->first != hash) {
      return labels[turn];
    }
    ++place;
  }
}

}  // namespace rouse::kube
