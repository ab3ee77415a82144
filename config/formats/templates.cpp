#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/formats/auth_url.h"
#include "config/formats/options.h"

namespace rouse::config::format {
namespace {

using TemplateVariable = Template::Variable;

constexpr size_t longest_template = 4096;
constexpr size_t most_template_variables = 32;
constexpr std::string_view header_variable_prefix = "http_";
constexpr std::array<std::pair<std::string_view, TemplateVariable>, 10> template_variables{
    {{"scheme", TemplateVariable::scheme},
     {"host", TemplateVariable::host},
     {"request_method", TemplateVariable::request_method},
     {"request_uri", TemplateVariable::request_uri},
     {"escaped_request_uri", TemplateVariable::escaped_request_uri},
     {"uri", TemplateVariable::uri},
     {"args", TemplateVariable::args},
     {"is_args", TemplateVariable::is_args},
     {"remote_addr", TemplateVariable::remote_addr},
     {"server_port", TemplateVariable::server_port}}};

bool continues_template_name(char c) { return is_alphanumeric(c) || c == '_'; }

bool is_template_text(const Template::Part& part) {
  return part.variable == TemplateVariable::none;
}

void append_to_template(Template& whole, const Template::Part& part) {
  if (is_template_text(part) && !whole.parts.empty() && is_template_text(whole.parts.back())) {
    whole.parts.back().text += part.text;
  } else if (!is_template_text(part) || !part.text.empty()) {
    whole.parts.push_back(part);
  }
}

// `rest` follows a "$". Empty if no name does.
std::string_view take_template_name(std::string_view& rest) {
  if (rest.starts_with('{')) {
    if (rest.find('}') == std::string_view::npos || rest.starts_with("{}")) {
      throw BadValue(R"(has a "${" without a name and a "}" after it)");
    }
    return take_until(rest, '}').substr(1);
  }
  const auto letters = std::ranges::find_if_not(rest, continues_template_name) - rest.begin();
  const std::string_view name =
      rest.substr(0, letters > 0 && is_digit(rest.front()) ? 1 : static_cast<size_t>(letters));
  rest.remove_prefix(name.size());
  return name;
}

Template::Part template_part_named(std::string_view written, std::span<const Alias> aliases) {
  std::string name = to_lower(written);
  if (const auto alias = std::ranges::find(aliases, name, &Alias::name); alias != aliases.end()) {
    return alias->part;
  }
  if (name.size() == 1 && name >= "1" && name <= "9") {
    return {.variable = TemplateVariable::capture, .text = name};
  }
  if (name.starts_with(header_variable_prefix) && name != header_variable_prefix &&
      std::ranges::all_of(name, continues_template_name)) {
    std::ranges::replace(name, '_', '-');
    return {.variable = TemplateVariable::header,
            .text = name.substr(header_variable_prefix.size())};
  }
  std::vector<std::string_view> names;
  for (const auto& [known, variable] : template_variables) {
    if (known == name) {
      return {.variable = variable};
    }
    names.push_back(known);
  }
  throw BadValue(
      "$" + std::string(written),
      fmt::format(R"(is not a variable (write $$ for a plain "$"){})",
                  is_digit(name.front()) ? "; the groups are $1 to $9" : suggest(name, names)));
}

std::string name_of_template_part(const Template::Part& part) {
  for (const auto& [name, variable] : template_variables) {
    if (variable == part.variable) {
      return std::string(name);
    }
  }
  std::string name = part.text;
  std::ranges::replace(name, '-', '_');
  return part.variable == TemplateVariable::header ? std::string(header_variable_prefix) + name
                                                   : name;
}

// Spaces and letters beyond ASCII are escaped, as a browser sends them.
Template parse_url_template(std::string_view text, std::span<const Alias> aliases) {
  std::string escaped;
  for (const char c : HeaderValue::parse(NonBlank::parse(text))) {
    const auto byte = static_cast<uint8_t>(c);
    escaped += byte > ' ' && byte <= '~' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return parse_template(escaped, aliases);
}

}  // namespace

Template parse_template(std::string_view text, std::span<const Alias> aliases) {
  if (text.size() > longest_template) {
    throw BadValue(fmt::format("is over {} bytes long", longest_template));
  }
  Template whole;
  for (size_t variables = 0; !text.empty();) {
    const bool has_dollar = text.find('$') != std::string_view::npos;
    append_to_template(whole, {.text = std::string(take_until(text, '$'))});
    if (const std::string_view name = take_template_name(text); !name.empty()) {
      if (++variables > most_template_variables) {
        throw BadValue(fmt::format("has over {} variables", most_template_variables));
      }
      append_to_template(whole, template_part_named(name, aliases));
    } else if (has_dollar) {
      append_to_template(whole, {.text = "$"});
      text.remove_prefix(text.starts_with('$') ? 1 : 0);
    }
  }
  return whole;
}

// In the shortest spelling, so that it stays within the limit that its source was within.
std::string Templated::print(const Template& value) {
  std::string text;  // It grows from the end, since what follows a part decides its spelling.
  for (size_t index = value.parts.size(); index-- > 0;) {
    const Template::Part& part = value.parts[index];
    const auto name_follows = [&text] { return !text.empty() && continues_template_name(text[0]); };
    if (!is_template_text(part)) {
      const std::string name = name_of_template_part(part);
      const bool braced = part.variable != TemplateVariable::capture && name_follows();
      text.insert(0, braced ? "${" + name + "}" : "$" + name);
      continue;
    }
    for (size_t at = part.text.size(); at-- > 0;) {
      const bool doubled = part.text[at] == '$' &&
                           (name_follows() || text.starts_with('$') || text.starts_with('{'));
      text.insert(0, doubled ? 2 : 1, part.text[at]);
    }
  }
  return text;
}

Template RewrittenPath::parse(std::string_view text, std::span<const Alias> aliases) {
  Template path = parse_url_template(text, aliases);
  if (path.parts.empty() ||
      (is_template_text(path.parts.front()) && !path.parts.front().text.starts_with('/'))) {
    throw BadValue(text, "must start with \"/\"");
  }
  if (text.find('#') != std::string_view::npos) {
    throw BadValue(text, "must not hold \"#\"");
  }
  return path;
}

Template RewrittenHost::parse(std::string_view text, std::span<const Alias> aliases) {
  Template host = parse_url_template(text, aliases);
  const auto fits = [](char c) {
    return is_alphanumeric(c) || std::string_view("-_.:[]").find(c) != std::string_view::npos;
  };
  for (const Template::Part& part : host.parts) {
    if (is_template_text(part) && !std::ranges::all_of(part.text, fits)) {
      throw BadValue(text, "must be an ASCII host with perhaps a port, without scheme or path");
    }
  }
  return host;
}

Template Location::parse(std::string_view text, std::span<const Alias> aliases) {
  Template location = parse_url_template(text, aliases);
  const std::string plain = to_lower(print(location));
  // Were it to start with another variable, a request could choose any site.
  for (const std::string_view start : {"http://", "https://", "$scheme://"}) {
    if (plain.starts_with(start) && plain.size() > start.size() && plain[start.size()] != '/') {
      return location;
    }
  }
  if (!plain.starts_with('/') || plain.starts_with("//")) {
    throw BadValue(text, R"(must start with http:// or https:// and a host, or with one "/")");
  }
  return location;
}

Template AuthUrl::parse(std::string_view text, std::span<const Alias> aliases) {
  Template url = parse_template(trim(text), aliases);
  try {
    parse_auth_url(url, "any");  // The rules try it again with each route's host.
  } catch (const std::runtime_error& error) {
    throw BadValue(error.what());
  }
  return url;
}

Template LiteralValue::parse(std::string_view text) {
  return Template::literal(HeaderValue::parse(text));
}

std::string LiteralValue::print(const Template& value) {
  return value.parts.empty() ? "" : value.parts.front().text;
}

}  // namespace rouse::config::format
