// The rules for drivers, readiness and TLS to backends.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/text.h"
#include "config/formats/formats.h"
#include "config/model/service.h"
#include "config/rules/parts.h"

namespace rouse::config {
namespace {

// The shell runs such a line as a command of its own.
bool has_stranded_flag(std::string_view script) {
  script = trim(script);
  while (!script.empty()) {
    const std::string_view line = take_until(script, '\n');
    if (!line.ends_with('\\') && trim(script.substr(0, script.find('\n'))).starts_with('-')) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Rules::check_script(const Subject& subject, std::string_view path,
                         const std::optional<Command>& command) {
  if (const auto* script = command ? std::get_if<std::string>(&*command) : nullptr;
      script != nullptr && has_stranded_flag(*script)) {
    report_.warn(subject.node.closest(path).position, path,
                 "a later line starts with \"-\", and the shell will take it for a new command; "
                 "end the line before it with \"\\\"");
  }
}

void Rules::check_local_driver(const Subject& subject, std::filesystem::path& directory) {
  if (directory.empty()) {
    directory = files_.folder_of(subject.own.position);
  }
  check_script(subject, "ready.command", subject.service.ready.command);
  if (!std::exchange(subject.service.ready.direct, true)) {
    warn_of_no_effect(subject, "ready.direct", "outside Kubernetes");
  }
}

void Rules::check_driver(const Subject& subject, Commands& driver) {
  check_local_driver(subject, driver.directory);
  check_script(subject, "commands.start", driver.start);
  check_script(subject, "commands.stop", driver.stop);
  check_script(subject, "commands.status", driver.status);
  const Service& service = subject.service;
  constexpr const char* only_one = "the commands driver has one backend";
  refuse_sizes_above(1, subject, only_one);
  if (service.scale.max > 1U) {
    fail(subject.node, "scale.max", only_one);
  }
  for (const auto& [path, set] : {std::pair{"busy.cpu", service.busy.cpu.has_value()},
                                  std::pair{"busy.memory", service.busy.memory.has_value()},
                                  std::pair{"busy.gpu", service.busy.gpu.has_value()}}) {
    if (set) {
      fail(subject.node, path,
           "has no source, since rouse cannot see what commands start; use busy.path or "
           "busy.metric");
    }
  }
  if (const Socket* socket = own_socket_at(driver.endpoint)) {
    fail(subject.node, "commands.endpoint",
         fmt::format("{} is rouse itself ({})", driver.endpoint.text(), socket->setting));
  }
}

void Rules::check_driver(const Subject& subject, const Static& driver) {
  Service& service = subject.service;
  for (const auto& [section, set] :
       {std::pair{"scale", true}, std::pair{"ready", true}, std::pair{"busy", true},
        std::pair{"awake", !service.awake.empty()}, std::pair{"pool", true},
        std::pair{"resources", !service.resources.empty()}}) {
    if (set) {
      warn_of_no_effect(subject, section, "on a static service, which is never woken or probed");
    }
  }
  service.scale = {};
  service.ready = {};
  service.busy = {};
  service.awake.clear();
  service.pool.reset();
  service.resources.clear();
  const auto is_name = [](const HostPort& endpoint) { return !Ip::parse(endpoint.host); };
  if (subject.service.tls && subject.service.tls->verify && is_sound(subject.node) &&
      !subject.service.server_name() && std::ranges::any_of(driver.endpoints, is_name)) {
    report_.warn(subject.node.closest("static.endpoints").position, "static.endpoints",
                 "have different names, so each certificate must be for its backend's IP "
                 "address; set tls.server_name to a name that they all have");
  }
  for (const HostPort& endpoint : driver.endpoints) {
    if (const Socket* socket = own_socket_at(endpoint)) {
      report_.warn(subject.node.closest("static.endpoints").position, "static.endpoints",
                   fmt::format("{} is rouse itself ({})", endpoint.text(), socket->setting));
    }
  }
}

void Rules::check_driver(const Subject& subject, Process& driver) {
  check_local_driver(subject, driver.directory);
  check_script(subject, "process.command", driver.command);
  warn_of_no_effect(subject, "process.env.PORT", "because rouse sets PORT; use process.port");
  driver.env.erase("PORT");
  const Scale& scale = subject.service.scale;
  if (!scale.max) {
    refuse_sizes_above(1, subject, "more than 1 backend for a process needs scale.max");
  }
  if (driver.port) {
    check_fixed_port(subject, *driver.port);
  }
  if (driver.port && scale.max > 1U) {
    fail(subject.node, "scale.max",
         "process.port allows one backend; leave it out, and listen on $PORT");
  }
}

void Rules::check_driver(const Subject& subject, Kubernetes& driver) {
  if (subject.service.busy.gpu && !config_.cluster.gpu_metrics) {
    fail(subject.node, "busy.gpu",
         "has no source; name the DCGM exporter's Service in cluster.gpu_metrics");
  }
  if (std::exchange(subject.service.ready.command, std::nullopt) &&
      subject.own.find("ready.command") != nullptr) {
    fail(subject.node, "ready.command", "runs only beside a process or commands");
  }
  if (subject.node.find("kubernetes.service") == nullptr) {
    name_after_service(subject, driver);
  }
}

void Rules::check_fixed_port(const Subject& subject, uint16_t port) {
  const auto [owner, added] = ports_.emplace(port, &subject.service);
  if (!added) {
    fail(subject.node, "process.port",
         fmt::format("{} is also the port of {}", port, quote(owner->second->name)));
  }
  for (const char* host : {"127.0.0.1", "::1"}) {
    if (const Socket* socket = own_socket_at({.host = host, .port = port})) {
      fail(subject.node, "process.port",
           fmt::format("{} is already taken by {} ({})", port, socket->setting,
                       socket->address.text()));
    }
  }
}

void Rules::name_after_service(const Subject& subject, Kubernetes& driver) {
  const Service& service = subject.service;
  const bool gets_traffic =
      !service.routes.empty() || service.takes_a_share || tunnelled_.contains(service.name);
  driver.service_optional =
      source_ == Source::file && driver.workload && !driver.port && !gets_traffic;
  if (format::KubernetesLabel::matches(service.name)) {
    driver.service = service.name;
  } else if (!driver.service_optional) {
    fail(subject.own, "kubernetes.service",
         fmt::format(
             "is required, because {} cannot be the name of a Kubernetes Service{}",
             quote(service.name),
             driver.workload ? "; a workload without one can have no routes and no port" : ""));
  }
}

void Rules::check_ready(const Subject& subject) {
  Ready& ready = subject.service.ready;
  if (ready.tcp && ready.path) {
    // What a service says itself beats `defaults`.
    if (subject.own.find("ready.tcp") != nullptr && subject.own.find("ready.path") == nullptr) {
      ready.path.reset();
    } else {
      warn_of_no_effect(subject, "ready.tcp", "beside ready.path");
      ready.tcp = false;
    }
  }
  if (!ready.headers.empty() && !ready.path && (ready.tcp || !subject.service.speaks_http())) {
    warn_of_no_effect(subject, "ready.headers", "on a probe that only connects");
  }
}

void Rules::check_backend_tls(const Subject& subject) {
  std::optional<BackendTls>& tls = subject.service.tls;
  if (!tls) {
    return;
  }
  if (tls->ca_secret.secret) {
    tls->ca.reset();  // Which is the defaults'.
  }
  if (!tls->verify) {
    warn_of_no_effect(subject, "tls.ca", "while tls.verify is false");
    warn_of_no_effect(subject, "tls.ca_secret", "while tls.verify is false");
  }
}

}  // namespace rouse::config
