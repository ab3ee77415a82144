#include "config/load/print.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "base/log/log.h"
#include "base/text/secrets.h"
#include "base/text/text.h"
#include "config/rules/variables.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

// Without quotes only where it cannot be taken for YAML's own syntax.
std::string yaml_scalar(std::string_view text) {
  const auto is_harmless = [](char c) {
    return is_alphanumeric(c) || std::string_view("/._-:").find(c) != std::string_view::npos;
  };
  const bool plain = !text.empty() && std::ranges::all_of(text, is_harmless) &&
                     !text.starts_with(':') && !text.ends_with(':') && text != "-" &&
                     !equal_ignoring_case(text, "null");
  return plain ? std::string(text) : json_string(text);
}

// Users' text is quoted where another YAML reader would take it for a number or a boolean.
std::string yaml_text(std::string_view text) {
  constexpr std::array words{"true", "false", "yes",  "no",    "on",  "off",
                             "y",    "n",     ".inf", "-.inf", ".nan"};
  const size_t start = std::min(text.find_first_not_of("-."), text.size());
  const bool typed = (start < text.size() && is_digit(text[start])) ||
                     std::ranges::count(words, to_lower(text)) > 0;
  return typed ? json_string(text) : yaml_scalar(text);
}

// A default has no type yet. What any reader gives back unchanged, such as 3 or 5m, stays bare.
std::string yaml_untyped(std::string_view text) {
  const bool is_amount = !text.empty() && text.front() >= '1' && text.front() <= '9' &&
                         std::ranges::all_of(text, is_alphanumeric);
  return is_amount || text == "0" || text == "true" || text == "false" ? std::string(text)
                                                                       : yaml_text(text);
}

bool is_map_of_headers(std::string_view key) {
  return key == "set" || key == "add" || key == "headers";
}

// What follows a key's colon or an item's dash.
std::string yaml_value(const Node& node, size_t depth, Secrets secrets, bool of_headers = false) {
  if (!node.items.empty()) {
    std::string text = "\n";
    for (const Tree& item : node.items) {
      text += fmt::format("{:{}}-{}", "", 2 * depth, yaml_value(*item, depth + 1, secrets));
    }
    return text;
  }
  if (node.entries.empty()) {
    constexpr std::array empty{"null", "", "[]", "{}"};
    return fmt::format(
        " {}\n",
        node.kind == Node::Kind::scalar
            ? yaml_untyped(secrets == Secrets::hidden ? without_secrets(node.text) : node.text)
            : empty.at(static_cast<size_t>(node.kind)));
  }
  std::string text = "\n";
  for (const auto& [key, entry] : node.entries) {
    const bool hidden = of_headers && secrets == Secrets::hidden && names_a_secret(key);
    text +=
        fmt::format("{:{}}{}:{}", "", 2 * depth, yaml_text(key),
                    hidden ? fmt::format(" {}\n", yaml_text(hidden_secret))
                           : yaml_value(*entry.value, depth + 1, secrets, is_map_of_headers(key)));
  }
  return text;
}

class Printer {
 public:
  // `defaults` are those that will be printed as well.
  Printer(Secrets secrets, const Node& defaults)
      : hides_secrets_(secrets == Secrets::hidden), defaults_(defaults) {}

  std::string print(Config& config) && {
    describe(*this, config);
    return text_.substr(1) + '\n';
  }

  template <typename Field, typename Form>
  void setting(std::string_view key, Field& field, const Form& form, Marks marks = {}) {
    if (marks.sparse && goes_without_saying(key, field, form)) {
      return;
    }
    // A static service has no use for these, and would be warned of them.
    if (!scaled_ && (std::is_same_v<Field, Scale> || std::is_same_v<Field, Ready> ||
                     std::is_same_v<Field, Busy>)) {
      return;
    }
    if (!std::exchange(after_dash_, false)) {
      start_line();
    }
    text_.append(key).append(":");
    ++depth_;
    write(field, form);
    --depth_;
  }

  template <typename Field, typename Form>
  void required(std::string_view key, Field& field, const Form& form, Marks /*marks*/ = {}) {
    setting(key, field, form);
  }

  void one_of(std::span<const std::string_view> keys, Driver& driver) {
    scaled_ = !std::holds_alternative<Static>(driver);
    // Naming the Service would require it.
    if (auto* kubernetes = std::get_if<Kubernetes>(&driver);
        kubernetes != nullptr && kubernetes->service_optional) {
      kubernetes->service.clear();
    }
    std::visit([&](auto& section) { setting(keys[driver.index()], section, Section{}); }, driver);
  }

  static format::FilePath file() { return {}; }

 private:
  template <typename Field, typename Form>
  [[nodiscard]] bool goes_without_saying(std::string_view key, const Field& field,
                                         const Form& /*form*/) const {
    if constexpr (requires { field.has_value(); }) {
      return !field && defaults_.find(key) == nullptr;
    } else if constexpr (requires { field.empty(); }) {
      return field.empty();
    } else {
      return false;
    }
  }

  template <typename Value, typename Form>
  [[nodiscard]] bool goes_without_saying(std::string_view key, const std::optional<Value>& field,
                                         const OrFalse<Form>& form) const {
    return !field && !*form.off && (form.guards || defaults_.find(key) == nullptr);
  }

