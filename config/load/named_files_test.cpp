// What loading takes from the machine: included files, env files, users and sockets.

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/testing/folder.h"
#include "config/load/load.h"
#include "config/load/print.h"
#include "config/rules/variables.h"
#include "config/schema/marks.h"

namespace rouse::config {
namespace {

class NamedFiles : public testing::Test {
 protected:
  Loaded load(const std::string& text) { return load_file(folder.write("r.yaml", text)); }

  // One on each line, with paths from the folder.
  std::string messages(const std::string& text) {
    std::string all;
    for (const std::string& message : load(text).messages) {
      all += message + "\n";
    }
    const std::string prefix = folder.path() / "";
    for (size_t at = all.find(prefix); at != std::string::npos; at = all.find(prefix)) {
      all.erase(at, prefix.size());
    }
    return all;
  }

  void write_service(const std::string& file, const std::string& name,
                     const std::string& more = "") {
    folder.write(file, fmt::format("services:\n  {0}: {{routes: [{{host: {0}}}], process: "
                                   "{{command: [x]}}}}\n{1}",
                                   name, more));
  }

  Service service(const std::string& settings) {
    return load("services: {a: {" + settings + "}}").config.value().services.at(0);
  }
  Process process(const std::string& settings) {
    return std::get<Process>(service("process: {" + settings + "}").driver);
  }

