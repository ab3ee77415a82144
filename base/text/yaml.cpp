#include "base/text/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "base/text/printable.h"
#include "base/text/text.h"

namespace rouse::yaml {
namespace {

constexpr size_t max_nesting = 32;
constexpr size_t max_open_brackets = 10'000;
constexpr size_t max_marks = 1'000'000;
// Every token and node comes with one of these. They are counted inside text and comments too.
constexpr std::string_view marks = R"(,:-?[]{}&*!"')";
constexpr size_t longest_key_shown = 80;
constexpr std::string_view merge_key = "<<";

// Every setting has one type, so these tags change nothing. Another would ask for something.
bool is_plain_tag(std::string_view tag) {
  constexpr std::string_view standard = "tag:yaml.org,2002:";
  constexpr std::array types{"str", "int", "float", "bool", "map", "seq", "merge"};
  return tag == "?" || tag == "!" || tag.empty() ||
         (tag.starts_with(standard) && std::ranges::count(types, tag.substr(standard.size())) > 0);
}

// yaml-cpp's own tree accepts duplicate keys and cycles, knows no `<<`, and has no limits.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const OnError& on_error, size_t heaviest, int file)
      : on_error_(on_error), heaviest_(heaviest), file_(file) {}

  [[nodiscard]] Position position_of(const YAML::Mark& mark) const {
    return {.file = file_, .line = mark.line + 1, .column = mark.column + 1};
  }

  [[nodiscard]] Tree root() const { return root_; }
  [[nodiscard]] Position last_position() const { return position_of(mark_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // A `---` at the very end starts a second document, which is empty and does no harm.
    if (++documents_ > 2) {
      refuse_further_document();
    }
    mark_ = mark;
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ == 1) {
      open(mark, {}, anchor, Node::Kind::null);
      close();
    }
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    open(mark, tag, anchor, Node::Kind::scalar, value);
    if (!is_utf8(value)) {
      on_error_(position_of(mark), "this text is not UTF-8; save the file as UTF-8");
    }
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, Node::Kind::list);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, Node::Kind::map);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    mark_ = mark;
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) {
      stop("an alias cannot stand inside its own anchor");
    }
    grow(target->second.weight, target->second.height);
    attach(target->second);
  }

 private:
  struct Subtree {
    Tree tree;
    size_t weight;
    size_t height;
  };

  struct Unfinished {
    Node node;
    YAML::anchor_t anchor;
    size_t weight_before;
    size_t height = 1;
    Tree key;  // Of a map, while its value is awaited.
  };

  [[noreturn]] void stop(const std::string& message) const {
    throw YAML::ParserException(mark_, message);
  }
  [[noreturn]] void refuse_further_document() const {
    stop("the first YAML document ends before this point, and a file may hold only one");
  }

  void grow(size_t weight, size_t height) {
    weight_ += weight;
    if (weight_ > heaviest_) {
      stop(fmt::format("the values take over {} MiB with their aliases expanded", heaviest_ >> 20));
    }
    if (open_.size() + height > max_nesting) {
      stop(fmt::format("nested more than {} levels deep", max_nesting));
    }
  }

  void open(const YAML::Mark& mark, std::string_view tag, YAML::anchor_t anchor, Node::Kind kind,
            const std::string& text = {}) {
    if (documents_ > 1) {
      refuse_further_document();
    }
    mark_ = mark;
    Position position = position_of(mark);
    if (!is_plain_tag(tag)) {
      on_error_(position, "YAML tags have no meaning here; quote text that starts with \"!\"");
    }
    if ((kind == Node::Kind::map || kind == Node::Kind::null) && !open_.empty() &&
        open_.back().key) {
      position = open_.back().key->position;
    }
    const size_t weight_before = weight_;
    grow(own_weight(text), 1);
    open_.push_back({.node = {.kind = kind, .position = position, .text = text},
                     .anchor = anchor,
                     .weight_before = weight_before});
  }

  void close() {
    Unfinished done = std::move(open_.back());
    open_.pop_back();
    resolve_merge(done.node);
    const Subtree subtree{.tree = make_tree(std::move(done.node)),
                          .weight = weight_ - done.weight_before,
                          .height = done.height};
    if (done.anchor != YAML::NullAnchor) {
      anchors_.emplace(done.anchor, subtree);
    }
    attach(subtree);
  }

  void attach(const Subtree& child) {
    if (open_.empty()) {
      root_ = child.tree;
      return;
    }
    Unfinished& parent = open_.back();
    parent.height = std::max(parent.height, child.height + 1);
    if (parent.node.kind == Node::Kind::list) {
      parent.node.items.push_back(child.tree);
    } else if (!parent.key) {
      parent.key = child.tree;
    } else {
      add_entry(parent.node, *std::exchange(parent.key, nullptr), child.tree);
    }
  }

  void add_entry(Node& map, const Node& key, const Tree& value) {
    if (key.kind != Node::Kind::scalar) {
      on_error_(key.position,
                R"(expected a name as the key; quote text that holds "[", "{" or ":")");
      return;
    }
    const auto [first, added] =
        map.entries.emplace(key.text, Node::Entry{.key_position = key.position, .value = value});
    if (!added) {
      on_error_(key.position, fmt::format("duplicate key \"{}\"; the first is on line {}",
                                          printable(key.text.substr(0, longest_key_shown)),
                                          first->second.key_position.line));
    }
  }

  // The map's own keys win, and then those of the earlier source.
  void resolve_merge(Node& map) {
    const auto merge = map.entries.extract(std::string(merge_key));
    if (!merge) {
      return;
    }
    const auto& [position, value] = merge.mapped();
    for (const Tree& source : value->kind == Node::Kind::list ? value->items : std::vector{value}) {
      if (source->kind != Node::Kind::map) {
        on_error_(position, "\"<<\" takes a map, or a list of maps");
      }
      map.entries.insert(source->entries.begin(), source->entries.end());
    }
  }

  const OnError& on_error_;
  size_t heaviest_;
  int file_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  Tree root_ = make_tree({.position = {.file = file_, .line = 1, .column = 1}});
  YAML::Mark mark_;
  size_t weight_ = 0;
  int documents_ = 0;
};

// What editors and web pages leave in a line, and YAML has no use for.
std::string_view stray_text_in(std::string_view line) {
  if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
    return "is indented with a tab, but YAML wants spaces";
  }
  if (line.find("\u00a0") != std::string_view::npos) {
    return "has a no-break space (U+00A0)";
  }
  if (trim(line).starts_with("```")) {
    return "is a Markdown fence";
  }
  return trim(line).starts_with("//") ? R"(starts with "//", but a comment starts with "#")" : "";
}

