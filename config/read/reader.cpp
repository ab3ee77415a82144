#include "config/read/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/schema/keys.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

using Kind = Node::Kind;
using Entries = std::vector<std::pair<std::string, const Node::Entry*>>;

std::string_view name_of(Kind kind) {
  constexpr std::array names{"nothing", "a single value", "a list", "a map"};
  return names.at(static_cast<size_t>(kind));
}

std::vector<std::string_view> words_of_list(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!word.empty()) {
      words.push_back(word);
    }
  }
  return words;
}

// What the readers of one tree share.
struct ReadContext {
  Diagnostics& diagnostics;
  const SourceFiles& files;
  Source source;
  bool partial = false;  // Nothing is required.
  size_t faults = 0;     // Unlike the diagnostics, counts an error each time that it is met.
  std::unordered_set<const Node*> faulty;
};

// Reads one node, and is the visitor for its settings if it is a section.
class Reader {
 public:
  Reader(ReadContext& context, const Node& node, std::string path)
      : context_(context), node_(node), path_(std::move(path)) {}

  template <typename Field, typename Form>
  void read(Field& field, const Form& form) {
    const size_t faults_before = context_.faults;
    try {
      convert(field, form);
    } catch (const format::BadValue& bad) {
      fail(node_.position, path_, bad.what());
    }
    if (context_.faults != faults_before) {
      context_.faulty.insert(&node_);
    }
  }

  // Admits a key that is read elsewhere.
  const Node* claim(std::string_view key) {
    keys_.push_back(key);
    return node_.find(key);
  }

  template <typename Field, typename Form>
  void setting(std::string_view key, Field& field, const Form& form, Marks marks = {}) {
    const bool is_closed = marks.tenant_only && context_.source == Source::file;
    if (is_closed && node_.find(key) == nullptr) {
      return;  // So that no hint names it.
    }
    const Node* child = claim(key);
    if (is_closed) {
      fail(child->position, path_to(key), "is only for annotations; here, name a file instead");
    } else if (child != nullptr) {
      Reader(context_, *child, path_to(key)).read(field, form);
    }
  }

  template <typename Field, typename Form>
  void setting(std::string_view key, Field& field, const OrFalse<Form>& form, Marks /*marks*/) {
    const bool is_set = claim(key) != nullptr;
    if (const auto entry = node_.entries.find(key);
        entry != node_.entries.end() && (is_set || form.guards)) {
      Reader(context_, *entry->second.value, path_to(key)).read(field, form);
    }
  }

  template <typename Field>
  void setting(std::string_view key, Field& field, const SectionOrOff& form, Marks /*marks*/ = {}) {
    claim(key);
    if (const auto entry = node_.entries.find(key); entry != node_.entries.end()) {
      Reader(context_, *entry->second.value, path_to(key)).read(field, form);
    }
  }

  template <typename Field, typename Form>
  void required(std::string_view key, Field& field, const Form& form, Marks /*marks*/ = {}) {
    setting(key, field, form);
    if (node_.find(key) == nullptr) {
      missing_.push_back(fmt::format("\"{}\"", key));
    }
  }

  template <size_t count, typename... Sections>
  void one_of(const std::array<std::string_view, count>& keys, std::variant<Sections...>& field) {
    std::vector<std::string_view> given;
    const auto read_one = [&](std::string_view key, auto section) {
      setting(key, section, Section{});
      if (node_.find(key) != nullptr) {
        given.push_back(key);
        field = std::move(section);
      }
    };
    size_t index = 0;
    (read_one(keys.at(index++), Sections{}), ...);
    if (given.empty()) {
      const auto bare =
          std::ranges::find_if(keys, [this](auto key) { return node_.entries.contains(key); });
      missing_.push_back(bare == keys.end()
                             ? fmt::format("a driver ({})", fmt::join(keys, ", "))
                             : fmt::format("a value for \"{}\", if only {{}},", *bare));
    } else if (given.size() > 1 && !context_.partial) {
      fail(node_.position, path_,
           fmt::format("a service takes one driver, but this has {}", fmt::join(given, " and ")));
    }
  }

  // Its folder is set for each value, since `defaults` may come from another file than a service.
  static format::FilePath file() { return {}; }

 private:
  template <typename Field, typename Format>
  void convert(Field& field, const Format& format) {
    expect(Kind::scalar);
    if constexpr (std::is_same_v<Format, format::FilePath>) {
      field = paths_of_node().parse(node_.text);
    } else if constexpr (requires { format.file; }) {
      Format local = format;
      local.file = paths_of_node();
      field = local.parse(node_.text);
    } else {
      field = format.parse(node_.text);
    }
  }

