#include "config/read/includes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "config/formats/formats.h"

namespace rouse::config {
namespace {

constexpr size_t max_included_files = 1000;
constexpr size_t deepest_include = 8;
constexpr size_t max_included_bytes = size_t{16} << 20;

// What editors, patch and package managers leave beside a file.
bool is_leftover_file(const std::filesystem::path& file) {
  constexpr std::array patterns{"*~",       "#*#",     "*.sw[a-p]", "*.bak",    "*.old",
                                "*.orig",   "*.rej",   "*.save",    "*.tmp",    "*___jb_*___",
                                "*.dpkg-*", "*.ucf-*", "*.rpmnew",  "*.rpmsave"};
  return std::ranges::any_of(patterns, [name = file.filename().string()](const char* pattern) {
    return matches_wildcard(pattern, name);
  });
}

std::filesystem::path identity_of_file(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path real = canonical(file, error);
  return error ? file : real;
}

class Includer {
 public:
  Includer(const SourceFile& main, SourceFiles& files, Glob glob, Diagnostics& diagnostics)
      : files_(files),
        glob_(std::move(glob)),
        report_(diagnostics),
        merged_(*main.tree),
        open_{identity_of_file(main.path)},
        seen_{open_.front()},
        weight_(weigh(*main.tree)) {}

  Tree merge(const Node& main) && {
    follow(main);
    for (auto& [key, section] : sections_) {
      merged_.entries[key].value = make_tree(std::move(section));
    }
    return whole_ ? make_tree(std::move(merged_)) : nullptr;
  }

 private:
  void follow(const Node& root) {
    const Node* setting = root.find("include");
    if (setting == nullptr) {
      return;
    }
    if (setting->kind != Node::Kind::list) {
      follow_item(*setting);
    } else if (setting->items.size() > max_included_files) {
      fail(setting->position, fmt::format("has {} entries; the limit is {}", setting->items.size(),
                                          max_included_files));
    } else {
      std::ranges::for_each(setting->items, [this](const Tree& item) { follow_item(*item); });
    }
  }

  void follow_item(const Node& item) {
    try {
      if (item.kind != Node::Kind::scalar) {
        throw std::runtime_error("expected a file or a pattern such as conf.d/*.yaml");
      }
      const std::filesystem::path folder = files_.folder_of(item.position);
      if (!has_wildcard(item.text)) {
        include_named(format::FilePath{folder}.parse(item.text));
        return;
      }
      for (const std::filesystem::path& file : matches_of(item, folder)) {
        if (!is_leftover_file(file)) {
          include(file);
        }
      }
    } catch (const std::runtime_error& error) {
      fail(item.position, error.what());
    }
  }

  std::vector<std::filesystem::path> matches_of(const Node& item,
                                                const std::filesystem::path& folder) {
    if (item.text.find("**") != std::string::npos || item.text.find('{') != std::string::npos) {
      throw format::BadValue(item.text, "has ** or {...}; a pattern may have only *, ? and [...]");
    }
    const std::filesystem::path pattern = format::FilePath{}.parse(item.text);
    std::vector<std::filesystem::path> matches = glob_.find(folder, pattern);
    if (std::error_code ignored; matches.empty() && !has_wildcard(pattern.parent_path().native()) &&
                                 !is_directory(folder / pattern.parent_path(), ignored)) {
      report_.warn(item.position, "include",
                   fmt::format("there is no folder {}", (folder / pattern.parent_path()).string()));
    }
    return matches;
  }

  // A pattern may well match the file that has it, but a name that leads back is a mistake.
  void include_named(const std::filesystem::path& file) {
    if (std::ranges::count(open_, identity_of_file(file)) > 0) {
      throw std::runtime_error(fmt::format("{} would include itself", file.string()));
    }
    if (std::error_code ignored; is_directory(file, ignored)) {
      throw std::runtime_error(
          fmt::format("{} is a folder; add /*.yaml for the files in it", file.string()));
    }
    include(file);
  }

