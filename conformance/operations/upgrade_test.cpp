#include <fmt/format.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "conformance/support/harness/daemon.h"
#include "conformance/support/harness/load.h"
#include "conformance/support/harness/reloading.h"

namespace rouse::conformance {
namespace {

using testing::HasSubstr;

Outcome order_upgrade(const Rouse& rouse) {
  return run({rouse_program(), "upgrade", "--admin", rouse.admin_address().text()});
}

// Returns the process that has taken over.
pid_t upgraded(const Rouse& rouse) {
  const Response response = rouse.admin({.method = "POST", .target = "/v1/upgrade"});
  EXPECT_EQ(response.status, 200) << response.body;
  return std::stoi(parse_json(response.body).at("pid"));
}

size_t descriptors_of(pid_t pid) {
  const std::filesystem::directory_iterator entries(fmt::format("/proc/{}/fd", pid));
  return static_cast<size_t>(std::distance(begin(entries), end(entries)));
}

// By a link in its folder, which stands for the binary on disk.
Launch through_a_link() {
  return {.prefix = {"sh", "-c", R"(ln -s "$0" rouse; exec ./rouse "$@")"}};
}

void install_script(const Rouse& rouse, const std::string& script) {
  replace_file(rouse.folder(), "rouse", "#!/bin/sh\n" + script);
  std::filesystem::permissions(rouse.folder().path() / "rouse", std::filesystem::perms::owner_all);
}

Connection open_websocket_through(const Rouse& rouse, ScriptedBackend& backend,
                                  std::vector<Connection>& servers) {
  const Fields upgrade{{"Connection", "Upgrade"}, {"Upgrade", "websocket"}};
  Connection client = rouse.send({.target = "/socket", .headers = upgrade});
  servers.push_back(backend.accept());
  servers.back().read_request();
  servers.back().send({.status = 101, .headers = upgrade});
  EXPECT_EQ(client.read_response_head().status, 101);
  return client;
}

TEST(Handover, UnderLoadLosesNothingAndAStopEndsEveryGeneration) {
  const Journal web;
  const Journal slow;
  ScriptedBackend sockets;
  const std::string services = fmt::format(
      "timeouts: {{drain: 1h}}\nservices:\n  web: {{{}}}\n"
      "  slow: {{{}, routes: [{{path: /echo}}]}}\n  sockets: {{{}, routes: [{{path: /socket}}]}}\n",
      web.driver(), slow.driver({"--listen-after", "gate"}), sockets.driver());
  Rouse rouse(services);
  LongRequest running(rouse, web);
  Connection held = rouse.send(numbered(0));
  slow.wait_for("start");
  std::vector<Connection> servers;
  Connection first = open_websocket_through(rouse, sockets, servers);
  std::atomic<int> failures = 0;
  std::jthread load([&](const std::stop_token& end) {
    while (!end.stop_requested()) {
      try {
        failures += rouse.get("/").status == 200 ? 0 : 1;
      } catch (const std::runtime_error&) {
        ++failures;
      }
    }
  });

  const pid_t second_process = upgraded(rouse);
  Connection second = open_websocket_through(rouse, sockets, servers);
  std::vector<pid_t> later;
  for (const char* workers : {"workers: 1\n", "workers: 3\n"}) {
    replace_file(rouse.folder(), "rouse.yaml", workers + whole_file(services).substr(11));
    later.push_back(upgraded(rouse));
  }
  load = {};
  EXPECT_EQ(failures, 0);
  EXPECT_TRUE(eventually([&] { return !is_alive(later.front()); }));
  EXPECT_TRUE(rouse.carries(1));
  EXPECT_EQ(rouse.service("slow").held, 1);
  rouse.folder().write("gate", "");
  EXPECT_EQ(verdict(held.read_response()), "200");
  running.finish();
  EXPECT_EQ(web.count("start") + slow.count("start"), 2U);

  ASSERT_TRUE(first.silent_for(0s) && second.silent_for(0s));
  rouse.signal(SIGTERM);
  for (Connection* client : {&first, &second}) {
    EXPECT_EQ(client->read_to_end(), "\x88\x02\x03\xE9");
    client->close();
  }
  EXPECT_EQ(rouse.wait(), 0);
  EXPECT_EQ(web.count("exit") + slow.count("exit"), 2U);
  EXPECT_TRUE(eventually([&] { return !is_alive(second_process) && !is_alive(later.back()); }));
}

TEST(Handover, KeepsPinsAndOldRequestsKeepTheirBackendAndTheirSlot) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "scale: {retention: 0s, limit: 1}"));
  LongRequest running(rouse, journal);
  upgraded(rouse);
  Connection next = rouse.send();
  ASSERT_TRUE(rouse.holds(1));
  EXPECT_TRUE(next.silent_for(a_moment));
  EXPECT_EQ(rouse.admin({.method = "POST", .target = "/v1/services/web/wake?for=1h"}).status, 200);
  running.finish();
  EXPECT_EQ(verdict(next.read_response()), "200");
  running = LongRequest(rouse, journal);

  upgraded(rouse);
  EXPECT_TRUE(rouse.service().all.at("pinned_until").starts_with("2"));
  EXPECT_EQ(rouse.admin({.method = "POST", .target = "/v1/services/web/wake?for=0"}).status, 200);
  EXPECT_TRUE(throughout(2 * a_moment, [&] { return journal.count("term") == 0; }));
  running.finish();
  EXPECT_TRUE(rouse.becomes("asleep"));
  EXPECT_EQ(journal.count("start"), 1U);
}

