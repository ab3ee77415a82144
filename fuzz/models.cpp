#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.h"
#include "fuzz/target.h"
#include "proxy/models/scanner.h"

namespace rouse::fuzz {
namespace {

using proxy::ModelMentions;
using proxy::ModelScanner;
using ScanOutcome = ModelScanner::Outcome;

constexpr std::string_view rewritten_model = R"(org/"new" \ é)";

struct ScannedBody {
  ScanOutcome outcome = ScanOutcome::missing;
  std::string name;
  std::string rewritten;

  bool operator==(const ScannedBody&) const = default;
};

ScannedBody scan_pieces(std::string_view type, std::string_view body,
                        const std::vector<std::string_view>& pieces) {
  ModelScanner scanner(type);
  for (const std::string_view piece : pieces) {
    const std::vector<char> short_lived(piece.begin(), piece.end());
    scanner.scan({short_lived.data(), short_lived.size()});
  }
  ScannedBody scanned{.outcome = scanner.finish(), .name = "", .rewritten = ""};
  if (scanned.outcome == ScanOutcome::named) {
    scanned.name = scanner.name();
    scanned.rewritten = body;
    for (const auto& [offset, size] : std::views::reverse(scanner.values())) {
      scanned.rewritten.replace(offset, size, scanner.encode(rewritten_model));
    }
  }
  return scanned;
}

ScannedBody scan_any_way(std::string_view type, std::string_view body) {
  ScannedBody scanned = scan_pieces(type, body, {body});
  require(scanned == scan_pieces(type, body, pieces_of(body)), "the pieces do not matter");
  return scanned;
}

// What a parser of the whole body finds under a key that some backend reads as `model`.
struct ParsedModel {
  bool exact = false;
  std::string value;
};

void require_same_model(const ScannedBody& scanned, const std::vector<ParsedModel>& models) {
  const auto kept = [](const ParsedModel& model) {
    return model.value.size() > ModelMentions::max_name_bytes ? "" : model.value;
  };
  auto expected = ScanOutcome::missing;
  for (size_t count = 0; const ParsedModel& model : models) {
    if (++count > ModelMentions::max_count) {
      expected = ScanOutcome::malformed;
      break;
    }
    if (kept(model) != kept(models.front())) {
      expected = ScanOutcome::ambiguous;
      break;
    }
    if (model.exact && !model.value.empty()) {
      expected = kept(model).empty() ? ScanOutcome::too_long : ScanOutcome::named;
    }
  }
  require(scanned.outcome == expected, "the scanner and the parser agree on the outcome");
  require(expected != ScanOutcome::named || scanned.name == models.front().value,
          "the scanner and the parser find the same name", scanned.name);
}

bool is_model_key(std::string_view key) { return to_lower(take_until(key, '\0')) == "model"; }

// The text with every string emptied, and 0 for every number and word.
std::string json_skeleton(std::string_view text) {
  std::string skeleton;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      in_string = !in_string;
      skeleton += c;
    } else if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (!is_alphanumeric(c) && c != '+' && c != '-' && c != '.') {
      skeleton += c == '\0' ? '?' : c;
    } else if (!skeleton.ends_with('0')) {
      skeleton += '0';
    }
  }
  return skeleton;
}

// Splits at each semicolon outside quotes. "?" stands for a value that is in doubt.
std::optional<std::string> disposition_parameter(std::string_view header, std::string_view name) {
  std::vector<std::string> parameters(1);
  bool quoted = false;
  for (size_t at = 0; at < header.size(); ++at) {
    const size_t size = quoted && header[at] == '\\' ? 2 : 1;
    quoted = quoted != (header[at] == '"');
    if (header[at] == ';' && !quoted) {
      parameters.emplace_back();
    } else {
      parameters.back() += header.substr(at, size);
      at += size - 1;
    }
  }
  std::optional<std::string> found;
  for (std::string_view parameter : parameters) {
    std::string_view key = trim(take_until(parameter, '='));
    const bool extended = key.find('*') != std::string_view::npos;
    if (to_lower(take_until(key, '*')) == name) {
      const std::string_view text = trim(parameter);
      const std::string value(text.starts_with('"') ? text.substr(1, text.size() - 2) : text);
      found = found || extended ? "?" : value;
    }
  }
  return found;
}

struct ParsedPart {
  std::string head;
  std::string content;

  bool operator==(const ParsedPart&) const = default;
};