  TestFolder folder;
};

TEST_F(NamedFiles, PatternsAreReadInOrderOnceAndWithoutLeftovers) {
  write_service("d/b", "b", "include: [../e/*/x.yaml, a]");
  write_service("d/a", "a");
  write_service("e/1/x.yaml", "c");
  folder.write("e/2/y.yaml", "broken: [");
  folder.write("d/c", "# Nothing yet.\n");
  for (const char* name : {"a~", ".a.swp", "#a#", "a.bak", "a.dpkg-old", "sub/a"}) {
    write_service(std::string("d/") + name, "a");
  }
  create_symlink("gone", folder.path() / "d/.#a");
  const Loaded loaded = load("include: [d/*, '*.yaml', e/*.none]");
  ASSERT_THAT(loaded.messages, testing::IsEmpty());
  EXPECT_EQ(loaded.config->services.size(), 3U);
  std::vector<std::string> read;
  read.reserve(loaded.sources.size());
  for (const SourceFile& source : loaded.sources) {
    read.push_back(source.path.lexically_relative(folder.path()));
  }
  EXPECT_THAT(read, testing::ElementsAre("r.yaml", "d/a", "d/b", "d/../e/1/x.yaml", "d/c"));
}

TEST_F(NamedFiles, APathStartsAtTheFolderOfTheFileThatHasIt) {
  folder.write("shared.env", "A=1");
  folder.write("d/page.html", "<p>");
  folder.write("d/a.yaml", R"(
x-anchors: {}
pools: {gpu: {capacity: {gpu: 1}}}
services:
  a: {process: {command: [x]}, hold: {page: page.html}, pool: gpu, resources: {gpu: 1}}
  b: {routes: [{host: b}], static: {endpoints: ["unix:b.sock"]}}
)");
  const Loaded loaded = load("include: d/a.yaml\ndefaults: {process: {env_file: shared.env}}");
  ASSERT_THAT(loaded.messages, testing::IsEmpty());
  const std::vector<Service>& services = loaded.config->services;
  EXPECT_EQ(std::get<Process>(services[0].driver).directory, folder.path() / "d");
  EXPECT_THAT(std::get<Process>(services[0].driver).env_files.paths,
              testing::ElementsAre(folder.path() / "shared.env"));
  EXPECT_EQ(services[0].hold.page.html.view(), "<p>");
  EXPECT_EQ(std::get<Static>(services[1].driver).endpoints[0].path, folder.path() / "d/b.sock");
  EXPECT_EQ(load(to_yaml(*loaded.config, loaded.defaults)).config->services[0], services[0]);
}

TEST_F(NamedFiles, AnErrorNamesItsFileAndLine) {
  write_service("a.yaml", "a");
  write_service("twin.yaml", "a");
  EXPECT_EQ(messages("include: [a.yaml, twin.yaml]"),
            "twin.yaml:2:3: services: \"a\" is already defined on line 2 of a.yaml\n");
  EXPECT_THAT(messages("include: a.yaml\nservices: {b: {routes: [{host: a}], kubernetes: {}}}"),
              testing::MatchesRegex("a.yaml:2:16: .* as \"b\" on line 2 of r.yaml;.*"));
  folder.write("bad.yaml", "\nlisteners: []");
  EXPECT_THAT(messages("include: bad.yaml"),
              testing::StartsWith("bad.yaml:2:1: an included file may have only services"));
  folder.write("bad.yaml", "services: [a]");
  EXPECT_THAT(messages("include: bad.yaml"), testing::StartsWith("bad.yaml:1:11: services: "));
  EXPECT_EQ(messages("include: gone.yaml\nservices: {b: {needs: [c], kubernetes: {}}}"),
            "r.yaml:1:10: include: cannot read gone.yaml: No such file or directory\n");
  EXPECT_EQ(messages("include: [a.yaml, gone/*.yaml]"),
            "r.yaml:1:19: warning: include: there is no folder gone\n");
  create_symlink("gone", folder.path() / "z.link");
  EXPECT_THAT(messages("include: '*.link'"), testing::HasSubstr("cannot read z.link"));
  ASSERT_EQ(::mkfifo((folder.path() / "pipe").c_str(), S_IRWXU), 0);
  EXPECT_THAT(messages("include: pipe"), testing::HasSubstr("not a regular file"));
  EXPECT_THAT(messages("include: '*.{yml,yaml}'"), testing::HasSubstr("may have only *"));
}

TEST_F(NamedFiles, CyclesDepthAndNumberAreRefused) {
  folder.write("a.yaml", "include: r.yaml");
  EXPECT_EQ(messages("include: a.yaml"), "a.yaml:1:10: include: r.yaml would include itself\n");
  for (int number = 1; number <= 1001; ++number) {
    folder.write(fmt::format("n/{}", number),
                 number < 9 ? fmt::format("include: {}", number + 1) : "");
  }
  EXPECT_EQ(messages("include: n/1"), "n/8:1:10: include: includes are nested over 8 deep\n");
  folder.write("n/1", "");
  EXPECT_THAT(messages("include: n/*"), testing::HasSubstr("over 1000 files"));
}

TEST_F(NamedFiles, EnvBeatsALaterFileWhichBeatsAnEarlierOne) {
  folder.write("1.env", "A=1\nB=1\nC=1\nPORT=3000\nEARLY=$B\nPATH=1:$PATH\n");
  folder.write("2 x.env", "B=2\nURL=${A}${B}${C}:$PORT\nKEY='${A}'\n");
  const Process driver = process(
      "command: [x, '${URL}', '${KEY}', '${EARLY}', '${PATH}'], env_file: [1.env, 2 x.env], "
      "env: {C: '3', PATH: '3:${PATH}'}");
  const Invocation run = invocation_of(driver.command, driver, 80);
  EXPECT_THAT(run.arguments, testing::ElementsAre("x", "123:80", "${A}", "1",
                                                  std::string("3:1:") + ::secure_getenv("PATH")));
  EXPECT_EQ(run.env.at("PORT"), "80");
  EXPECT_EQ(run.env.at("B"), "2");
}

TEST_F(NamedFiles, TheValuesOfAnEnvFileAreNeverShown) {
  const std::string text = "services: {a: {process: {command: [x, '${MAGIC}'], env_file: .env}}}";
  folder.write(".env", "MAGIC=open-sesame\n");
  const Loaded loaded = load(text);
  EXPECT_THAT(to_yaml(*loaded.config, loaded.defaults, Secrets::shown),
              testing::Not(testing::HasSubstr("sesame")));
  const auto& driver = std::get<Process>(loaded.config->services[0].driver);
  EXPECT_EQ(invocation_of(driver.command, driver, 80).secret_filter().hide("is open-sesame"),
            "is <hidden>");
  folder.write(".env", "\nMAGIC=open$sesame\n");
  EXPECT_THAT(messages(text),
              testing::AllOf(testing::StartsWith(".env:2:1: warning: the value names a"),
                             testing::Not(testing::HasSubstr("sesame"))));
  remove(folder.path() / ".env");
  EXPECT_EQ(messages(text),
            "r.yaml:1:62: process.env_file: cannot read .env: No such file or directory\n");
}

TEST_F(NamedFiles, OnlyAnotherValueOrAccountReplacesBackends) {
  const auto with = [this](const std::string& env, const std::string& more) {
    folder.write(".env", env);
    return service("commands: {start: a, stop: b, endpoint: 'h:1', env_file: .env, " + more + "}");
  };
  const Service first = with("A=1", "user: root");
  EXPECT_FALSE(replaces_backends(first, with("# Note\r\nexport A='1'\r\n", "user: 0")));
  EXPECT_TRUE(replaces_backends(first, with("A=2", "user: root")));
  EXPECT_TRUE(replaces_backends(first, with("A=1", "user: 'root:54321'")));
}

TEST_F(NamedFiles, AUserIsLookedUpAndGivesItsVariables) {
  const Process driver = process("command: [x, '${HOME}', '${LOGNAME}'], user: '54321:54322'");
  const Invocation run = invocation_of(driver.command, driver, 80);
  EXPECT_THAT(run.arguments, testing::ElementsAre("x", "/", "54321"));
  EXPECT_EQ(run.account, (Account{.name = "54321", .uid = 54321, .gid = 54322, .home = "/"}));
  for (const auto& [user, message] :
       {std::pair{"54321", "give a group too"}, std::pair{"no-such", "no user"},
        std::pair{"root:no-such", "no group"}, std::pair{"4294967295:0", "no user"},
        std::pair{"root:", "is not USER or USER:GROUP"}}) {
    EXPECT_THAT(
        messages(fmt::format("services: {{a: {{process: {{command: x, user: '{}'}}}}}}", user)),
        testing::HasSubstr(message));
  }
  EXPECT_THAT(messages("defaults: {process: {user: root}}\n"
                       "services: {a: {process: {command: x, user: }}}"),
              testing::HasSubstr("r.yaml:2:38: process.user: has no value"));
}

TEST_F(NamedFiles, ASocketIsGivenToWhoeverAsksForOneThatItDoesNotDefine) {
  EXPECT_TRUE(listens_on_socket(process("command: [x, 'unix:${SOCKET}']")));
  EXPECT_TRUE(listens_on_socket(process("command: 'x \"${SOCKET}\"'")));
  EXPECT_TRUE(listens_on_socket(process("command: [x], env: {BIND: '${SOCKET}'}")));
  EXPECT_FALSE(listens_on_socket(process("command: [x, '$${SOCKET}']")));
  EXPECT_FALSE(listens_on_socket(process("command: 'x ${SOCKET}', env: {SOCKET: /mine}")));
  EXPECT_FALSE(listens_on_socket(process("command: 'SOCKET=/db; x ${SOCKET} $PORT'")));
  EXPECT_TRUE(listens_on_socket(process("command: 'DB_SOCKET=/db SOCKET=${SOCKET} x'")));
  EXPECT_THAT(messages("services: {a: {process: {command: x $SOCKET}}}"),
              testing::HasSubstr("warning: process.command: has $SOCKET"));
  const auto commands = std::get<Commands>(
      service("commands: {start: [a, '${SOCKET}'], stop: b, endpoint: 'UNIX:///run/a'}").driver);
  EXPECT_EQ(invocation_of(commands.start, commands, 0).arguments.back(), "/run/a");
  for (const auto& [endpoint, message] :
       {std::pair{"unix:/" + std::string(107, 'a'), "Linux allows 107"},
        std::pair{std::string("unix:@a"), "needs the path"},
        std::pair{std::string("/run/a"), "write unix: before it"}}) {
    EXPECT_THAT(messages("services: {a: {static: {endpoints: ['" + endpoint + "']}}}"),
                testing::HasSubstr(message));
  }
}

TEST_F(NamedFiles, AStopSignalHasAnySpelling) {
  for (const std::string spelling : {"SIGINT", "int", "SigInt", "2"}) {
    EXPECT_EQ(process("command: x, stop_signal: " + spelling).stop_signal, SIGINT);
  }
  EXPECT_THAT(messages("services: {a: {process: {command: x, stop_signal: STOP}}}"),
              testing::HasSubstr("is not one of SIGTERM"));
}

}  // namespace
}  // namespace rouse::config
