// Derives the JSON Schema from schema.h, and compares docs/rouse.schema.json with it. Only the
// descriptions are that file's own. conformance/support/peers/schema_validator.py puts it to use.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/text/text.h"
#include "config/model/config.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

using JsonSchema = nlohmann::ordered_json;

// The parser sees every single value as text. An editor tells numbers and booleans from strings,
// and holds only strings to a pattern.
JsonSchema value_like(std::vector<std::string> types, const std::string& pattern) {
  types.emplace_back("string");
  return {{"type", types}, {"pattern", fmt::format(R"(^\s*({})\s*$)", pattern)}};
}

std::string in_any_case(std::string_view words) {
  std::string pattern;
  for (const char c : to_lower(words)) {
    pattern += to_upper(c) == c ? std::string{c} : std::string{'[', c, to_upper(c), ']'};
  }
  return pattern;
}

JsonSchema within(JsonSchema schema, auto least, auto most) {
  schema["minimum"] = least;
  schema["maximum"] = most;
  return schema;
}

JsonSchema also(const char* type, JsonSchema schema) {
  schema["type"].push_back(type);
  return schema;
}

JsonSchema or_word(JsonSchema schema, std::string_view word) {
  auto& pattern = schema["pattern"].get_ref<std::string&>();
  pattern.insert(pattern.find('(') + 1, in_any_case(word) + "|");
  schema["examples"].push_back(word);
  return schema;
}

JsonSchema any_duration() {
  return or_word(value_like({}, R"([0.]+|([0-9.]+\s*([mM][sS]|[dhmsDHMS])\s*)+)"), "never");
}

// A key that an editor may not have merged away, and which may bring any other.
JsonSchema any_map() {
  return {{"type", JsonSchema::array({"object"})}, {"patternProperties", {{"^<<$", true}}}};
}