TEST(Handover, LeavesWhyWithTheTimeOfTheWakeAndTheLastRequest) {
  const Journal journal;
  const Rouse rouse(one_service(journal.driver(), "scale: {min: 1}"));
  const auto says = [&](const char* words) {
    return testing::Value(rouse.service().why, testing::HasSubstr(words));
  };
  ASSERT_TRUE(eventually([&] { return says(" s that it has been up"); })) << rouse.service().why;
  upgraded(rouse);
  EXPECT_TRUE(says(" s that it has been up")) << rouse.service().why;

  EXPECT_EQ(rouse.get("/last").status, 200);
  for (int upgrade = 0; upgrade < 3; ++upgrade) {
    upgraded(rouse);
    EXPECT_TRUE(eventually([&] { return says("GET /last"); })) << rouse.service().why;
  }
}

TEST(Handover, ThatFailsSaysWhyAndChangesNothingAndOneThatWorksLeaksNothing) {
  const Journal journal;
  const std::string file = whole_file(one_service(journal.driver(), "busy: false"));
  const Rouse rouse(file, through_a_link());
  const std::string backend = rouse.get("/").headers.get("X-Pid").value();
  const auto expect_failure = [&](const std::string& cause) {
    const Outcome outcome = order_upgrade(rouse);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
    EXPECT_EQ(rouse.get("/").headers.get("X-Pid"), backend);
  };
  replace_file(rouse.folder(), "rouse.yaml", file + "nonsense: 1\n");
  expect_failure("nonsense");
  const ScriptedBackend squatter;
  replace_file(
      rouse.folder(), "rouse.yaml",
      whole_file(fmt::format("listeners: [{{address: '{}'}}]\n", squatter.address().text()) +
                 one_service(journal.driver())));
  expect_failure("cannot listen on");
  replace_file(rouse.folder(), "rouse.yaml", file);
  install_script(rouse, "echo a library is missing >&2; kill -KILL $$");
  expect_failure("was killed by SIGKILL:\na library is missing");

  install_script(rouse, fmt::format(R"(exec {} "$@")", rouse_program()));
  const size_t descriptors = descriptors_of(upgraded(rouse));
  const pid_t last = upgraded(rouse);
  EXPECT_TRUE(eventually([&] { return descriptors_of(last) <= descriptors; }));
  EXPECT_EQ(rouse.get("/").headers.get("X-Pid"), backend);
}

