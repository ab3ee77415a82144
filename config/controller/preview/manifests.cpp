#include "config/controller/preview/manifests.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/text/text.h"
#include "base/text/yaml.h"
#include "config/diagnostics.h"
#include "kube/json_text.h"

namespace rouse::config {
namespace {

// The YAML parser's limits are for a configuration file, so a longer list is read item by item.
constexpr size_t longest_whole_list = size_t{256} << 10;

// Whole lines of the input.
struct Excerpt {
  std::string_view text;
  int first_line = 1;
};

// Cuts it before each line that `begins_part` accepts.
template <typename Test>
std::vector<Excerpt> cut_excerpt(const Excerpt& whole, const Test& begins_part) {
  std::vector<Excerpt> parts{whole};
  std::string_view rest = whole.text;
  for (int number = whole.first_line; !rest.empty(); ++number) {
    const std::string_view from_here = rest;
    if (begins_part(take_until(rest, '\n'))) {
      parts.back().text.remove_suffix(from_here.size());
      parts.push_back({.text = from_here, .first_line = number});
    }
  }
  return parts;
}

bool begins_with_marker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && trim(line.substr(marker.size(), 1)).empty();
}

bool begins_top_level_key(std::string_view line) {
  return !line.empty() && is_alphanumeric(line.front());
}

bool is_kind_of_interest(std::string_view kind) {
  return kind.ends_with("list") || kind == "ingress" || kind == "service";
}

// A chart's other objects need not be within the parser's limits, and its CRDs often are not.
bool is_of_another_kind(std::string_view top_level_entry) {
  std::string_view line = take_until(top_level_entry, '\n');
  if (take_until(line, ':') != "kind") {
    return false;
  }
  const std::string kind = to_lower(trim(line));
  return !kind.empty() && std::ranges::all_of(kind, is_alphanumeric) && !is_kind_of_interest(kind);
}

// A tree's values have no types. Of those that matter here, only ports are numbers.
nlohmann::json json_of_manifest(const yaml::Node& node, std::string_view key = {}) {
  nlohmann::json json;
  if (node.kind == yaml::Node::Kind::scalar) {
    const auto port =
        key == "number" || key == "port" ? parse_number<uint16_t>(node.text) : std::nullopt;
    json = port ? nlohmann::json(*port) : nlohmann::json(node.text);
  }
  for (const yaml::Tree& item : node.items) {
    json.push_back(json_of_manifest(*item));
  }
  for (const auto& [name, entry] : node.entries) {
    json[name] = json_of_manifest(*entry.value, name);
  }
  return json;
}

yaml::Tree parse_excerpt(const Excerpt& excerpt) {
  std::string error;
  yaml::Tree tree = yaml::parse(excerpt.text, [&](yaml::Position at, std::string_view message) {
    if (error.empty()) {
      error = fmt::format("line {}: {}", excerpt.first_line + std::max(at.line, 1) - 1, message);
    }
  });
  if (!error.empty()) {
    throw std::runtime_error(error);
  }
  return tree;
}

class ManifestReader {
 public:
  void add_document(const Excerpt& document) {
    const std::vector<Excerpt> entries = cut_excerpt(document, begins_top_level_key);
    // Otherwise it was cut short, or two were joined, and the parser has to say so.
    const bool has_one_kind = std::ranges::count_if(entries, [](const Excerpt& entry) {
                                return entry.text.starts_with("kind:");
                              }) == 1;
    if (has_one_kind && std::ranges::any_of(entries, is_of_another_kind, &Excerpt::text)) {
      has_objects_ = true;
      return;
    }
    const auto items = std::ranges::find_if(
        entries, [](Excerpt entry) { return trim(take_until(entry.text, '\n')) == "items:"; });
    if (has_one_kind && items != entries.end() && document.text.size() > longest_whole_list) {
      add_items(*items);
    } else {
      add_tree(*parse_excerpt(document));
    }
  }