class SchemaWriter {
 public:
  static JsonSchema of_file() {
    Config config;
    JsonSchema file{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "rouse"}};
    file.update(SchemaWriter().of(config, Section{}));
    file["patternProperties"]["^x-"] = true;
    file["properties"]["defaults"] = {{"description", ""}, {"allOf", {service_reference()}}};
    std::vector<std::filesystem::path> included;
    file["properties"]["include"] = {{"description", ""}};
    file["properties"]["include"].update(
        also("null",
             SchemaWriter().of(included, ListOf<format::FilePath>{.most = 1000, .or_one = true})));
    file["properties"]["services"]["additionalProperties"] = service_reference();
    Service service;
    file["definitions"]["service"] = also("null", SchemaWriter(true).of(service, Section{}));
    return file;
  }

  template <typename Field, typename Form>
  void setting(std::string_view key, Field& field, const Form& form, Marks marks = {}) {
    if (marks.route_option && of_route_) {
      section_["properties"][std::string(key)] = {
          {"$ref", fmt::format("#/definitions/service/properties/{}", key)}};
    } else if (!marks.tenant_only) {
      add(key, field, form, takes_null(form));
      add_default(key, field, form);
    }
  }

  template <typename Field, typename Form>
  void add_default(std::string_view key, const Field& field, const Form& form) {
    // The default of `wake_to` is the rules' to give.
    if constexpr (!std::is_same_v<Form, format::WakeSize> && requires { form.print(field); }) {
      if (const std::string text = form.print(field); !text.empty()) {
        section_["properties"][std::string(key)]["default"] =
            JsonSchema::accept(text) ? JsonSchema::parse(text) : JsonSchema(text);
      }
    } else if constexpr (std::is_same_v<Field, std::optional<bool>>) {
      if (field) {
        add_default(key, *field, form);
      }
    }
  }

  void required(std::string_view key, auto& field, const auto& form, Marks /*marks*/ = {}) {
    add(key, field, form, partial_);
    if (!partial_) {
      section_["if"] = {{"required", {"<<"}}};
      section_["else"]["required"].push_back(key);
    }
  }

  template <typename... Sections>
  void one_of(std::span<const std::string_view> keys, std::variant<Sections...>& /*field*/) {
    size_t index = 0;
    const auto add_one = [&](auto section) { setting(keys[index++], section, Section{}); };
    (add_one(Sections{}), ...);
  }

  static format::FilePath file() { return {}; }

 private:
  explicit SchemaWriter(bool partial = false) : partial_(partial) {}

  template <typename Form>
  static bool takes_null(const Form& form) {
    if constexpr (requires { form.guards; }) {
      return !form.guards;
    } else {
      return !std::is_same_v<Form, SectionOrOff>;
    }
  }

  static JsonSchema service_reference() { return {{"$ref", "#/definitions/service"}}; }

  void add(std::string_view key, auto& field, const auto& form, bool nullable) {
    JsonSchema& schema = section_["properties"][std::string(key)] = {{"description", ""}};
    schema.update(nullable ? also("null", of(field, form)) : of(field, form));
  }

  template <typename Field>
  JsonSchema of(Field& field, const Section& /*form*/) const {
    SchemaWriter writer(partial_);
    writer.of_route_ = std::is_same_v<Field, Route>;
    describe(writer, field);
    writer.section_["additionalProperties"] = false;
    return writer.section_;
  }

  template <typename Field>
  JsonSchema of(std::optional<Field>& field, const Section& form) const {
    return of(field.emplace(), form);
  }

  template <typename Field>
  JsonSchema of(std::optional<Field>& field, const SectionOrOff& /*form*/) const {
    return of(field, SectionOrFalse{});
  }

  template <typename Field>
  JsonSchema of(Field& field, const SectionOrFalse& /*form*/) const {
    JsonSchema schema = of(field, Section{});
    schema.update(of_value(format::Boolean{}));
    return also("object", schema);
  }

  template <typename Field, typename Form>
  JsonSchema of(std::optional<Field>& field, const OrFalse<Form>& form) const {
    constexpr std::string_view falsehoods = "false|no|off";
    JsonSchema schema = also("boolean", of(field.emplace(), form.form));
    schema["not"] = {{"const", true}};
    if (schema.contains("pattern")) {
      auto& pattern = schema["pattern"].get_ref<std::string&>();
      pattern.insert(pattern.find('(') + 1, in_any_case(falsehoods) + "|");
    } else if (!schema.contains("items")) {
      schema["pattern"] = value_like({}, in_any_case(falsehoods))["pattern"];
      schema["type"].push_back("string");
    }
    return schema;
  }

  template <typename Item, typename Form>
  JsonSchema of(std::vector<Item>& field, const ListOf<Form>& form) const {
    const JsonSchema item = of(field.emplace_back(), form.item);
    JsonSchema schema{{"type", JsonSchema::array({"array"})}};
    if (form.or_one && std::is_same_v<Form, Section>) {
      schema = also("array", item);
    } else if (form.or_words || form.or_one) {
      schema = also("string", schema);
    }
    schema["minItems"] = form.least;
    schema["maxItems"] = form.most;
    schema["items"] = item;
    return schema;
  }

  template <typename Field, typename Key, typename Form>
  JsonSchema of(Field& /*field*/, const MapOf<Key, Form>& form) const {
    typename Field::value_type entry;
    const JsonSchema value = of(entry, form.value);
    JsonSchema schema = any_map();
    schema["additionalProperties"] = form.null_drops ? also("null", value) : value;
    return schema;
  }

  template <typename Field, typename Format>
  JsonSchema of(Field& /*field*/, const Format& format) const {
    return of_value(format);
  }

  static JsonSchema of_value(const CommandForm& /*form*/) {
    JsonSchema schema = also("array", of_value(format::Text{}));
    schema["minItems"] = 1;
    schema["items"] = of_value(format::Text{});
    return schema;
  }

  template <typename Format>
  static JsonSchema of_value(const Joined<Format>& /*form*/) {
    return of_value(CommandForm{});
  }

  template <typename Format>
  static JsonSchema of_value(const AutoOr<Format>& form) {
    return or_word(of_value(form.format), form.word);
  }

  template <typename Integer>
  static JsonSchema of_value(const format::Count<Integer>& count) {
    return within(value_like({"integer"}, R"([0-9]+(\.0)?)"), count.least, count.most);
  }

  template <typename Enum>
  static JsonSchema of_value(const format::Choice<Enum>& choice) {
    JsonSchema schema = value_like({}, in_any_case(fmt::to_string(fmt::join(choice.words, "|"))));
    schema["examples"] = std::vector<std::string>(choice.words.begin(), choice.words.end());
    return schema;
  }

  template <typename Format>
  static JsonSchema of_value(const Format& format) {
    using namespace format;
    if constexpr (std::is_same_v<Format, Boolean>) {
      return value_like({"boolean"}, in_any_case("true|false|yes|no|on|off"));
    } else if constexpr (std::is_same_v<Format, WebSocketMode>) {
      return or_word(of_value(Boolean{}), "idle");
    } else if constexpr (std::is_same_v<Format, WakeSize>) {
      return or_word(or_word(of_value(WakeSize::count), "last"), "auto");
    } else if constexpr (std::is_same_v<Format, Number>) {
      return within(value_like({"number"}, "[-+0-9.eE]+"), format.least, format.most);
    } else if constexpr (std::is_same_v<Format, Bytes>) {
      return within(value_like({"number"}, R"([0-9.]+\s*([kmgtKMGT][iI]?)?[bB]?)"), format.least,
                    format.most);
    } else if constexpr (std::is_same_v<Format, RedirectStatus>) {
      return within(value_like({"integer"}, R"(30[12378](\.0)?)"), 301, 308);
    } else if constexpr (std::is_same_v<Format, Share>) {
      return within(value_like({"number"}, R"([-+0-9.eE]+\s*%?)"), 0, 100);
    } else if constexpr (std::is_same_v<Format, AffinityKind>) {
      return value_like({}, in_any_case("cookie"));
    } else if constexpr (std::is_same_v<Format, Time> || std::is_same_v<Format, Lifetime>) {
      return within(also("number", any_duration()), 0, 0);
    } else if constexpr (std::is_same_v<Format, Timeout> || std::is_same_v<Format, TimeWithin>) {
      return any_duration();
    } else if constexpr (std::is_same_v<ListenAddress, Format>) {
      return value_like({}, "[^/]*:[0-9]+");
    } else if constexpr (std::is_same_v<format::Endpoint, Format>) {
      return value_like({}, "[^/]*:[0-9]+|" + in_any_case("unix:") + ".+");
    } else {
      return {{"type", {"string", "number", "boolean"}}};
    }
  }

  bool partial_;           // `defaults` and the service each give a part, so nothing is required.
  bool of_route_ = false;  // Its options are described once, with the service's.
  JsonSchema section_ = any_map();
};

TEST(JsonSchemaFile, HasEverySettingAsTheParserHasItAndDescribesIt) {
  const JsonSchema published = JsonSchema::parse(std::ifstream(JSON_SCHEMA_FILE));
  JsonSchema derived = SchemaWriter::of_file();
  const JsonSchema leaves = derived.flatten();
  for (const auto& leaf : leaves.items()) {
    if (leaf.key().ends_with("/description")) {
      const JsonSchema::json_pointer place(leaf.key());
      derived[place] = published.value(place, "");
      EXPECT_NE(derived[place], "") << leaf.key();
    }
  }
  const auto differences = nlohmann::json::diff(published, derived);
  if (!differences.empty()) {
    const std::string copy = testing::TempDir() + "rouse.schema.json";
    std::ofstream(copy) << derived.dump(2) << '\n';
    FAIL() << "Copy " << copy << " to " JSON_SCHEMA_FILE ", and fill in any empty description.\n"
           << differences.dump().substr(0, 2000);
  }
}

}  // namespace
}  // namespace rouse::config
