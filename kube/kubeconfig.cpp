#include "kube/kubeconfig.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/files/file.h"
#include "base/log/log.h"
#include "base/text/base64.h"
#include "base/text/text.h"
#include "base/text/yaml.h"
#include "kube/json_text.h"

namespace rouse::kube {
namespace {

// A mapping in a kubeconfig, which knows its place for paths and for errors.
struct Section {
  yaml::Tree node;
  std::filesystem::path file;
  std::string title;

  [[noreturn]] void refuse(std::string_view problem) const {
    throw std::runtime_error(fmt::format("{}: {} {}", file.string(), title, problem));
  }

  [[nodiscard]] yaml::Tree value(const char* key) const {
    const auto entry = node->entries.find(key);
    return entry == node->entries.end() ? yaml::make_tree({}) : entry->second.value;
  }
  [[nodiscard]] bool has(const char* key) const {
    const yaml::Tree found = value(key);
    return !found->text.empty() || !found->items.empty() || !found->entries.empty();
  }
  [[nodiscard]] std::string text(const char* key) const { return value(key)->text; }
  [[nodiscard]] bool flag(const char* key) const {
    const std::string word = to_lower(text(key));
    return word == "true" || word == "yes" || word == "on" || word == "y";
  }
  [[nodiscard]] Section part(const char* key) const { return {value(key), file, title}; }

  [[nodiscard]] std::vector<Section> list(const char* key) const {
    std::vector<Section> items;
    for (const yaml::Tree sequence = value(key); const yaml::Tree& item : sequence->items) {
      items.push_back({item, file, title});
    }
    return items;
  }

  [[nodiscard]] std::filesystem::path path(const char* key) const {
    return has(key) ? absolute(file).parent_path() / text(key) : std::filesystem::path();
  }

  [[nodiscard]] std::string data(const char* key) const {
    std::string encoded = text(key);
    std::erase_if(encoded, [](char c) { return trim({&c, 1}).empty(); });
    auto bytes = decode_base64(encoded);
    if (!bytes) {
      refuse(fmt::format("has a {} that is not base64", key));
    }
    return *std::move(bytes);
  }
};

Section load_kubeconfig(const std::filesystem::path& file) {
  const auto refuse = [&file](yaml::Position position, std::string_view problem) {
    throw std::runtime_error(
        fmt::format("{}:{}:{}: {}", file.string(), position.line, position.column, problem));
  };
  return {yaml::parse(read_text_file(file), refuse), file, "the kubeconfig"};
}

// `kind` is "context", "cluster" or "user".
Section find_entry(const std::vector<Section>& configs, const std::string& kind,
                   const std::string& name) {
  for (const Section& config : configs) {
    for (const Section& entry : config.list((kind + "s").c_str())) {
      if (entry.text("name") == name) {
        return {entry.value(kind.c_str()), config.file, fmt::format("{} \"{:.256}\"", kind, name)};
      }
    }
  }
  configs.front().refuse(fmt::format("has no {} named \"{}\"", kind, name));
}

std::string current_context(const std::vector<Section>& configs) {
  for (const Section& config : configs) {
    if (config.has("current-context")) {
      return config.text("current-context");
    }
  }
  configs.front().refuse("has no current-context; set cluster.context");
}

Access read_cluster(const Section& cluster) {
  Access access{.server = cluster.text("server"),
                .ca = cluster.data("certificate-authority-data"),
                .insecure = cluster.flag("insecure-skip-tls-verify"),
                .tls_server_name = cluster.text("tls-server-name"),
                .proxy = cluster.text("proxy-url")};
  while (access.server.ends_with('/')) {
    access.server.pop_back();
  }
  if (access.server.empty()) {
    cluster.refuse("has no server");
  }
  if (access.server.find("://") == std::string::npos) {
    access.server.insert(0, "https://");
  }
  if (access.ca.empty() && cluster.has("certificate-authority")) {
    access.ca = read_text_file(cluster.path("certificate-authority"));
  }
  if (access.insecure && !access.ca.empty()) {
    cluster.refuse("has both a certificate authority and insecure-skip-tls-verify");
  }
  return access;
}

IdentityFiles read_identity(const Section& user) {
  IdentityFiles files{.fixed = {.token = user.text("token"),
                                .certificate = user.data("client-certificate-data"),
                                .key = user.data("client-key-data")},
                      .token = user.path("tokenFile")};
  if (files.fixed.certificate.empty()) {
    files.certificate = user.path("client-certificate");
  }
  if (files.fixed.key.empty()) {
    files.key = user.path("client-key");
  }
  return files;
}

// The value of KUBERNETES_EXEC_INFO.
std::string exec_info(const Section& exec, const Access& access) {
  nlohmann::json spec{{"interactive", false}};
  if (exec.flag("provideClusterInfo")) {
    spec["cluster"] = {{"server", access.server},
                       {"certificate-authority-data", encode_base64(access.ca)},
                       {"insecure-skip-tls-verify", access.insecure},
                       {"tls-server-name", access.tls_server_name},
                       {"proxy-url", access.proxy}};
  }
  return json_text(
      {{"kind", "ExecCredential"}, {"apiVersion", exec.text("apiVersion")}, {"spec", spec}});
}

ExecPlugin read_exec(const Section& exec, const Access& access) {
  const std::string command = exec.text("command");
  if (command.empty()) {
    exec.refuse("has an exec plugin without a command");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.refuse("has an exec plugin that needs a terminal, which rouse does not have");
  }
  ExecPlugin plugin{.install_hint = exec.text("installHint")};
  auto& arguments = plugin.invocation.arguments;
  auto& env = plugin.invocation.env;
  const bool is_path = command.find('/') != std::string::npos;
  arguments.push_back(is_path ? exec.path("command").string() : command);
  for (const Section& argument : exec.list("args")) {
    arguments.push_back(argument.node->text);
  }
  for (const Section& entry : exec.list("env")) {
    env[entry.text("name")] = entry.text("value");
  }
  env["KUBERNETES_EXEC_INFO"] = exec_info(exec, access);
  return plugin;
}

void read_user(const Section& user, Access& access) {
  for (const char* key : {"auth-provider", "username", "as", "as-uid", "as-groups"}) {
    if (user.has(key)) {
      user.refuse(fmt::format(
          "uses \"{}\", which rouse does not support; use a certificate, a token or exec", key));
    }
  }
  access.identity = read_identity(user);
  const Identity identity = access.identity.read();
  if (identity.certificate.empty() != identity.key.empty()) {
    user.refuse("needs both a client certificate and a client key");
  }
  if (user.has("exec") && identity.token.empty() && identity.certificate.empty()) {
    access.exec = read_exec(user.part("exec"), access);
  }
}

}  // namespace

Access read_kubeconfig(const std::vector<std::filesystem::path>& files,
                       const std::optional<std::string>& context) {
  std::vector<Section> configs;
  std::ranges::transform(files, std::back_inserter(configs), load_kubeconfig);
  const Section chosen =
      find_entry(configs, "context", context ? *context : current_context(configs));
  Access access = read_cluster(find_entry(configs, "cluster", chosen.text("cluster")));
  if (chosen.has("namespace")) {
    access.namespace_name = chosen.text("namespace");
  }
  if (chosen.has("user")) {
    read_user(find_entry(configs, "user", chosen.text("user")), access);
  }
  // kubectl leaves names to a SOCKS proxy, which libcurl does only under this scheme.
  if (constexpr std::string_view socks = "socks5:"; access.proxy.starts_with(socks)) {
    access.proxy.replace(0, socks.size(), "socks5h:");
  }
  return access;
}

}  // namespace rouse::kube
