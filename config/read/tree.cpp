#include "config/read/tree.h"

#include <utility>

namespace rouse::config {

Tree parse_yaml(std::string_view text, Diagnostics& diagnostics, size_t heaviest, int file) {
  const auto report = [&diagnostics](Position position, std::string_view message) {
    diagnostics.error(position, {}, message);
  };
  return yaml::parse(text, report, heaviest, file);
}

size_t weigh(const Node& node) {
  size_t weight = yaml::own_weight(node.text);
  for (const Tree& item : node.items) {
    weight += weigh(*item);
  }
  for (const auto& [key, entry] : node.entries) {
    weight += yaml::own_weight(key) + weigh(*entry.value);
  }
  return weight;
}

Tree overlay(const Tree& under, const Tree& over) {
  const bool over_is_section = over->kind == Node::Kind::map || over->kind == Node::Kind::null;
  if (under->kind != Node::Kind::map || !over_is_section) {
    return over;
  }
  Node merged = *over;
  merged.kind = Node::Kind::map;
  for (const auto& [key, entry] : under->entries) {
    if (const auto [own, added] = merged.entries.emplace(key, entry); !added) {
      own->second.value = overlay(entry.value, own->second.value);
    }
  }
  return make_tree(std::move(merged));
}

}  // namespace rouse::config
