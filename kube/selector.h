#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/labels.h"

namespace rouse::kube {

using LabelView = std::pair<std::string_view, std::string_view>;

// A namespace, and labels that are demanded in it. Each sleeping service has several, so they are
// packed into one text.
class PackedSelector {
 public:
  PackedSelector(std::string_view namespace_name, const Labels& labels);

  [[nodiscard]] std::string_view namespace_name() const;
  [[nodiscard]] std::vector<LabelView> labels() const;  // By key.

 private:
  std::string packed_;
};

// As selects(), but it also knows named() and everything(), which no label can pass for.
bool selects_object(std::span<const LabelView> selector, std::string_view name,
                    const Labels& labels);

// Files pointers under labels, each within a namespace. It keeps only a hash of those, so whoever
// looks something up must check what it finds.
class LabelIndex {
 public:
  using Entry = std::pair<size_t, const void*>;
  using Place = std::set<Entry>::const_iterator;

  Place add(std::string_view namespace_name, LabelView label, const void* value);
  void remove(std::string_view namespace_name, LabelView label, const void* value);
  void remove(Place place) { entries_.erase(place); }

  [[nodiscard]] std::vector<const void*> find(std::string_view namespace_name,
                                              LabelView label) const;
  // The one with the fewest entries, in a time that grows only with those. Empty without any.
  [[nodiscard]] LabelView rarest(std::string_view namespace_name,
                                 std::span<const LabelView> labels) const;
  [[nodiscard]] const std::set<Entry>& entries() const { return entries_; }

 private:
  std::set<Entry> entries_;
};

}  // namespace rouse::kube
