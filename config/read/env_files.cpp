#include "config/read/env_files.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "config/formats/dotenv.h"

namespace rouse::config {

std::optional<std::vector<Position>> EnvFileReader::fill(EnvFiles& named, const Node& node,
                                                         std::string_view setting,
                                                         std::string_view left_out) {
  const Position position = node.closest(setting).position;
  std::vector<Position> places;
  for (const std::filesystem::path& file : named.paths) {
    if (file.empty() || weight_ > max_weight) {
      return std::nullopt;  // That has been reported.
    }
    if (!known_.contains(file)) {
      known_.emplace(file, read(file, position, setting));
    }
    const std::optional<Parsed>& parsed = known_.at(file);
    if (!parsed) {
      return std::nullopt;
    }
    weight_ += parsed->weight;
    if (weight_ > max_weight) {
      diagnostics_.error(position, setting,
                         fmt::format("env files take over {} MiB once every service has its copy",
                                     max_weight >> 20));
      return std::nullopt;
    }
    for (size_t index = 0; index < parsed->variables.size(); ++index) {
      if (parsed->variables[index].name != left_out) {
        named.variables.push_back(parsed->variables[index]);
        places.push_back(parsed->places[index]);
      }
    }
  }
  return places;
}

std::optional<EnvFileReader::Parsed> EnvFileReader::read(const std::filesystem::path& file,
                                                         Position position,
                                                         std::string_view setting) {
  SourceFile source{.path = file};
  try {
    source.text = read_named_file(file, Dotenv::max_bytes);
  } catch (const std::runtime_error& error) {
    diagnostics_.error(position, setting,
                       fmt::format("cannot read {}: {}", file.string(), error.what()));
    return std::nullopt;
  }
  const auto place_of = [number = files_.next_number()](int line) {
    return Position{.file = number, .line = line, .column = 1};
  };
  Dotenv dotenv = parse_dotenv(source.text);
  Parsed parsed{.variables = std::move(dotenv.variables), .weight = source.text.size()};
  Node outline{.kind = Node::Kind::map};
  for (size_t index = 0; const auto& [name, value] : parsed.variables) {
    parsed.places.push_back(place_of(dotenv.lines[index++]));
    parsed.weight += yaml::own_weight({});
    outline.entries[name].value = make_tree({.kind = Node::Kind::scalar, .text = value});
  }
  source.tree = make_tree(std::move(outline));
  files_.add(std::move(source));
  if (dotenv.error) {
    diagnostics_.error(place_of(dotenv.error->line), {}, dotenv.error->message);
    return std::nullopt;
  }
  return parsed;
}

}  // namespace rouse::config