  // The items of an IngressList need not say what they are.
  void add_object(const kube::Json& json, std::string_view implied_kind, bool may_be_list = true) {
    std::string kind = to_lower(json["kind"].text());
    if (kind.empty()) {
      kind = implied_kind;
    }
    if (!std::ranges::all_of(kind, is_alphanumeric)) {
      throw std::runtime_error(
          fmt::format("{} is not the name of a kind", quote(json["kind"].text())));
    }
    has_objects_ = has_objects_ || !kind.empty();
    if (kind == "ingress") {
      add_ingress(json);
    } else if (kind == "service" && json["apiVersion"].text().find('/') == std::string::npos) {
      admit(kube::Service::parse(json), "Service", manifests_.services);
    } else if (kind.ends_with("list") && may_be_list) {
      for (const kube::Json& item : json["items"].items()) {
        add_object(item, std::string_view(kind).substr(0, kind.rfind("list")), false);
      }
    } else if (kind.empty() && (json["spec"] || json["items"])) {
      throw std::runtime_error("an object or list has no kind; is the text complete?");
    }
  }

  Manifests finish() && {
    if (!has_objects_) {
      throw std::runtime_error(
          "there is no Kubernetes object in it; give the output of \"kubectl get ingress -A -o "
          "yaml\"");
    }
    return std::move(manifests_);
  }

 private:
  void add_items(const Excerpt& items) {
    std::optional<size_t> list_indent;
    const std::vector<Excerpt> parts = cut_excerpt(items, [&](std::string_view line) {
      const size_t indent = std::min(line.find_first_not_of(' '), line.size());
      if (!begins_with_marker(line.substr(indent), "-")) {
        return false;
      }
      list_indent = list_indent.value_or(indent);
      return indent == list_indent;
    });
    if (!list_indent) {
      add_tree(parse_excerpt(items)->closest("items"));
    }
    for (const Excerpt& part : std::span(parts).subspan(1)) {
      add_tree(*parse_excerpt(part));
    }
  }

  void add_tree(const yaml::Node& node) {
    for (const yaml::Tree& item : node.items) {
      add_tree(*item);
    }
    if (node.kind == yaml::Node::Kind::map) {
      add_object(kube::Json::parse(kube::json_text(json_of_manifest(node))), "");
    }
  }

  void add_ingress(const kube::Json& json) {
    kube::Ingress ingress = kube::Ingress::parse(json);
    if (const std::string version = json["apiVersion"].text(); version.ends_with("/v1beta1")) {
      throw std::runtime_error(
          fmt::format("the Ingress {} is of {}, and rouse reads only networking.k8s.io/v1",
                      quote(ingress.name), quote(version)));
    }
    admit(std::move(ingress), "Ingress", manifests_.ingresses);
  }

  template <typename Object>
  void admit(Object object, std::string_view kind, std::vector<Object>& objects) {
    if (object.name.empty()) {
      throw std::runtime_error(fmt::format("an object of the kind {} has no metadata.name", kind));
    }
    if (object.namespace_name.empty()) {
      object.namespace_name = "default";
    }
    const std::string name = object.namespace_name + '/' + object.name;
    object.uid = fmt::format("{} {}", kind, name);
    if (!uids_.insert(object.uid).second) {
      throw std::runtime_error(fmt::format("the {} {} is in it twice", kind, quote(name)));
    }
    objects.push_back(std::move(object));
  }

  Manifests manifests_;
  std::set<std::string> uids_;
  bool has_objects_ = false;
};

}  // namespace

Manifests read_manifests(std::string_view text) {
  ManifestReader reader;
  if (const kube::Json json = kube::Json::parse(text)) {
    reader.add_object(json, "");
  } else {
    const auto begins_document = [](std::string_view line) {
      return begins_with_marker(line, "---");
    };
    for (const Excerpt& document : cut_excerpt({.text = text}, begins_document)) {
      reader.add_document(document);
    }
  }
  return std::move(reader).finish();
}

}  // namespace rouse::config