// By the grammar of RFC 2046, 5.1.1. Nothing if the form is broken.
std::optional<std::vector<ParsedPart>> parse_form(std::string_view body,
                                                  std::string_view boundary) {
  const std::string text = "\r\n" + std::string(body);
  const std::string delimiter = "\r\n--" + std::string(boundary);
  std::vector<ParsedPart> parts;
  size_t begin = 0;
  for (size_t at = text.find(delimiter); at != std::string::npos;
       at = text.find(delimiter, at + 1)) {
    const size_t after = at + delimiter.size();
    const size_t line_end = std::min(text.find_first_not_of(" \t", after), text.size());
    const bool closes = text.compare(after, 2, "--") == 0;
    if (!closes && text.compare(line_end, 2, "\r\n") != 0) {
      continue;
    }
    if (begin > 0) {
      const std::string part = text.substr(begin, at - begin);
      const size_t blank = part.find("\r\n\r\n");
      if (blank == std::string::npos) {
        return std::nullopt;
      }
      parts.push_back({.head = part.substr(0, blank), .content = part.substr(blank + 4)});
    }
    if (closes) {
      return parts;
    }
    begin = line_end;
  }
  return std::nullopt;
}

std::optional<ParsedModel> model_of(const ParsedPart& part) {
  for (std::string_view head = part.head; !head.empty();) {
    std::string_view line = take_until(head, '\n');
    if (to_lower(take_until(line, ':')) != "content-disposition") {
      continue;
    }
    std::string name = disposition_parameter(line, "name").value_or("");
    require(name != "?" || line.find('?') != std::string_view::npos, "a part has one name");
    const bool exact =
        name == "model" && disposition_parameter(line, "filename").value_or("").empty();
    std::erase(name, '\\');
    if (to_lower(trim(name)) == "model") {
      return ParsedModel{.exact = exact, .value = part.content};
    }
  }
  return std::nullopt;
}

}  // namespace

void model_json(std::string_view input) {
  using nlohmann::json;
  const ScannedBody scanned = scan_any_way("application/json", input);
  if (scanned.outcome != ScanOutcome::malformed && scanned.outcome != ScanOutcome::ambiguous) {
    require(input.empty() || json::accept(json_skeleton(input)), "the structure is JSON's");
  }

  std::vector<ParsedModel> models;
  bool after_key = false;
  size_t deepest = 0;
  const auto note = [&](int depth, json::parse_event_t event, const json& parsed) {
    const bool opens =
        event == json::parse_event_t::object_start || event == json::parse_event_t::array_start;
    deepest = std::max(deepest, static_cast<size_t>(opens ? depth + 1 : 0));
    if (after_key && event == json::parse_event_t::value && parsed.is_string()) {
      models.back().value = parsed.get<std::string>();
    }
    after_key =
        depth == 1 && event == json::parse_event_t::key && is_model_key(parsed.get<std::string>());
    if (after_key) {
      models.push_back({.exact = parsed == "model", .value = ""});
    }
    return true;
  };
  json document = json::parse(input, note, false);
  // The library takes a NUL for the end of the text.
  if (document.is_discarded() || input.find('\0') != std::string_view::npos ||
      deepest > proxy::JsonScanner::max_depth) {
    return;
  }
  require_same_model(scanned, models);
  if (scanned.outcome == ScanOutcome::named) {
    for (const auto& [key, value] : document.items()) {
      if (is_model_key(key)) {
        value = rewritten_model;
      }
    }
    require(json::parse(scanned.rewritten, nullptr, false) == document,
            "a rewrite changes the model and nothing else", scanned.rewritten);
  }
}

void model_form(std::string_view input) {
  const std::string parameters(take_until(input, '\n'));
  const ScannedBody scanned = scan_any_way("multipart/form-data; " + parameters, input);
  if (input.empty() || scanned.outcome == ScanOutcome::malformed ||
      scanned.outcome == ScanOutcome::ambiguous) {
    return;
  }
  const std::string boundary = disposition_parameter(parameters, "boundary").value_or("");
  auto parts = parse_form(input, boundary);
  require(parts.has_value(), "a form that is accepted follows the grammar");
  std::vector<ParsedModel> models;
  for (ParsedPart& part : *parts) {
    if (const auto model = model_of(part)) {
      models.push_back(*model);
      part.content = rewritten_model;
    }
  }
  require_same_model(scanned, models);
  require(scanned.outcome != ScanOutcome::named || parse_form(scanned.rewritten, boundary) == parts,
          "a rewrite changes the model and nothing else", scanned.rewritten);
}

}  // namespace rouse::fuzz
