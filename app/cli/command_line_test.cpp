#include "app/cli/command_line.h"

#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "app/cli/commands.h"
#include "base/text/text.h"
#include "certs/issue.h"
#include "certs/pem.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Runs in an empty folder of its own.
class CommandLine : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "rouse-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder_ = std::filesystem::canonical(name);
    std::filesystem::current_path(folder_);
  }

  void TearDown() override {
    std::filesystem::current_path(previous_folder_);
    std::filesystem::remove_all(folder_);
  }

  std::variant<config::Loaded, ExitCode> run(const std::vector<std::string>& arguments) {
    out_.str("");
    err_.str("");
    return run_command_line(arguments, "1.2.3", out_, err_);
  }

  ExitCode status_of(const std::vector<std::string>& arguments) {
    return std::get<ExitCode>(run(arguments));
  }

  std::filesystem::path previous_folder_ = std::filesystem::current_path();
  std::filesystem::path folder_;
  std::ostringstream out_;
  std::ostringstream err_;
};

TEST_F(CommandLine, PrintsVersionAndHelp) {
  EXPECT_EQ(status_of({"--version"}), exit_success);
  EXPECT_EQ(out_.str(), "rouse 1.2.3\n");
  EXPECT_EQ(status_of({"--help"}), exit_success);
  EXPECT_THAT(out_.str(), HasSubstr("check"));
  EXPECT_EQ(status_of({"run", "--help"}), exit_success);
  EXPECT_THAT(out_.str(), HasSubstr("--retention DURATION"));
}

TEST_F(CommandLine, EveryCommandHasHelpAndTakesTheOptionsThatItsFormsShow) {
  for (const Subcommand& command : subcommands()) {
    EXPECT_EQ(status_of({"help", std::string(command.name)}), exit_success);
    const std::string help = out_.str();
    EXPECT_THAT(help, StartsWith(std::string(command.summary)));
    EXPECT_EQ(status_of({std::string(command.name), "--nonsense", "-h"}), exit_success);
    EXPECT_EQ(out_.str(), help);
    for (std::string_view form : command.forms) {
      while (!form.empty()) {
        std::string word(take_until(form, ' '));
        std::erase_if(word, [](char c) { return c == '[' || c == ']'; });
        EXPECT_TRUE(!word.starts_with("--") || word == "--" || command.option(word)) << word;
      }
    }
  }
}

TEST_F(CommandLine, RunCatchesSighupFromItsStart) {
  static_cast<void>(std::signal(SIGHUP, SIG_DFL));
  run({"run", "--", "true"});
  const auto handler = std::signal(SIGHUP, SIG_DFL);
  EXPECT_NE(handler, SIG_DFL);
  EXPECT_NE(handler, SIG_IGN);
}

TEST_F(CommandLine, RunAndCheckReadRouseYamlAndWarnAlike) {
  std::ofstream("rouse.yaml") << "workers: 3\n";
  EXPECT_EQ(status_of({"check"}), exit_success);
  EXPECT_THAT(out_.str(), StartsWith("workers: 3\n"));
  const std::string warnings = err_.str();
  EXPECT_THAT(warnings, StartsWith("rouse.yaml:1:1: warning: "));

  EXPECT_EQ(std::get<config::Loaded>(run({"run"})).config->workers, 3);
  EXPECT_EQ(out_.str(), "");
  EXPECT_EQ(err_.str(), warnings);
}

TEST_F(CommandLine, PathsStartAtTheFilesFolder) {
  std::filesystem::create_directory("etc");
  std::ofstream("etc/a.yaml") << "admin: {token_file: token}\n";
  std::ofstream("etc/token") << "secret\n";
  EXPECT_EQ(
      std::get<config::Loaded>(run({"run", "--config=./etc/a.yaml"})).config->admin.token_file,
      folder_ / "etc/token");
}

TEST_F(CommandLine, TheCommandIsTakenAsItIs) {
  const std::vector<std::string> command{"a", "--help", "--", "[b,c]", "", "--port", "check"};
  std::vector<std::string> arguments{"run", "--listen", "[::1]:80", "--retention=3s", "--"};
  arguments.insert(arguments.end(), command.begin(), command.end());
  const config::Config expected{
      .listeners = {{{"::1", 80}}},
      .services = {{.name = "default",
                    .driver = config::Process{.command = command, .directory = folder_},
                    .scale = {.retention = 3s}}}};
  EXPECT_TRUE(std::get<config::Loaded>(run(arguments)).config == expected);
}