  void include(const std::filesystem::path& file) {
    const std::filesystem::path identity = identity_of_file(file);
    if (!seen_.insert(identity).second) {
      return;
    }
    if (seen_.size() - 1 > max_included_files) {
      throw std::runtime_error(fmt::format("over {} files are included", max_included_files));
    }
    if (open_.size() > deepest_include) {
      throw std::runtime_error(fmt::format("includes are nested over {} deep", deepest_include));
    }
    const Tree root = parse(file);
    if (!root) {
      whole_ = false;
      return;
    }
    take_settings(*root);
    open_.push_back(identity);
    follow(*root);
    open_.pop_back();
  }

  Tree parse(const std::filesystem::path& file) {
    SourceFile source{.path = file, .folder = file.parent_path()};
    try {
      source.text = read_named_file(file, max_file_bytes);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(fmt::format("cannot read {}: {}", file.string(), error.what()));
    }
    bytes_ += source.text.size();
    if (bytes_ > max_included_bytes || weight_ > max_weight) {
      refuse_size();
    }
    Tree root = source.tree = parse_yaml(source.text, report_, max_weight, files_.next_number());
    files_.add(std::move(source));
    weight_ += root ? weigh(*root) : 0;
    if (weight_ > max_weight) {
      refuse_size();
    }
    return root;
  }

  [[noreturn]] static void refuse_size() {
    throw std::runtime_error(
        fmt::format("the files come to over {} MiB, or over {} MiB with their aliases expanded",
                    max_included_bytes >> 20, max_weight >> 20));
  }

  void take_settings(const Node& root) {
    if (root.kind != Node::Kind::map && root.kind != Node::Kind::null) {
      fail(root.position, R"(an included file must be a map, with "services" at its top)", {});
    }
    for (const auto& [key, entry] : root.entries) {
      if (key == "services" || key == "pools") {
        take_section(key, *entry.value);
      } else if (key != "include" && !key.starts_with("x-")) {
        fail(entry.key_position,
             fmt::format("an included file may have only services, pools and include at its top, "
                         "and not {}",
                         quote(key)),
             {});
      }
    }
  }

  void take_section(const std::string& key, const Node& added) {
    const Node* own = merged_.find(key);
    for (const Node* node : {own, &added}) {
      if (node != nullptr && node->kind != Node::Kind::map && node->kind != Node::Kind::null) {
        fail(node->position, "expected a map, with a name for each entry", key);
      }
    }
    if (!sections_.contains(key)) {
      sections_[key] =
          own != nullptr ? *own : Node{.kind = Node::Kind::map, .position = added.position};
    }
    for (const auto& [name, entry] : added.entries) {
      if (const auto [first, is_new] = sections_[key].entries.emplace(name, entry); !is_new) {
        report_.error(entry.key_position, key,
                      fmt::format("{} is already defined on {}", quote(name),
                                  files_.line_of(first->second.key_position, entry.key_position)));
      }
    }
  }

  void fail(Position position, std::string_view message, std::string_view setting = "include") {
    whole_ = false;
    report_.error(position, setting, message);
  }

  SourceFiles& files_;
  Glob glob_;
  Diagnostics& report_;
  Node merged_;
  std::map<std::string, Node> sections_;     // Those to which an included file has added.
  std::vector<std::filesystem::path> open_;  // From the main file to the one being read.
  std::set<std::filesystem::path> seen_;
  size_t weight_;
  size_t bytes_ = 0;
  bool whole_ = true;
};

}  // namespace

Tree with_includes(const SourceFile& main, SourceFiles& files, Glob glob,
                   Diagnostics& diagnostics) {
  if (main.tree->find("include") == nullptr) {
    return main.tree;
  }
  return Includer(main, files, std::move(glob), diagnostics).merge(*main.tree);
}

}  // namespace rouse::config