  template <typename Field, typename Format>
  void write(Field& field, const Format& format) {
    const std::string text =
        hides_secrets_ ? without_secrets(format.print(field)) : format.print(field);
    // To YAML 1.1, 22:00 is a number in base 60.
    constexpr bool is_text =
        std::is_base_of_v<format::Text, Format> || std::is_same_v<Format, format::TimeOfDay> ||
        std::is_same_v<Format, format::Methods> || std::is_same_v<Field, Template>;
    text_ += ' ' + (is_text ? yaml_text(text) : yaml_scalar(text));
  }

  template <typename Value, typename Format>
  void write(std::optional<Value>& field, const Format& format) {
    write_optional(field, format, " null");
  }

  template <typename Value, typename Format>
  void write(std::optional<Value>& field, const AutoOr<Format>& form) {
    write_optional(field, form.format, fmt::format(" {}", form.word));
  }

  template <typename Value>
  void write(std::optional<Value>& field, const Section& form) {
    write_optional(field, form, " null");
  }

  template <typename Value>
  void write(std::optional<Value>& field, const SectionOrOff& /*form*/) {
    write_optional(field, Section{}, " false");
  }

  template <typename Value, typename Form>
  void write(std::optional<Value>& field, const OrFalse<Form>& form) {
    write_optional(field, form.form, *form.off ? " false" : " null");
  }

  template <typename Field>
  void write(Field& field, const SectionOrFalse& /*form*/) {
    if (field.off) {
      text_ += " false";
    } else {
      write(field, Section{});
    }
  }

  template <typename Value, typename Format>
  void write_optional(std::optional<Value>& field, const Format& format, std::string_view unset) {
    if (field) {
      write(*field, format);
    } else {
      text_ += unset;
    }
  }

  template <typename Item, typename Form>
  void write(std::vector<Item>& field, const ListOf<Form>& form) {
    text_ += field.empty() ? " []" : "";
    for (Item& item : field) {
      start_line();
      after_dash_ = std::is_same_v<Form, Section>;
      text_ += after_dash_ ? "- " : "-";
      ++depth_;
      write(item, form.item);
      --depth_;
    }
  }

  template <typename Value, typename Key, typename Form>
  void write(std::map<std::string, Value>& field, const MapOf<Key, Form>& form) {
    text_ += field.empty() ? " {}" : "";
    for (auto& [key, value] : field) {
      if constexpr (std::is_same_v<Value, Template>) {
        hide_if_secret(key, value.parts.at(0).text);
      } else if constexpr (std::is_same_v<Value, std::string>) {
        hide_if_secret(key, value, /*has_variables=*/std::is_same_v<Key, format::VariableName>);
      }
      setting(yaml_text(key), value, form.value);
    }
  }

  template <typename Named, typename Key>
  void write(std::vector<Named>& field, const MapOf<Key, Section>& form) {
    text_ += field.empty() ? " {}" : "";
    for (Named& named : field) {
      setting(yaml_text(named.name), named, form.value);
    }
  }

  template <typename Field, typename Format>
  void write(Field& field, const Joined<Format>& form) {
    write(field, form.format);
  }

  void write(Command& field, const CommandForm& /*form*/) {
    if (auto* script = std::get_if<std::string>(&field)) {
      write(*script, format::Text{});
      return;
    }
    auto& arguments = std::get<std::vector<std::string>>(field);
    for (size_t index = 1; index < arguments.size(); ++index) {
      const std::string& flag = arguments[index - 1];
      if (flag.starts_with("--") && flag.find('=') == std::string::npos &&
          !arguments[index].starts_with('-')) {
        hide_if_secret(flag, arguments[index], /*has_variables=*/true);
      }
    }
    write(arguments, CommandForm::arguments);
  }

  void hide_if_secret(std::string_view name, std::string& value, bool has_variables = false) const {
    if (hides_secrets_ && !value.empty() && names_a_secret(name) &&
        !(has_variables && is_variable_reference(value))) {
      value = hidden_secret;
    }
  }

  template <typename Field>
  void write(Field& field, const Section& /*form*/) {
    describe(*this, field);
  }

  void start_line() { text_.append("\n").append(2 * depth_, ' '); }

  bool hides_secrets_;
  const Node& defaults_;
  std::string text_;
  size_t depth_ = 0;
  bool after_dash_ = false;
  bool scaled_ = false;  // Of the service being printed.
};

}  // namespace

std::string to_yaml(Config config, const Defaults& defaults, Secrets secrets) {
  const Tree printed_defaults =
      config.cluster.serves_tenants() ? defaults.for_ingresses() : Defaults{}.settings;
  std::string text = Printer(secrets, *printed_defaults).print(config);
  if (config.cluster.serves_tenants()) {
    text += "defaults:" + yaml_value(*printed_defaults, 1, secrets);
  }
  if (secrets == Secrets::hidden && text.find(hidden_secret) != std::string::npos) {
    text += fmt::format("# {} stands for a secret, which --show-secrets prints.\n", hidden_secret);
  }
  return text;
}

}  // namespace rouse::config
