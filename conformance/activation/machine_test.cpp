// What a shared machine needs: Unix sockets, users, stop signals, and settings in several files.

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/net/unix_socket.h"
#include "conformance/support/harness/reloading.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

// A Unix socket behind which the test plays the backend.
struct UnixListener {
  explicit UnixListener(int backlog) {
    NativeAddress native = SocketAddress::at(path).native();
    const timeval limit{.tv_sec = wait_limit / 1s};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
    EXPECT_EQ(::bind(socket.get(), native.get(), native.size), 0);
    EXPECT_EQ(::listen(socket.get(), backlog), 0);
  }

  [[nodiscard]] Connection accept() const {
    return Connection(Descriptor(::accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC)));
  }
  [[nodiscard]] std::string driver() const {
    return fmt::format("static: {{endpoints: ['unix:{}']}}", path.text());
  }

  Folder folder;
  UnixPath path{(folder.path() / "s").native()};
  Descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

std::filesystem::path socket_of_replica(const Rouse& rouse, int index = 0) {
  return rouse.service().all.at(fmt::format("backends.{}.address", index)).substr(5);
}

// A folder that every user may use, with the test backend in it.
struct OpenFolder : Folder {
  OpenFolder() {
    permissions(path(), std::filesystem::perms::all);
    std::filesystem::copy_file(backend_program(), path() / "backend");
  }
};

TEST(UnixSocket, AFullBacklogIsWaitedOutAndAClosingBackendLosesNothing) {
  const UnixListener backend(0);
  const Descriptor queued = connect_unix(backend.path);
  ASSERT_FALSE(connect_unix(backend.path));
  const Rouse rouse(one_service(backend.driver()));
  Connection client = rouse.send(numbered(1));
  ASSERT_TRUE(rouse.carries(1));
  EXPECT_TRUE(client.silent_for(a_moment));
  EXPECT_EQ(rouse.service().held, 0);
  backend.accept().close();

  Connection server = backend.accept();
  EXPECT_EQ(server.read_request().body, numbered(1).body);
  // It closes while rouse is not reading, with the body's end still in the kernel.
  const std::string body = pattern(32 * mebibyte);
  server.send("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
  const size_t sent = server.send_until_stalled(body, a_moment);
  server.close();
  const Response response = client.read_response();
  EXPECT_TRUE(response.complete);
  EXPECT_EQ(Digest::of(response.body), Digest::of(body.substr(0, sent)));
}

TEST(UnixSocket, EachReplicaHasAPrivateFolderThatGoesWithIt) {
  const Journal journal;
  Rouse rouse(one_service(journal.driver({"--socket", "${SOCKET}"}),
                          "scale: {max: 2, wake_to: 2}, busy: {path: /busy}, "
                          "ready: {command: [test, -S, '${SOCKET}']}"),
              {.environment = {{"TMPDIR", "/" + std::string(100, 'a')}}});
  const auto wake = [&rouse] {
    EXPECT_EQ(verdict(rouse.fetch()), "200");
    EXPECT_TRUE(eventually([&] { return rouse.service().ready == 2; }));
    return std::vector{socket_of_replica(rouse, 0).parent_path(),
                       socket_of_replica(rouse, 1).parent_path()};
  };
  auto folders = wake();
  const auto are_gone = [&folders] { return !exists(folders[0]) && !exists(folders[1]); };
  EXPECT_NE(folders[0], folders[1]);
  EXPECT_EQ(status(folders[0]).permissions(), std::filesystem::perms::owner_all);
  // The busy check must get through for this to end.
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  ASSERT_TRUE(rouse.becomes("asleep"));
  EXPECT_TRUE(are_gone());

  folders = wake();
  rouse.signal(SIGKILL);
  EXPECT_EQ(rouse.wait(), 128 + SIGKILL);
  EXPECT_TRUE(eventually(are_gone));
}

TEST(StopSignal, IsSentAlsoWhenRouseHasDied) {
  Rouse rouse(one_service(fmt::format(
      R"(process: {{stop_signal: usr1, command: "trap 'echo USR1 > got; kill $!' USR1; {} & wait"}})",
      backend_program())));
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  rouse.signal(SIGKILL);
  EXPECT_EQ(rouse.wait(), 128 + SIGKILL);
  EXPECT_TRUE(eventually([&] { return rouse.folder().read("got") == "USR1\n"; }));
}

TEST(StopSignal, ReachesAServerBehindAShell) {
  const Rouse rouse(
      one_service(fmt::format("process: {{stop_signal: int, stop_timeout: 1h, command: '{}; :'}}",
                              backend_program()),
                  "busy: false"));
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  EXPECT_TRUE(rouse.becomes("asleep"));
}

TEST(WrongPort, IsNamedByWhyAndByTheFailure) {
  const std::string driver = process_driver({backend_program(), "--port", "0"});
  Rouse rouse(one_service(driver));
  Connection client = rouse.send();
  const std::string said = "test_backend has port ";
  ASSERT_TRUE(rouse.logs(said));
  const int port = std::stoi(rouse.log().substr(rouse.log().find(said) + said.size()));
  const std::string advice = fmt::format(
      "listens on port {0}; if it serves there, pass it ${{PORT}}, or set process.port to {0}",
      port);
  ASSERT_TRUE(eventually([&] { return rouse.service().why.find(advice) != std::string::npos; }));
  ASSERT_TRUE(reload(rouse, whole_file(one_service(driver, "ready: {timeout: 1ms}"))));
  EXPECT_EQ(verdict(client.read_response()), "503 wake_failed");
  EXPECT_THAT(rouse.service().all.at("last_failure.cause"), HasSubstr(advice));
}

class AnotherUser : public testing::Test {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) {
      GTEST_SKIP() << "only root can run a command as another user";
    }
  }

  OpenFolder home;
};

