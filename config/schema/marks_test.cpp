#include "config/schema/marks.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "config/testing/loading.h"

namespace rouse::config {
namespace {

TEST(Marks, OnlyHowABackendIsStartedReplacesIt) {
  const auto replaces = [](std::string_view from, std::string_view to) {
    const auto service = [](std::string_view settings) {
      return config_from(fmt::format("services: {{a: {{{}}}}}", settings)).services.at(0);
    };
    return replaces_backends(service(from), service(to));
  };
  const char* const process = "process: {command: a}";
  const char* const commands = "commands: {start: a, stop: b, endpoint: 'a:1'}";
  for (const char* to : {"process: {command: b}", "process: {command: a, env: {A: b}}",
                         "process: {command: a, directory: /}", "process: {command: a, port: 1}",
                         commands, "kubernetes: {}"}) {
    EXPECT_TRUE(replaces(process, to)) << to;
  }
  for (const char* to : {"commands: {start: b, stop: b, endpoint: 'a:1'}",
                         "commands: {start: a, stop: b, endpoint: 'a:2'}",
                         "commands: {start: a, stop: b, endpoint: 'a:1', env: {A: b}}",
                         "commands: {start: a, stop: b, endpoint: 'a:1', directory: /}"}) {
    EXPECT_TRUE(replaces(commands, to)) << to;
  }
  EXPECT_FALSE(replaces(process, "process: {command: a, stop_timeout: 1s}, scale: {max: 2}"));
  EXPECT_FALSE(
      replaces(commands, "commands: {start: a, stop: c, status: d, timeout: 1s, endpoint: 'a:1'}"));
  EXPECT_FALSE(replaces("kubernetes: {}", "kubernetes: {service: b}"));
  EXPECT_FALSE(replaces("static: {endpoints: ['a:1']}", "static: {endpoints: ['a:2']}"));
}

TEST(Marks, WhatNeedsARestartKeepsItsRunningValue) {
  const Config edited = config_from(R"(
workers: 2
admin: {address: "localhost:1", token_file: t}
log: {level: debug}
cluster: {context: c, ingress_class: a, namespaces: [a], peers: {service: a/b}}
)");
  Config config = edited;
  EXPECT_THAT(keep_until_restart(config, {}, /*has_cluster=*/false),
              testing::ElementsAre("workers", "admin.address", "cluster.ingress_class",
                                   "cluster.namespaces", "cluster.peers"));
  EXPECT_TRUE(config == (Config{.admin = {.token_file = edited.admin.token_file},
                                .log = edited.log,
                                .cluster = {.context = "c"}}));
  EXPECT_THAT(keep_until_restart(config, {}, /*has_cluster=*/true),
              testing::ElementsAre("cluster.context"));
}

TEST(Marks, TenantsCannotReachAnOpenSettingsClosedNeighbours) {
  for (const char* path : {"ready.command", "tls", "tls.ca", "kubernetes", "kubernetes.namespace",
                           "routes.host", "process.command", "resources"}) {
    EXPECT_FALSE(service_settings().at(path).tenant) << path;
  }
  for (const char* path : {"ready", "tls.server_name", "quiet.body", "busy.metric.name"}) {
    EXPECT_TRUE(service_settings().at(path).tenant) << path;
  }
}

}  // namespace
}  // namespace rouse::config
