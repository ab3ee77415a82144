#include "config/schema/marks.h"

#include <any>
#include <span>
#include <type_traits>
#include <utility>

#include "config/schema/schema.h"

namespace rouse::config {
namespace {

// Calls `visit(path, marks, field)` for each setting, in an order that depends only on types. So
// below a list, an optional section or a driver, the fields are those of a blank one.
template <typename Visit>
class SettingWalker {
 public:
  explicit SettingWalker(Visit visit) : visit_(std::move(visit)) {}

  void walk(auto& section) { describe(*this, section); }

  void setting(std::string_view key, auto& field, const auto& form, Marks marks = {}) {
    const size_t outer = path_.size();
    path_ += key;
    visit_(path_, marks, field);
    path_ += '.';
    descend(field, form);
    path_.resize(outer);
  }

  void required(std::string_view key, auto& field, const auto& form, Marks marks = {}) {
    setting(key, field, form, marks);
  }

  template <typename... Sections>
  void one_of(std::span<const std::string_view> keys, std::variant<Sections...>& /*field*/) {
    size_t index = 0;
    const auto visit_one = [&](auto section) { setting(keys[index++], section, Section{}); };
    (visit_one(Sections{}), ...);
  }

  static format::FilePath file() { return {}; }

 private:
  template <typename Field, typename Form>
  void descend(Field& field, const OrFalse<Form>& form) {
    descend(field, form.form);
  }

  template <typename Field, typename Form>
  void descend(Field& field, const Form& /*form*/) {
    if constexpr (std::is_base_of_v<Section, Form> || std::is_same_v<Form, SectionOrOff> ||
                  std::is_same_v<Form, ListOf<Section>>) {
      if constexpr (requires { typename Field::value_type; }) {
        typename Field::value_type blank;
        walk(blank);
      } else {
        walk(field);
      }
    }
  }

  Visit visit_;
  std::string path_;
};

// Gives `to` the values of `from` in the settings that `is_chosen`, and names those that differed.
template <typename Settings>
std::vector<std::string> copy_marked(Settings from, Settings& to, const auto& is_chosen) {
  std::vector<std::any> values;
  SettingWalker([&](const std::string& /*path*/, Marks marks, auto& field) {
    if (is_chosen(marks)) {
      values.emplace_back(field);
    }
  }).walk(from);

  std::vector<std::string> paths;
  auto next = values.begin();
  SettingWalker([&]<typename Field>(const std::string& path, Marks marks, Field& field) {
    if (!is_chosen(marks)) {
      return;
    }
    if (const auto& value = std::any_cast<const Field&>(*next++); field != value) {
      field = value;
      paths.push_back(path);
    }
  }).walk(to);
  return paths;
}

}  // namespace

const std::map<std::string, Marks, std::less<>>& service_settings() {
  static const auto all = [] {
    std::map<std::string, Marks, std::less<>> settings;
    Service service;
    SettingWalker([&settings](const std::string& path, Marks marks, auto& /*field*/) {
      settings.emplace(path, marks);
    }).walk(service);
    return settings;
  }();
  return all;
}

bool replaces_backends(const Service& from, const Service& to) {
  const auto differs = [&from]<typename Kind>(Kind driver) {
    const auto is_chosen = [](Marks marks) { return marks.replaces_backends; };
    const Kind& before = std::get<Kind>(from.driver);
    // What the files hold and whom the name stands for count, and not how they are named.
    if constexpr (requires { driver.env_files; }) {
      if (before.env_files.variables != driver.env_files.variables ||
          before.user.account != driver.user.account) {
        return true;
      }
    }
    return !copy_marked(before, driver, is_chosen).empty();
  };
  return from.driver.index() != to.driver.index() || std::visit(differs, to.driver);
}

std::vector<std::string> keep_until_restart(Config& config, Config running, bool has_cluster) {
  return copy_marked(std::move(running), config, [has_cluster](Marks marks) {
    return marks.restart || (marks.connects && has_cluster);
  });
}

}  // namespace rouse::config