  template <typename Value, typename Format>
  void convert(std::optional<Value>& field, const AutoOr<Format>& form) {
    if (equal_ignoring_case(trim(node_.text), form.word)) {
      field.reset();
    } else {
      convert(field, form.format);
    }
  }

  template <typename Value>
  void convert(std::optional<Value>& field, const Section& form) {
    convert(field.emplace(), form);
  }

  template <typename Value>
  void convert(std::optional<Value>& field, const SectionOrOff& /*form*/) {
    // Even a faulty one was meant to be on, as far as the rules go.
    Value& section = field.emplace();
    if (node_.kind == Kind::null) {
      throw format::BadValue("has no value; write {} to turn it on, or false to leave it off");
    }
    if (node_.kind != Kind::scalar || !format::Boolean::matches(node_.text)) {
      convert(section, Section{});
    } else if (!format::Boolean::parse(node_.text)) {
      field.reset();
    }
  }

  template <typename Field>
  void convert(Field& field, const SectionOrFalse& /*form*/) {
    if (node_.kind == Kind::scalar && format::Boolean::matches(node_.text)) {
      field.off = !format::Boolean::parse(node_.text);
    } else {
      convert(field, Section{});
    }
  }

  template <typename Value, typename Form>
  void convert(std::optional<Value>& field, const OrFalse<Form>& form) {
    if (node_.kind == Kind::null) {
      throw format::BadValue("has no value; to let everyone in, write false");
    }
    if (node_.kind == Kind::scalar && format::Boolean::matches(node_.text) &&
        !format::Boolean::parse(node_.text)) {
      *form.off = true;
    } else {
      convert(field.emplace(), form.form);
    }
  }

  template <typename Item, typename Form>
  void convert(std::vector<Item>& field, const ListOf<Form>& form) {
    field.clear();
    if (form.or_one && node_.kind != Kind::list &&
        (std::is_same_v<Form, Section> || node_.kind == Kind::scalar)) {
      convert(field.emplace_back(), form.item);
      return;
    }
    if constexpr (!std::is_same_v<Form, Section>) {
      if (form.or_words && node_.kind == Kind::scalar) {
        const std::vector<std::string_view> words = words_of_list(node_.text, form.separators);
        expect_size(words.size(), 1, form.most);
        for (const std::string_view word : words) {
          field.push_back(form.item.parse(word));
        }
        return;
      }
    }
    expect(Kind::list);
    expect_size(node_.items.size(), form.least, form.most);
    for (const Tree& item : node_.items) {
      Reader(context_, *item, path_).read(field.emplace_back(), form.item);
    }
  }

  template <typename Value, typename Key, typename Form>
  void convert(std::map<std::string, Value>& field, const MapOf<Key, Form>& form) {
    for (const auto& [key, entry] : read_keys(form)) {
      const auto is_same_header = [name = std::string_view(key)](const auto& earlier) {
        return equal_ignoring_case(earlier.first, name);
      };
      if (field.contains(key) || (std::is_base_of_v<format::HeaderName, Key> &&
                                  std::ranges::any_of(field, is_same_header))) {
        fail(entry->key_position, path_, fmt::format("{} is there twice", quote(key)));
      } else if (entry->value->kind != Kind::null || !form.null_drops) {
        Reader(context_, *entry->value, path_).read(field[key], form.value);
      }
    }
  }

  template <typename Map, typename Key, typename Form>
  void convert(std::optional<Map>& field, const MapOf<Key, Form>& form) {
    convert(field.emplace(), form);
  }

  // Paths start afresh in each, so that an error which several share reads the same for all.
  template <typename Named, typename Key>
  void convert(std::vector<Named>& field, const MapOf<Key, Section>& form) {
    for (const auto& [key, entry] : read_keys(form)) {
      field.push_back({.name = key});
      Reader(context_, *entry->value, {}).read(field.back(), form.value);
    }
  }

  template <typename Field, typename Format>
  void convert(Field& field, const Joined<Format>& form) {
    if (node_.kind != Kind::list) {
      convert(field, form.format);
      return;
    }
    std::vector<std::string> items;
    convert(items, ListOf<format::NonBlank>{.least = 1, .most = 32});
    field = form.format.parse(fmt::to_string(fmt::join(items, ",")));
  }

  void convert(std::optional<Command>& field, const CommandForm& form) {
    convert(field.emplace(), form);
  }

  void convert(Command& field, const CommandForm& /*form*/) {
    if (node_.kind == Kind::scalar) {
      convert(field, format::NonBlank{});
      return;
    }
    convert(field.emplace<std::vector<std::string>>(), CommandForm::arguments);
    if (const Node& program = *node_.items.front();
        program.kind == Kind::scalar && trim(program.text).empty()) {
      throw format::BadValue("the program's name must not be empty");
    }
  }

