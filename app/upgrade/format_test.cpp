#include "app/upgrade/format.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "app/upgrade/former_settings.h"
#include "app/upgrade/packets.h"
#include "base/descriptor.h"
#include "config/model/config.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

// Never change these: releases that write them are in use.
constexpr const char* handover_version_1 = R"({
  "version": 1,
  "listeners": [{"asked": {"ip": "::", "port": 0}, "bound": {"ip": "::", "port": 80},
                 "sockets": [0, 1]}],
  "activated": [{"asked": {"ip": "::1", "port": 81}, "bound": {"ip": "::1", "port": 81},
                 "sockets": [2]}],
  "admin": {"asked": {"ip": "127.0.0.1", "port": 9}, "bound": {"ip": "127.0.0.1", "port": 9},
            "sockets": [3]},
  "services": [
    {"name": "web",
     "settings": {"yaml": "services: {web: {process: {command: [serve]}}}", "needs": ["db", "gone"],
                  "pool": "gpu", "speaks_http": true, "variables": [{"name": "A", "value": "b"}]},
     "backends": {"kind": "process", "size": 1, "runs_started": 3, "runs": [
       {"id": "3", "state": "stopping", "port": 61000, "socket_folder": "/tmp/s", "supervisor": 70,
        "command": 71, "link": 4, "output": {"pipe": 5, "recent": "up\n", "open_line": "lo"}}]},
     "ready": {"3": {"path": "/tmp/s/socket", "listener": 1000}},
     "output": {"id": 8, "end": 30, "lines": ["up"]}, "awake_since": 4000000000,
     "last_visit": {"time": 1, "client": "::1", "method": "GET", "path": "/", "user_agent": "a"},
     "last_use": 5000000000, "pinned_until": 6000000000, "starting_since": 7000000000,
     "wake_ordered": true, "last_size": 2},
    {"name": "db",
     "backends": {"kind": "commands", "phase": "starting", "origin": "started", "contact": "none",
                  "wanted": true, "runs": 2, "addresses": [{"ip": "10.0.0.1", "port": 5432}],
                  "silent_since": 1, "stop_fault": "no", "stop_failures": 1,
                  "start": {"output": {"pipe": 6, "recent": "", "open_line": ""}, "relay": 7,
                            "report": 8, "cut_short": true},
                  "stop": {"output": {"recent": "", "open_line": ""}, "cut_short": false}}}],
  "acme_answers": {"token": "token.print", "ended": ""},
  "predecessors": [{"pid": 50, "link": 9, "stands_in": true, "done": true}],
  "sender": {"pid": 60, "stands_in": false, "done": false}})";

constexpr std::array messages_version_1{
    R"({"kind": "prepared"})",
    R"({"kind": "ready", "pid": 7, "release": "1.0"})",
    R"({"kind": "failed", "cause": "no"})",
    R"({"kind": "go"})",
    R"({"kind": "snapshot", "service": "a", "serial": 2, "scaled": true, "refuse_until": 1,
        "failing_until": 2, "waking_since": 3, "usual_wake": 4, "stalled_from": 5, "backends": [
        {"id": "1", "replica": "r", "address": {"ip": "::1", "port": 8}, "protocol": "http2"}]})",
    R"({"kind": "no_such_service", "service": "a"})",
    R"({"kind": "usage_poll", "id": 9, "service": "a"})",
    R"({"kind": "stop"})",
    R"({"kind": "cut"})",
    R"({"kind": "exiting"})",
    R"({"kind": "demand", "service": "a", "serial": 2, "visit": {"time": 1, "client": "10.0.0.1",
        "method": "GET", "path": "/", "user_agent": "curl"}})",
    R"({"kind": "load", "service": "a", "start": 1, "area": 2, "peak": 3, "responses": 4,
        "response_time": 5})",
    R"({"kind": "trouble", "service": "a", "endpoint": "1"})",
    R"({"kind": "usage", "id": 9, "service": "a", "in_flight": 1, "held": 2, "closing": 3,
        "last_end": 4, "last_end_unlisted": 5, "last_visit": {"time": 7}, "backends": {
        "r": {"address": {"ip": "::1", "port": 8}, "in_flight": 1, "last_end": 6}}})",
    R"({"kind": "done"})",
    R"({"kind": "signal", "number": 15})"};

Parcel parcel_of_version_1() {
  return {.text = handover_version_1, .descriptors = {10, 11, 12, 13, 14, 15, 16, 17, 18, 19}};
}