TEST_F(AnotherUser, RunsEveryCommandWithoutAnyOfRousesRights) {
  home.write("report", R"(
{ id -u; id -G; echo "$HOME $USER $LOGNAME [$XDG_STATE_HOME$JOURNAL_STREAM] $A"
  grep -E '^Cap(Inh|Prm|Amb)' /proc/self/status | cut -f2 | sort -u; } > "$1"
echo reopened > /dev/stdout)");
  const Rouse rouse(
      one_service(fmt::format("process: {{user: '54321:54322', directory: '{}', env: {{A: a}}, "
                              "command: 'sh report main && exec ./backend --socket ${{SOCKET}}'}}",
                              home.path().native()),
                  "ready: {command: [sh, report, ready]}"),
      {.prefix = {"env", "JOURNAL_STREAM=1:2", "setpriv", "--groups=7", "--inh-caps=+kill",
                  "--ambient-caps=+kill"}});
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  const std::string expected = "54321\n54322\n/ 54321 54321 [] a\n0000000000000000\n";
  EXPECT_EQ(home.read("main"), expected);
  EXPECT_EQ(home.read("ready"), expected);
}

TEST_F(AnotherUser, LeavesNoFolderBehindUnderTheCapabilitiesOfTheManual) {
  const Rouse rouse(one_service(fmt::format("process: {{user: '54321:54321', directory: '{}', "
                                            "command: [./backend, --socket, '${{SOCKET}}']}}",
                                            home.path().native()),
                                "busy: false"),
                    {.prefix = {"setpriv", "--reuid=54320", "--regid=54320", "--clear-groups",
                                "--inh-caps=+setuid,+setgid,+kill,+chown,+dac_override",
                                "--ambient-caps=+setuid,+setgid,+kill,+chown,+dac_override"}});
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  const std::filesystem::path folder = socket_of_replica(rouse).parent_path();
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  ASSERT_TRUE(rouse.becomes("asleep"));
  EXPECT_FALSE(exists(folder));
}

TEST_F(AnotherUser, CannotLeadRouseToASocketThatIsNotItsOwn) {
  const UnixListener private_socket(1024);
  Rouse rouse(one_service(fmt::format("process: {{user: '54321:54321', directory: /, command: 'ln "
                                      "-s {} ${{SOCKET}}; exec sleep 1000'}}",
                                      private_socket.path.text()),
                          "ready: {tcp: true}"));
  Connection client = rouse.send();
  EXPECT_TRUE(eventually([&] {
    return rouse.service().why.find("is not a socket of the command's user") != std::string::npos;
  }));
  EXPECT_TRUE(private_socket.accept().ends());
  client.reset();
}

TEST_F(AnotherUser, CannotLeadALaterCheckToASocketThatIsNotItsOwn) {
  const UnixListener private_socket(1024);
  const Rouse rouse(one_service(fmt::format("process: {{user: '54321:54321', directory: '{}', "
                                            "command: [./backend, --socket, '${{SOCKET}}']}}",
                                            home.path().native()),
                                "busy: {path: /busy, interval: 50ms}", "timeouts: {drain: 100ms}"));
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  const std::filesystem::path socket = socket_of_replica(rouse);
  remove(socket);
  create_symlink(private_socket.path.text(), socket);
  EXPECT_TRUE(eventually([&] {
    return rouse.service().why.find("the socket is another user's") != std::string::npos;
  }));
  EXPECT_TRUE(private_socket.accept().ends());
}

TEST_F(AnotherUser, IsRefusedAtTheStartWithoutTheRightToStopIt) {
  home.write("rouse.yaml",
             whole_file(one_service("process: {user: '54321:1', command: [/bin/sh]}")));
  for (const auto& [command, status] : {std::pair{"check", 0}, std::pair{"run", 2}}) {
    const Outcome outcome =
        run({"setpriv", "--bounding-set=-kill", rouse_program(), command}, {}, home.path());
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.errors,
                HasSubstr("must run as root, or have the ambient capabilities CAP_KILL"));
  }
}

TEST(IncludedFile, MayBeLostForAMomentAndItsEnvFileReplacesTheBackend) {
  const Journal journal;
  Rouse rouse("include: ['*.app']", {.files = {{"a.env", "MAGIC=open-sesame\n"}}});
  const std::string app = one_service(fmt::format(
      "process: {{env_file: a.env, command: 'echo \"got $MAGIC\"; exec {} --journal {}'}}",
      backend_program(), journal.path()));
  replace_file(rouse.folder(), "web.app", app);
  ASSERT_TRUE(rouse.logs("added web"));
  ASSERT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_TRUE(rouse.logs("got <hidden>"));

  remove(rouse.folder().path() / "web.app");
  rouse.signal(SIGHUP);
  ASSERT_TRUE(rouse.logs("a file that was in use has gone"));
  replace_file(rouse.folder(), "web.app", app);
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(journal.count("start"), 1U);

  replace_file(rouse.folder(), "a.env", "MAGIC=new\n");
  rouse.signal(SIGHUP);
  EXPECT_TRUE(rouse.logs("got new"));
  EXPECT_THAT(rouse.log(), Not(HasSubstr("removed web")));
}

}  // namespace
}  // namespace rouse::conformance