TEST_F(CommandLine, BadUsageSaysWhatToDo) {
  std::ofstream("bad.yaml") << "worker: 3\n";
  const std::vector<std::pair<std::vector<std::string>, const char*>> cases{
      {{}, "rouse run"},
      {{"serve"}, "unknown command \"serve\""},
      {{"run"}, "no rouse.yaml in this folder"},
      {{"run", "a.yaml"}, "put --config before a file"},
      {{"run", "--lisen", ":80"}, "unknown option \"--lisen\""},
      {{"run", "--port", "80"}, "go with \"-- COMMAND\""},
      {{"run", "--config", "bad.yaml", "--", "a"}, "not both"},
      {{"run", "--"}, "a command must follow"},
      {{"run", "--retention", "5", "--", "a"}, "rouse: --retention: \"5\" needs a unit"},
      {{"stauts"}, "did you mean \"status\"?"},
      {{"restrat", "web"}, "did you mean \"restart\"?"},
      {{"uninstall"}, "did you mean \"can-uninstall\"?"},
      {{"help", "upgade"}, "did you mean \"upgrade\"?"},
      {{"tail"}, "unknown command \"tail\"\n"},
      {{"logs", "web", "--folow"}, "did you mean \"--follow\"?"},
      {{"status", "--all"}, "unknown option \"--all\"\n"},
      {{"status", "--state", "up"},
       "the valid ones are asleep, waking, awake, dozing, stopping, failing"},
      {{"reload", "web"}, "unexpected argument \"web\""},
      {{"restart"}, "name a service"},
      {{"completion"}, "name a shell"},
      {{"completion", "ksh"}, "unknown shell"},
      {{"status", "--admin", "9901"}, "--admin: \"9901\""},
      {{"status", "--token-file", "none"}, "cannot read none"},
      {{"why"}, "name a service"},
      {{"why", "a", "b"}, "unexpected argument \"b\""},
      {{"wake", "web", "--all"}, "not both"},
      {{"wake", "web", "--for", "5"}, "--for: \"5\" needs a unit"},
      {{"sleep", "web", "--for", "5m"}, "unknown option \"--for\""},
      {{"sleep", "web", "--", "a"}, "only \"run\" takes"},
      {{"check", "--", "a"}, "takes a file"},
      {{"check", "--config"}, "--config"},
      {{"check", "--config", "none.yaml"}, "none.yaml: cannot read the file: No such file"},
      {{"check", "--config", "bad.yaml"}, "bad.yaml:1:1: unknown key"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_EQ(status_of(arguments), exit_bad_usage) << message;
    EXPECT_THAT(err_.str(), HasSubstr(message));
    EXPECT_EQ(out_.str(), "");
  }
}

TEST_F(CommandLine, AnExpiredCertificateStopsOnlyCheckAndAMissingOneBoth) {
  std::ofstream("rouse.yaml")
      << "listeners: [{address: ':1', tls: {certificates: [{cert: a.pem, key: a.pem}]}}]\n";
  for (const char* command : {"check", "run"}) {
    EXPECT_EQ(status_of({command}), exit_bad_usage);
    EXPECT_THAT(err_.str(), HasSubstr("a.pem: No such file"));
  }
  const certs::Identity old =
      certs::issue({.common_name = "old", .hosts = {"a.test"}, .until = WallTime(24h)},
                   certs::new_key(), nullptr);
  std::ofstream("a.pem") << certs::to_pem(old.key.get()) << certs::to_pem(old.chain[0].get());
  const std::string message =
      (folder_ / "a.pem: the certificate expired on 1970-01-02 00:00 UTC").string();
  EXPECT_EQ(status_of({"check"}), exit_bad_usage);
  EXPECT_THAT(err_.str(), HasSubstr("rouse: " + message));
  EXPECT_TRUE(std::holds_alternative<config::Loaded>(run({"run"})));
  EXPECT_THAT(err_.str(), HasSubstr("rouse: warning: " + message));
}

TEST_F(CommandLine, LostOutputIsAFailure) {
  std::ofstream full("/dev/full");
  EXPECT_EQ(std::get<ExitCode>(run_command_line({"--version"}, "1", full, err_)), exit_failure);
}

}  // namespace
}  // namespace rouse::app
