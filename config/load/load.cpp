#include "config/load/load.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/files/file.h"
#include "base/process/run_as.h"
#include "config/cluster/annotations.h"
#include "config/formats/formats.h"
#include "config/read/credential_files.h"
#include "config/read/env_files.h"
#include "config/read/includes.h"
#include "config/read/page_files.h"
#include "config/read/reader.h"
#include "config/rules/devices.h"
#include "config/rules/relations.h"
#include "config/rules/rules.h"
#include "config/rules/variables.h"

namespace rouse::config {
namespace {

Tree apply_defaults(const Node& services, const Node& defaults) {
  Node merged = services;
  for (auto& [name, entry] : merged.entries) {
    entry.value = inherit(defaults, entry.value);
  }
  return make_tree(std::move(merged));
}

void read_credentials(Service& service, const Node& node, CredentialFiles& files) {
  if (service.route_options->auth) {
    files.fill(service.route_options.edit(), node);
  }
  for (size_t i = 0; i < service.routes.size(); ++i) {
    if (service.routes[i].options->auth) {
      files.fill(service.routes[i].options.edit(), *node.find("routes")->items[i], "routes.");
    }
  }
}

// Fills in what a `process` or `commands` service has from this machine: its user and env files.
class MachineReader {
 public:
  MachineReader(SourceFiles& files, Diagnostics& diagnostics)
      : env_files_(files, diagnostics), diagnostics_(diagnostics) {}

  void fill_user(Service& service, const Node& node) {
    if (auto* process = std::get_if<Process>(&service.driver)) {
      look_up(process->user, node, "process.user");
    } else if (auto* commands = std::get_if<Commands>(&service.driver)) {
      look_up(commands->user, node, "commands.user");
    }
  }

  void fill_variables(Service& service, const Node& node, const std::vector<Pool>& pools) {
    std::optional<std::vector<Position>> lines;
    if (auto* process = std::get_if<Process>(&service.driver)) {
      // Many an app's file has a PORT, for when it runs without rouse.
      lines = env_files_.fill(process->env_files, node, "process.env_file", "PORT");
    } else if (auto* commands = std::get_if<Commands>(&service.driver)) {
      lines = env_files_.fill(commands->env_files, node, "commands.env_file", {});
    }
    if (lines) {
      const auto pool = std::ranges::find(pools, service.pool.value_or(""), &Pool::name);
      check_variables(service, pool != pools.end() && !pool->devices.empty(), node, *lines,
                      diagnostics_);
    }
  }

 private:
  void look_up(User& user, const Node& node, std::string_view setting) {
    if (!user.name) {
      // Or a template's empty variable would leave the command with all of rouse's rights.
      const auto& written = node.closest(setting.substr(0, setting.find('.'))).entries;
      if (const auto entry = written.find("user");
          entry != written.end() && entry->second.value->kind == Node::Kind::null) {
        diagnostics_.error(entry->second.key_position, setting,
                           "has no value; name a user, even if that is rouse's own");
      }
      return;
    }
    try {
      if (!accounts_.contains(*user.name)) {
        accounts_.emplace(*user.name, find_account(*user.name));
      }
      user.account = accounts_.at(*user.name);
    } catch (const std::runtime_error& error) {
      diagnostics_.error(node.closest(setting).position, setting, error.what());
    }
  }