TEST(Handover, LetsAChangedOrRemovedServiceFinishItsWork) {
  const Journal before;
  const Journal after;
  const Journal removed;
  Rouse rouse(
      fmt::format("defaults: {{busy: {{path: /busy, interval: 50ms}}}}\n"
                  "services: {{web: {{{}}}, other: {{{}, routes: [{{host: other}}]}}}}",
                  before.driver(), removed.driver()));
  ASSERT_EQ(verdict(rouse.get("/job")), "200");
  const Response job = rouse.fetch({.target = "/job", .headers = {{"Host", "other"}}});
  const auto other = HostPort::parse(rouse.service("other").all.at("backends.0.address"));
  ASSERT_TRUE(reload(rouse, whole_file(one_service(after.driver()))));
  upgraded(rouse);
  EXPECT_TRUE(
      throughout(7 * a_moment, [&] { return before.count("term") + removed.count("term") == 0; }));
  tell_backend(rouse, 0, "/rest");
  connect_to({.ip = Ip::loopback_v4(), .port = other->port}).fetch({.target = "/rest"});
  before.wait_for("exit");
  after.wait_for("start");
  EXPECT_EQ(std::to_string(removed.wait_for("exit").pid), job.headers.get("X-Pid"));
}

TEST(Handover, AStopWaitsBeyondTheDrainForEveryGenerationsRequestsToABusyBackend) {
  const Journal journal;
  Rouse rouse(one_service(journal.driver(), "busy: {path: /busy}", "timeouts: {drain: 100ms}"));
  ASSERT_EQ(verdict(rouse.get("/job")), "200");
  LongRequest first(rouse, journal);
  upgraded(rouse);
  LongRequest second(rouse, journal);
  ASSERT_TRUE(eventually([&] { return rouse.service().all.at("backends.0.busy") == "true"; }));
  rouse.signal(SIGTERM);
  ASSERT_TRUE(rouse.logs("web: waiting beyond timeouts.drain"));
  second.finish();
  EXPECT_TRUE(throughout(2 * a_moment, [&] { return rouse.service().in_flight > 0; }));
  first.finish();
  ASSERT_TRUE(rouse.logs("has finished its requests"));
  rouse.signal(SIGTERM);
  EXPECT_EQ(rouse.wait(), 0);
}

TEST(Handover, AfterACrashOfTheNewestProcessHeldRequestsAreRefusedAtOnce) {
  const Journal slow;
  const Journal full;
  Rouse rouse(
      fmt::format("timeouts: {{drain: 1h}}\nservices:\n  web: {{{}, scale: {{limit: 1}}}}\n"
                  "  slow: {{{}, routes: [{{host: slow}}]}}\n",
                  full.driver(), slow.driver({"--listen-after", "gate"})));
  std::optional<LongRequest> running(std::in_place, rouse, full);
  Connection for_a_slot = rouse.send();
  Connection for_a_wake = rouse.send({.headers = {{"Host", "slow"}}});
  slow.wait_for("start");
  ASSERT_TRUE(rouse.holds(1));
  ::kill(upgraded(rouse), SIGKILL);
  EXPECT_EQ(verdict(for_a_wake.read_response()), "503 wake_failed");
  EXPECT_EQ(verdict(for_a_slot.read_response()), "503 wake_failed");
  running.reset();
  for_a_wake.close();
  for_a_slot.close();
  EXPECT_EQ(rouse.wait(), 1);
}

// systemd takes no new main process during a stop, so the successor would be left running.
TEST(Handover, PassesOnAStopThatCrossesTheHandover) {
  Launch launch = through_a_link();
  launch.environment["NOTIFY_SOCKET"] = "/nonexistent";
  Rouse rouse("services: {}", launch);
  install_script(rouse, fmt::format(R"(printf '{{"kind":"prepared"}}' >&3
dd bs=65536 count=1 <&3 >/dev/null 2>&1
kill -TERM {}
printf '{{"kind":"ready","pid":%s}}' $$ >&3
for _ in 1 2 3 4 5 6; do
  dd bs=65536 count=1 <&3 2>/dev/null | tee -a heard | grep -q signal && break
done
printf '{{"kind":"exiting"}}' >&3)",
                                    rouse.pid()));
  rouse.signal(SIGUSR2);
  EXPECT_EQ(rouse.wait(), 0);
  EXPECT_THAT(rouse.folder().read("heard"), HasSubstr(R"({"kind":"signal","number":15})"));
}

