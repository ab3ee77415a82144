#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// YAML as it was written, before its values have types.
namespace rouse::yaml {

// Counted from 1. Zero for what did not come from a file.
struct Position {
  int file = 0;  // Which of several, to a caller that joins their trees.
  int line = 0;
  int column = 0;

  auto operator<=>(const Position&) const = default;
};

struct Node;
// Shared, because an alias or a default stands in many places.
using Tree = std::shared_ptr<const Node>;

struct Node {
  enum class Kind : uint8_t { null, scalar, list, map };
  struct Entry {
    Position key_position;
    Tree value;
  };

  Kind kind = Kind::null;
  Position position;  // For a map or a null under a key, that of the key.
  std::string text;
  std::vector<Tree> items;
  std::map<std::string, Entry, std::less<>> entries;

  // What is set at a dotted path below this node. A null is not set.
  [[nodiscard]] const Node* find(std::string_view path) const;
  // The node at a dotted path, or else the last one on the way there.
  [[nodiscard]] const Node& closest(std::string_view path) const;
};

Tree make_tree(Node node);

// The most that a tree may weigh, with each shared part counted in each of its places.
inline constexpr size_t max_weight = size_t{64} << 20;
// Roughly the bytes that a node, or a key, costs apart from its children.
constexpr size_t own_weight(std::string_view text) { return 32 + text.size(); }

// A message is printable, and quotes no value, since that may be a secret.
using OnError = std::function<void(Position position, std::string_view message)>;

// One YAML or JSON document in UTF-8, with aliases and `<<` resolved. Gives no tree after an error
// that leaves the rest of the text without a sure meaning.
Tree parse(std::string_view text, const OnError& on_error, size_t heaviest = max_weight,
           int file = 0);

}  // namespace rouse::yaml