// Keys that have been added since are no loss.
void expect_nothing_lost(const std::string& stored, const std::string& rewritten) {
  const auto now = nlohmann::json::parse(rewritten).flatten();
  const auto then = nlohmann::json::parse(stored).flatten();
  for (const auto& [path, value] : then.items()) {
    EXPECT_EQ(now.value(path, nlohmann::json()), value) << path;
  }
}

TEST(HandoverFormat, Version1OpensWhole) {
  const Handover handover = read_handover(parcel_of_version_1());
  const activator::HandedService& web = handover.services.at(0).state;
  EXPECT_EQ(web.workload.last_use, Instant(5s));
  EXPECT_EQ(std::get<activator::HandedProcesses>(web.backends).runs.at(0).link, 14);
  const Parcel again = write_handover(handover);
  EXPECT_EQ(again.descriptors, parcel_of_version_1().descriptors);
  expect_nothing_lost(handover_version_1, again.text);
  for (const char* message : messages_version_1) {
    expect_nothing_lost(message, write_message(read_message(message)));
  }
}

TEST(HandoverFormat, WhatIsNewerIsPassedOverOrRefused) {
  EXPECT_EQ(read_handover({R"({"version": 1, "later": 1, "sender": {"pid": 4}})"}).sender.pid, 4);
  EXPECT_EQ(read_message(R"({"kind": "later"})").index(), 0);
  for (const char* text : {R"({"version": 2})", R"({"version": 1, "admin": {"sockets": [0]}})", "{",
                           R"({"version": 1, "services": [{"backends": {"kind": "process",
                                                     "runs": [{"state": "later"}]}}]})"}) {
    EXPECT_THROW(read_handover({text}), std::runtime_error) << text;
  }
}

TEST(HandoverFormat, AServiceThatHasGoneComesBackWithItsFormerSettings) {
  const config::Config config = with_former_settings({.services = {{.name = "db"}}},
                                                     read_handover(parcel_of_version_1()).services);
  const config::Service& web = config.services.at(1);
  EXPECT_THAT(web.needs, testing::ElementsAre("db"));
  EXPECT_EQ(std::get<config::Process>(web.driver).env_files.variables.at(0).value, "b");
}

TEST(HandoverFormat, FormerSettingsNeedNeitherThePoolNorTheFileThatDefinedTheirVariables) {
  config::Process process{
      .command = std::vector<std::string>{"serve", "${CUDA_VISIBLE_DEVICES}", "${KEY}"},
      .directory = "/"};
  process.env_files = {.paths = {"/gone.env"}, .variables = {{.name = "KEY", .value = "k"}}};
  const config::Config config = with_former_settings(
      {}, {{.name = "web", .settings = former_settings_of({.name = "web", .driver = process})}});
  EXPECT_EQ(std::get<config::Process>(config.services.at(0).driver).command, process.command);
}

TEST(HandoverFormat, ADozingBackendKeepsTheStepsThatPausedIt) {
  config::Service frozen{.name = "web",
                         .driver = config::Process{.command = "serve", .directory = "/"}};
  config::Service changed = frozen;
  frozen.doze.emplace();
  changed.doze = {.pause = {config::Doze::Post{"/pause"}},
                  .resume = {config::Doze::Post{"/resume"}}};
  Handover::Service handed{.name = "web", .settings = former_settings_of(frozen)};
  EXPECT_EQ(with_former_settings({.services = {changed}}, {handed}).services.at(0).doze,
            changed.doze);
  handed.state.workload.doze.emplace();
  EXPECT_EQ(with_former_settings({.services = {changed}}, {handed}).services.at(0).doze,
            frozen.doze);
}

TEST(HandoverFormat, AParcelMayHaveMoreThanOnePacketHolds) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), 0);
  const Descriptor near(ends[0]);
  const Descriptor far(ends[1]);
  const Parcel sent{.text = std::string(1'000'000, 'x') + "end",
                    .descriptors = std::vector(600, STDERR_FILENO)};
  const std::jthread sender([&] { send_parcel(near.get(), sent, end_of_time); });
  const Parcel received = await_parcel(far.get(), end_of_time);
  const std::vector<Descriptor> closed(received.descriptors.begin(), received.descriptors.end());
  EXPECT_TRUE(received.text == sent.text);
  EXPECT_EQ(closed.size(), 600);
}

}  // namespace
}  // namespace rouse::app