TEST(Handover, SeesARunningCommandThroughAndGoesOnLoggingItsOutput) {
  const Daemon daemon;
  const Rouse rouse(one_service(
      daemon.driver({.start = "printf half; until [ -e on ]; do sleep 0.01; done; echo done; " +
                              std::string(Daemon::launch),
                     .stop = "until [ -e off ]; do sleep 0.01; done; " + Daemon::halt()})));
  Connection held = rouse.send();
  ASSERT_TRUE(daemon.gets("start "));
  upgraded(rouse);
  upgraded(rouse);
  daemon.folder.write("on", "");
  EXPECT_EQ(verdict(held.read_response()), "200");
  EXPECT_TRUE(rouse.logs("web: halfdone"));

  EXPECT_EQ(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep?force=true"}).status,
            200);
  upgraded(rouse);
  EXPECT_EQ(rouse.service().state, "stopping");
  daemon.folder.write("off", "");
  EXPECT_TRUE(rouse.becomes("asleep"));
  EXPECT_EQ(daemon.calls(), "start stop ");
}

TEST(Handover, TellsSystemdWhoseSocketItKeepsAndWhoseVariablesNoBackendGets) {
  const Folder folder;
  const std::string path = folder.path() / "notify";
  const Descriptor manager(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  NativeAddress native = SocketAddress::at(UnixPath(path)).native();
  ASSERT_TRUE(manager && ::bind(manager.get(), native.get(), native.size) == 0);
  std::string notes;
  const auto hears = [&](const std::string& note) {
    return eventually([&] {
      std::array<char, 4096> bytes{};
      const ssize_t count = ::recv(manager.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
      notes.append(bytes.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)));
      return notes.find(note) != std::string::npos;
    });
  };
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  native = SocketAddress{.ip = Ip::loopback_v4()}.native();
  ASSERT_TRUE(socket && ::bind(socket.get(), native.get(), native.size) == 0);
  ::listen(socket.get(), 1);
  ::getsockname(socket.get(), native.get(), &native.size);
  const SocketAddress address = SocketAddress::from_native(native.get());
  Connection early = connect_to(address);
  early.send(Request{});

  const Journal journal;
  Rouse rouse(
      one_service(
          process_driver(
              {"sh", "-c", fmt::format("env > env; exec {}", fmt::join(journal.command(), " "))}),
          "", fmt::format("listeners: [{{address: '{}'}}]", address.text())),
      {.prefix = {"bash", "-c", fmt::format(R"(LISTEN_PID=$$ exec "$0" "$@" 3<&{})", socket.get())},
       .environment = {{"NOTIFY_SOCKET", path}, {"LISTEN_FDS", "1"}}});
  EXPECT_TRUE(hears("READY=1"));
  EXPECT_EQ(verdict(early.read_response()), "200");
  int no_delay = 0;
  socklen_t size = sizeof(no_delay);
  ::getsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
  EXPECT_NE(no_delay, 0);
  EXPECT_THAT(rouse.folder().read("env"),
              testing::Not(testing::ContainsRegex("NOTIFY_SOCKET|LISTEN_(FDS|PID)")));
  rouse.signal(SIGUSR2);
  ASSERT_TRUE(hears("RELOADING=1") && hears("MAINPID="));
  const pid_t successor = std::stoi(notes.substr(notes.find("MAINPID=") + 8));
  early.close();
  EXPECT_EQ(rouse.wait(), 0);
  EXPECT_EQ(verdict(rouse.get("/")), "200");
  ::kill(successor, SIGTERM);
  EXPECT_TRUE(hears("STOPPING=1"));
  EXPECT_TRUE(eventually([&] { return !is_alive(successor); }));
  EXPECT_EQ(journal.count("start"), 1U);
}

}  // namespace
}  // namespace rouse::conformance