// yaml-cpp says what its parser met, and not what people usually did.
std::string explain_syntax_error(const YAML::Exception& error, std::string_view source) {
  namespace said = YAML::ErrorMsg;
  constexpr std::string_view layout =
      "check the indentation, and quote a value that holds \": \" or starts "
      "with \"[\"";
  constexpr std::string_view brackets =
      "check brackets and commas, and quote items such as \"${PORT}\"";
  const std::array<std::pair<std::string_view, std::string_view>, 8> hints{{
      {said::UNKNOWN_ANCHOR, "quote a value that starts with \"*\""},
      {said::END_OF_SEQ_FLOW, brackets},
      {said::END_OF_MAP_FLOW, brackets},
      {said::END_OF_MAP, layout},
      {said::END_OF_SEQ, layout},
      {said::MAP_VALUE, layout},
      {said::INVALID_UNICODE, "write the character itself"},
      {said::INVALID_ESCAPE, "use single quotes around text with a backslash"},
  }};
  // It may end in a raw byte of the file.
  std::string text = error.msg;
  if (text.starts_with(said::UNKNOWN_ANCHOR)) {  // Its name may be a password that lacks quotes.
    text = "the referenced anchor is not defined";
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  // The parser may stumble only a line or two after the one at fault.
  for (int number = 1; number <= error.mark.line + 1; ++number) {
    const std::string_view stray = stray_text_in(take_until(source, '\n'));
    if (number + 1 >= error.mark.line && !stray.empty()) {
      return fmt::format("{}; line {} {}", text, number, stray);
    }
  }
  for (const auto& [start, hint] : hints) {
    if (error.msg.starts_with(start)) {
      return fmt::format("{}; {}", text, hint);
    }
  }
  return text;
}

// Steers yaml-cpp round the text that it would misread in silence.
std::string guard_against_misreading(std::string text) {
  YAML::Mark mark;
  // It holds every token between two brackets before it reports any.
  const auto is_mark = [](char c) { return marks.find(c) != std::string_view::npos; };
  if (std::cmp_greater(std::ranges::count_if(text, is_mark), max_marks)) {
    throw YAML::ParserException(mark, fmt::format("over {} of the marks {}", max_marks, marks));
  }
  size_t open_brackets = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    char& c = text[i];
    // To it, a NUL starts an escape and a lone CR ends no line.
    if (c == '\0') {
      throw YAML::ParserException(mark, "a NUL byte; save the file as UTF-8 text");
    }
    if (c == '\r' && text[i + 1] != '\n') {
      c = '\n';
    }
    // It scans to the last closing bracket, at great cost in memory, before it reports the first
    // opening one. This count is rough, since it knows nothing of quotes.
    if ((c == '[' || c == '{') && ++open_brackets > max_open_brackets) {
      throw YAML::ParserException(mark,
                                  fmt::format("over {} brackets are open", max_open_brackets));
    }
    open_brackets -= (c == ']' || c == '}') && open_brackets > 0 ? 1 : 0;
    mark.line += c == '\n' ? 1 : 0;
    mark.column = c == '\n' ? 0 : mark.column + 1;
  }
  // Without a byte-order mark it guesses at the encoding. And it lets an unclosed quote swallow the
  // rest of the text if that ends in a line break.
  return "\uFEFF" + text + (text.ends_with('\n') ? "#" : "\n#");
}

}  // namespace

const Node* Node::find(std::string_view path) const {
  const Node* node = this;
  while (!path.empty()) {
    const auto entry = node->entries.find(take_until(path, '.'));
    if (entry == node->entries.end()) {
      return nullptr;
    }
    node = entry->second.value.get();
  }
  return node->kind == Kind::null ? nullptr : node;
}

const Node& Node::closest(std::string_view path) const {
  const Node* child = path.empty() ? nullptr : find(take_until(path, '.'));
  return child != nullptr ? child->closest(path) : *this;
}

Tree make_tree(Node node) { return std::make_shared<const Node>(std::move(node)); }

Tree parse(std::string_view text, const OnError& on_error, size_t heaviest, int file) {
  TreeBuilder builder(on_error, heaviest, file);
  try {
    std::istringstream stream(guard_against_misreading(std::string(without_byte_order_mark(text))));
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
    return builder.root();
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      on_error(builder.last_position(), "a quote after this point is never closed");
    } else {
      on_error(builder.position_of(error.mark), explain_syntax_error(error, text));
    }
    return nullptr;
  }
}

}  // namespace rouse::yaml