  EnvFileReader env_files_;
  Diagnostics& diagnostics_;
  std::map<std::string, Account> accounts_;
};

enum class LoadPurpose : uint8_t { to_run, already_running };

Loaded interpret(const Node& written, SourceFiles& files, Diagnostics& diagnostics,
                 LoadPurpose purpose = LoadPurpose::to_run) {
  Loaded loaded;
  PageFiles pages(files, diagnostics);
  MachineReader machine(files, diagnostics);
  CredentialFiles credentials(diagnostics);
  Node effective = written;
  std::erase_if(effective.entries, [](const auto& entry) { return entry.first.starts_with("x-"); });
  if (const Node* defaults = written.find("defaults")) {
    RouteOptions options = *check_defaults(*defaults, files, diagnostics).route_options;
    loaded.defaults = {.settings = written.entries.at("defaults").value,
                       .folder = files.folder_of(defaults->position),
                       .page_html = pages.html_for(*defaults)};
    credentials.fill(options, *defaults);
    for (const CredentialSetting& setting : credential_files_of(options)) {
      loaded.defaults.credentials[*setting.contents->file] = setting.contents->text;
    }
    if (const Node* services = written.find("services")) {
      if (weigh(*defaults) * services->entries.size() > max_weight) {
        diagnostics.error(
            defaults->position, "defaults",
            fmt::format("take over {} MiB once every service has its copy", max_weight >> 20));
        return {};
      }
      effective.entries.at("services").value = apply_defaults(*services, *defaults);
    }
  }
  Reading reading = read_config(effective, files, diagnostics);
  apply_rules(reading, effective, written, files, diagnostics);
  check_relations(reading, effective, written, diagnostics);
  check_devices(reading, effective, diagnostics);
  for (Service& service : reading.config.services) {
    const Node& settings = *effective.find("services")->entries.at(service.name).value;
    if (service.hold.page.file) {
      service.hold.page.html = pages.html_for(settings);
    }
    read_credentials(service, settings, credentials);
    machine.fill_user(service, settings);
    if (purpose == LoadPurpose::to_run) {
      machine.fill_variables(service, settings, reading.config.pools);
    }
  }
  if (!diagnostics.has_errors()) {
    loaded.config = std::move(reading.config);
  }
  return loaded;
}

// Any Ingress may come to need them as they stand.
void check_defaults_for_ingresses(Loaded& loaded, Diagnostics& diagnostics) {
  if (!loaded.config->cluster.serves_tenants()) {
    return;
  }
  AnnotationReader(loaded.defaults, loaded.config->cluster).check_defaults(diagnostics);
  if (diagnostics.has_errors()) {
    loaded.config.reset();
  }
}

std::string word(const Diagnostic& diagnostic, std::string_view setting) {
  return fmt::format("{}{}{}{}",
                     diagnostic.severity == Diagnostic::Severity::warning ? "warning: " : "",
                     setting, setting.empty() ? "" : ": ", diagnostic.message);
}

Tree scalar_of(const std::optional<std::string>& text) {
  return make_tree(text ? Node{.kind = Node::Kind::scalar, .text = *text} : Node{});
}

Tree list_of(std::vector<Tree> items) {
  return make_tree({.kind = Node::Kind::list, .items = std::move(items)});
}

Tree map_of(std::initializer_list<std::pair<std::string, Tree>> entries) {
  Node map{.kind = Node::Kind::map};
  for (const auto& [key, value] : entries) {
    map.entries.emplace(key, Node::Entry{.value = value});
  }
  return make_tree(std::move(map));
}

}  // namespace

Loaded load_file(const std::filesystem::path& file, const Glob::OnListing& before_listing) {
  try {
    return load_text(read_text_file(file, max_file_bytes), file, before_listing);
  } catch (const std::system_error& error) {
    const std::string cause = error.code() == std::errc::file_too_large
                                  ? fmt::format("it is over {} MiB", max_file_bytes >> 20)
                                  : error.code().message();
    return {.messages = {fmt::format("{}: cannot read the file: {}", file.string(), cause)}};
  }
}

Loaded load_text(const std::string& text, const std::filesystem::path& file,
                 const Glob::OnListing& before_listing) {
  Diagnostics diagnostics;
  Loaded loaded;
  const SourceFile main{
      .path = file,
      .folder = format::FilePath{std::filesystem::absolute(file).parent_path()}.parse("."),
      .text = text,
      .tree = parse_yaml(text, diagnostics)};
  SourceFiles files(main);
  if (main.tree && main.tree->kind == Node::Kind::null) {
    diagnostics.error({.line = 1, .column = 1}, {}, "the file holds no settings");
  } else if (const Tree root = main.tree
                                   ? with_includes(main, files, Glob(before_listing), diagnostics)
                                   : nullptr) {
    loaded = interpret(*root, files, diagnostics);
    if (loaded.config && root->find("defaults") != nullptr) {
      check_defaults_for_ingresses(loaded, diagnostics);
    }
  }
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    loaded.messages.push_back(fmt::format("{}: {}", files.name(diagnostic.position),
                                          word(diagnostic, diagnostic.setting)));
  }
  loaded.sources = std::move(files).take();
  if (diagnostics.full()) {
    loaded.messages.push_back(
        fmt::format("{}: stopped after {} errors", file.string(), Diagnostics::max_errors));
  }
  return loaded;
}

Loaded load_settings_in_use(const std::string& text) {
  Diagnostics diagnostics;
  Loaded loaded;
  SourceFiles files(std::filesystem::path("/"));
  if (const Tree root = parse_yaml(text, diagnostics)) {
    loaded = interpret(*root, files, diagnostics, LoadPurpose::already_running);
  }
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    if (diagnostic.severity == Diagnostic::Severity::error) {
      loaded.messages.push_back(word(diagnostic, diagnostic.setting));
    }
  }
  return loaded;
}

Loaded load_flags(const Flags& flags, const std::filesystem::path& directory) {
  std::vector<Tree> command(flags.command.size());
  std::ranges::transform(flags.command, command.begin(), scalar_of);
  const Tree service = map_of({
      {"process", map_of({{"command", list_of(command)}, {"port", scalar_of(flags.port)}})},
      {"scale", map_of({{"retention", scalar_of(flags.retention)}})},
  });
  const Tree listen = scalar_of(flags.listen.value_or(Listener{}.address.text()));
  const Tree root = map_of({
      {"listeners", list_of({map_of({{"address", listen}})})},
      {"admin", map_of({{"address", scalar_of(flags.admin)}})},
      {"services", map_of({{"default", service}})},
  });
  const std::map<std::string_view, std::string_view> flag_names{{"listeners.address", "--listen"},
                                                                {"admin.address", "--admin"},
                                                                {"scale.retention", "--retention"},
                                                                {"process.port", "--port"},
                                                                {"process.command", "COMMAND"}};

  Diagnostics diagnostics;
  SourceFiles files(directory);
  Loaded loaded = interpret(*root, files, diagnostics);
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    loaded.messages.push_back(word(diagnostic, flag_names.at(diagnostic.setting)));
  }
  return loaded;
}

}  // namespace rouse::config