  template <typename Field>
  void convert(Field& field, const Section& /*form*/) {
    describe(*this, field);
    if (node_.kind != Kind::map) {
      constexpr size_t few_keys = 6;
      // Someone may have written a key or a header's value here.
      const bool quotable =
          node_.kind == Kind::scalar && !names_a_secret(path_) && !path_.ends_with("_headers");
      throw format::BadValue(fmt::format(
          "expected a map of settings ({}), but found {}",
          keys_.size() <= few_keys ? fmt::to_string(fmt::join(keys_, ", ")) : "KEY: VALUE",
          quotable ? quote(node_.text) : name_of(node_.kind)));
    }
    for (const auto& [key, entry] : node_.entries) {
      if (std::ranges::count(keys_, key) == 0 && !context_.diagnostics.full()) {
        fail(entry.key_position, path_,
             fmt::format("unknown key {}{}", quote(key), hint_for(key, field)));
        has_stray_key_ = true;
      }
    }
    // What is missing is most likely there under the stray key, and one error will do.
    if (!missing_.empty() && !has_stray_key_ && !context_.partial) {
      throw format::BadValue(fmt::format("{} is required", fmt::join(missing_, " and ")));
    }
  }

  // A key may be misspelt, or stand a level too high or too low.
  template <typename Field>
  [[nodiscard]] std::string hint_for(const std::string& key, Field& section) const {
    std::vector<std::string> homes = KeyFinder::paths_to(key, section);
    if constexpr (std::is_same_v<Field, Service>) {
      for (const std::string& path : {"routes." + key, "auth." + key}) {
        if (service_settings().contains(path)) {
          homes.push_back(path);
        }
      }
    }
    if (!homes.empty()) {
      return fmt::format("; did you mean \"{}\"?", fmt::join(homes, "\" or \""));
    }
    if constexpr (std::is_same_v<Field, Config> || std::is_same_v<Field, Listener> ||
                  std::is_same_v<Field, Route>) {
      if (service_settings().contains(key)) {
        return "; it belongs on a service";
      }
    }
    return suggest(key, keys_);
  }

  // Every entry, under its parsed key, or as it was written if that is faulty.
  template <typename Key, typename Form>
  Entries read_keys(const MapOf<Key, Form>& form) {
    expect(Kind::map);
    expect_size(node_.entries.size(), 0, form.most);
    Entries entries;
    for (const auto& [key, entry] : node_.entries) {
      entries.emplace_back(key, &entry);
      try {
        entries.back().first = form.key.parse(key);
      } catch (const format::BadValue& bad) {
        fail(entry.key_position, path_, bad.what());
      }
    }
    return entries;
  }

  [[nodiscard]] format::FilePath paths_of_node() const {
    return {context_.files.folder_of(node_.position)};
  }

  void expect(Kind kind) const {
    if (node_.kind != kind) {
      throw format::BadValue(
          fmt::format("expected {}, but found {}{}", name_of(kind), name_of(node_.kind),
                      node_.kind == Kind::null ? "; quote ~ or null to have it as text" : ""));
    }
  }

  static void expect_size(size_t size, size_t least, size_t most) {
    if (size < least) {
      throw format::BadValue("must not be empty");
    }
    if (size > most) {
      throw format::BadValue(fmt::format("has {} entries; the limit is {}", size, most));
    }
  }

  void fail(Position position, std::string_view setting, std::string_view message) {
    ++context_.faults;
    context_.diagnostics.error(position, setting, message);
  }

  [[nodiscard]] std::string path_to(std::string_view key) const {
    return path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  }

  ReadContext& context_;
  const Node& node_;
  std::string path_;
  std::vector<std::string_view> keys_;
  std::vector<std::string> missing_;
  bool has_stray_key_ = false;
};

}  // namespace

Reading read_config(const Node& root, const SourceFiles& files, Diagnostics& diagnostics,
                    Source source) {
  ReadContext context{.diagnostics = diagnostics, .files = files, .source = source};
  Config config;
  Reader reader(context, root, {});
  reader.claim("defaults");
  reader.claim("include");
  reader.read(config, Section{});
  return {.config = std::move(config), .faulty = std::move(context.faulty), .source = source};
}

Service check_defaults(const Node& defaults, const SourceFiles& files, Diagnostics& diagnostics,
                       Source source) {
  ReadContext context{
      .diagnostics = diagnostics, .files = files, .source = source, .partial = true};
  Service service;
  Reader(context, defaults, {}).read(service, Section{});
  return service;
}

}  // namespace rouse::config
