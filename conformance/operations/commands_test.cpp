#include <csignal>

#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

Arguments command_for(const Rouse& rouse, Arguments words) {
  words.insert(words.begin(), rouse_program());
  words.insert(words.end(), {"--admin", rouse.admin_address().text()});
  return words;
}

Outcome command(const Rouse& rouse, const Arguments& words) {
  return run(command_for(rouse, words));
}

// With its standard streams on a terminal of 10 rows and 70 columns.
Arguments on_a_terminal(const Arguments& words) {
  std::string line = "stty rows 10 cols 70; exec";
  for (const std::string& word : words) {
    line += " '" + word + "'";
  }
  return {"env", "TERM=xterm", "SHELL=/bin/sh", "script", "-qefc", line, "/dev/null"};
}

bool prints(const Child& child, std::string_view text) {
  return eventually(
      [&] { return (child.output() + child.errors()).find(text) != std::string::npos; });
}

std::string failing_driver(const std::string& output) {
  return process_driver({"sh", "-c", "printf '" + output + "'; exit 3"});
}

TEST(Commands, StatusIsAnAlignedTableOrTheListAsJson) {
  const RunningBackend backend;
  const Gated stage("", "  always-there: {" + backend.driver() + ", routes: [{path: /a}]}");
  ASSERT_TRUE(stage.rouse.becomes("awake", "always-there"));
  const Outcome table = command(stage.rouse, {"status"});
  EXPECT_EQ(table.status, 0);
  EXPECT_THAT(
      table.output,
      StartsWith("SERVICE       STATE   READY  IN-FLIGHT  HELD  WHY\n"
                 "always-there  awake     1/1          0     0  static endpoints never sleep\n"
                 "web           asleep    0/0          0     0  for "));
  EXPECT_THAT(parse_json(command(stage.rouse, {"status", "--json"}).output),
              testing::IsSupersetOf(Json{{"services.0.state", "awake"},
                                         {"services.1.name", "web"},
                                         {"services.1.last_request", "null"}}));
}

TEST(Commands, StatusHasColourOnlyOnATerminalAndFitsIt) {
  REQUIRE_TOOL("script");
  const Gated stage;
  const Arguments status = on_a_terminal(command_for(stage.rouse, {"status"}));
  EXPECT_THAT(run(status, {{"NO_COLOR", ""}}).output, HasSubstr("\x1b[34masleep\x1b[m"));
  const std::string plain = run(status, {{"NO_COLOR", "1"}}).output;
  EXPECT_THAT(plain, AllOf(Not(HasSubstr("\x1b")), testing::EndsWith("...\r\n")));
  EXPECT_LE(plain.rfind('\r') - plain.find("web"), 70);
}

TEST(Commands, StatusWatchesThroughAWakeAndAnExit) {
  Gated stage;
  Child watch(command_for(stage.rouse, {"status", "--watch"}));
  const Child json(command_for(stage.rouse, {"status", "--watch", "--json"}));
  ASSERT_TRUE(prints(watch, "asleep"));
  ASSERT_TRUE(prints(json, "\n"));
  const std::string lines = json.output();
  EXPECT_EQ(parse_json(lines.substr(0, lines.find('\n'))).at("services.0.state"), "asleep");
  stage.open_gate();
  EXPECT_EQ(stage.rouse.get("/").status, 200);
  EXPECT_TRUE(prints(watch, "awake"));

  stage.rouse.signal(SIGTERM);
  EXPECT_EQ(stage.rouse.wait(), 0);
  EXPECT_TRUE(prints(watch, "nothing listens"));
  watch.signal(SIGTERM);
  EXPECT_EQ(watch.wait(), 0);
}

TEST(Commands, WakeShowsProgressAndReturnsOnlyWhenReady) {
  const Gated stage;
  Child wake(command_for(stage.rouse, {"wake", "web"}));
  ASSERT_TRUE(prints(wake, "web is waking for"));
  EXPECT_TRUE(wake.running());
  stage.open_gate();
  EXPECT_EQ(wake.wait(), 0);
  EXPECT_THAT(wake.output(), ContainsRegex("^web is ready after .* \\(request .*, ready .*\\)\n$"));
  EXPECT_EQ(stage.rouse.service().ready, 1);
  EXPECT_THAT(stage.rouse.service().all.at("woken_by.user_agent"), StartsWith("rouse/"));
  EXPECT_THAT(command(stage.rouse, {"wake", "web"}).output, StartsWith("web is awake: "));
  EXPECT_EQ(stage.journal.count("start"), 1);
}

TEST(Commands, WakeFailsWithTheCauseAndTheOutput) {
  const Rouse rouse(one_service(failing_driver("no such table")));
  // The second comes within the back-off, and must try afresh.
  for (const char* errors : {"1", "2"}) {
    const Outcome wake = command(rouse, {"wake", "web"});
    EXPECT_EQ(wake.status, 1);
    EXPECT_EQ(wake.output, "");
    EXPECT_THAT(wake.errors, AllOf(HasSubstr("web did not wake"), HasSubstr("status 3"),
                                   HasSubstr("  | no such table\n")));
    EXPECT_EQ(rouse.service().all.at("wakes.error"), errors);
  }
  const Outcome why = command(rouse, {"why", "web"});
  EXPECT_EQ(why.status, 0);
  EXPECT_THAT(why.output, AllOf(StartsWith("failing: "), HasSubstr("no such table")));
}

TEST(Commands, APinOutlastsRetentionUntilSleepDropsIt) {
  const Gated stage("scale: {retention: 0}");
  stage.open_gate();
  for (const char* pin : {"4h", "never"}) {
    ASSERT_EQ(command(stage.rouse, {"wake", "web", "--for", pin}).status, 0);
    EXPECT_TRUE(throughout(a_moment, [&] { return stage.rouse.service().state == "awake"; }));
    EXPECT_THAT(command(stage.rouse, {"why", "web"}).output,
                HasSubstr(pin[0] == '4' ? "pinned for 3 h 59 min" : "pinned until"));
    const pid_t backend = stage.journal.events("start").back().pid;
    EXPECT_EQ(command(stage.rouse, {"sleep", "web"}).output, "web is asleep\n");
    EXPECT_FALSE(is_alive(backend));
    EXPECT_EQ(stage.rouse.service().state, "asleep");
  }
  EXPECT_EQ(command(stage.rouse, {"wake", "web"}).status, 0);
  EXPECT_TRUE(stage.rouse.becomes("asleep"));
  EXPECT_EQ(command(stage.rouse, {"sleep", "web"}).status, 0);
}

TEST(Commands, WakeAllWaitsForNoneAndPassesOverWhatIsNotScaled) {
  const RunningBackend backend;
  const Gated stage("", fmt::format("  broken: {{routes: [{{path: /b}}], {}}}\n"
                                    "  fixed: {{routes: [{{path: /f}}], {}}}",
                                    failing_driver(""), backend.driver()));
  const Outcome wake = command(stage.rouse, {"wake", "--all"});
  EXPECT_EQ(wake.status, 0);
  EXPECT_THAT(wake.output, testing::MatchesRegex("broken is [^\n]*\nweb is waking[^\n]*\n"));
  EXPECT_TRUE(stage.rouse.becomes("failing", "broken"));
  stage.open_gate();
  EXPECT_TRUE(stage.rouse.becomes("awake"));
}

TEST(Commands, SleepLetsARunningRequestFinish) {
  const Gated stage;
  stage.open_gate();
  Connection client = stage.rouse.connect();
  client.send("POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\n\r\nab");
  ASSERT_TRUE(stage.rouse.carries(1));
  Child sleep(command_for(stage.rouse, {"sleep", "web"}));
  ASSERT_TRUE(eventually([&] { return stage.rouse.service().ready == 0; }));
  EXPECT_TRUE(throughout(a_moment, [&] { return sleep.running(); }));
  client.send("cd");
  EXPECT_EQ(client.read_response().body, "abcd");
  EXPECT_EQ(sleep.wait(), 0);
  EXPECT_EQ(stage.rouse.service().state, "asleep");
}

TEST(Commands, SleepIsRefusedByMinAndByABusyBackendUnlessForced) {
  const Journal journal;
  // The test backend's "hello" is not "idle".
  const Gated stage("busy: {path: /hello}",
                    "  kept: {routes: [{path: /k}], scale: {min: 1}, " + journal.driver() + "}");
  stage.open_gate();
  const Outcome kept = command(stage.rouse, {"sleep", "kept", "--force"});
  EXPECT_EQ(kept.status, 1);
  EXPECT_EQ(kept.errors, "rouse: kept cannot be put to sleep: scale.min keeps 1 up\n");

  ASSERT_EQ(command(stage.rouse, {"wake", "web"}).status, 0);
  const Outcome busy = command(stage.rouse, {"sleep", "web"});
  EXPECT_EQ(busy.status, 1);
  EXPECT_THAT(busy.errors, HasSubstr("busy"));
  for (const auto& [name, helps] : {std::pair{"web", "true"}, std::pair{"kept", "false"}}) {
    const Request order{.method = "POST", .target = fmt::format("/v1/services/{}/sleep", name)};
    EXPECT_EQ(parse_json(stage.rouse.admin(order).body).at("needs_force"), helps);
  }
  EXPECT_THAT(command(stage.rouse, {"why", "web"}).output,
              ContainsRegex("^awake: backend 127.0.0.1:[0-9]+ is busy \\("));
  EXPECT_EQ(command(stage.rouse, {"sleep", "web", "--force"}).status, 0);
  EXPECT_EQ(stage.rouse.service().state, "asleep");
}

TEST(Commands, WakeAllShortensNoPin) {
  const Gated stage;
  const auto pin_after = [&stage](const std::string& time) {
    EXPECT_EQ(command(stage.rouse, {"wake", "--all", "--for", time}).status, 0);
    return stage.rouse.service().all.at("pinned_until");
  };
  pin_after("1h");
  EXPECT_GT(pin_after("10m"), timestamp(std::chrono::system_clock::now() + 30min));
  EXPECT_GT(pin_after("2h"), timestamp(std::chrono::system_clock::now() + 90min));
  EXPECT_EQ(pin_after("0"), "null");
}

TEST(Commands, TakeTheAddressAndTokenFromFlagsOrTheEnvironment) {
  const Gated stage("", "admin: {address: '127.0.0.1:0', token_file: token}",
                    {.files = {{"token", "right\n"}, {"other", "wrong"}}});
  const auto why = [&](const Environment& environment, const Arguments& flags = {}) {
    Arguments words{rouse_program(), "why", "web"};
    words.insert(words.end(), flags.begin(), flags.end());
    return run(words, environment, stage.rouse.folder().path());
  };
  const std::string address = stage.rouse.admin_address().text();
  const Outcome none = why({{"ROUSE_ADMIN", address}});
  EXPECT_EQ(none.status, 1);
  EXPECT_THAT(none.errors, AllOf(HasSubstr("asks for a token"), HasSubstr("--token-file")));
  EXPECT_THAT(why({{"ROUSE_ADMIN", address}, {"ROUSE_TOKEN_FILE", "other"}}).errors,
              HasSubstr("does not accept this token"));
  EXPECT_THAT(why({{"ROUSE_ADMIN", "http://" + address}, {"ROUSE_TOKEN_FILE", "token"}}).output,
              StartsWith("asleep for "));
  EXPECT_EQ(why({{"ROUSE_ADMIN", "?"}, {"ROUSE_TOKEN_FILE", "other"}},
                {"--admin", fmt::format(":{}", stage.rouse.admin_address().port), "--token-file",
                 "token"})
                .status,
            0);
  EXPECT_EQ(why({{"ROUSE_ADMIN", "?"}}).status, 2);
}

TEST(Commands, NameTheNearestServiceAndAPortThatIsNotTheAdminPort) {
  const Served stage;
  for (const char* verb : {"why", "wake", "sleep"}) {
    const Outcome misspelt = command(stage.rouse, {verb, "wbe"});
    EXPECT_EQ(misspelt.status, 1);
    EXPECT_EQ(misspelt.errors, "rouse: no service is called \"wbe\"; did you mean \"web\"?\n");
  }
  const Outcome listener =
      run({rouse_program(), "status", "--admin", stage.rouse.address().text()});
  EXPECT_EQ(listener.status, 1);
  EXPECT_THAT(listener.errors, HasSubstr("is not the admin port"));
  EXPECT_EQ(command(stage.rouse, {"wake", "web"}).status, 0);
  EXPECT_THAT(command(stage.rouse, {"sleep", "web"}).errors, HasSubstr("does not scale it"));
}

TEST(Commands, SurviveAnAnswerThatNestsWithoutEnd) {
  Scripted stage;
  Child status({rouse_program(), "status", "--json", "--admin", stage.rouse.address().text()});
  Connection server = stage.backend.accept();
  server.read_request();
  server.send(Response{.body = R"({"services": )" + std::string(500000, '[') +
                               std::string(500000, ']') + "}"});
  EXPECT_EQ(status.wait(), 1);
  EXPECT_THAT(status.errors(), HasSubstr("is not the admin port"));
}

TEST(Commands, ControlsReachNoTerminalAndSplitNoLogLine) {
  // A header cannot hold C0 controls, but a backend's output can. Then come CSI and NEL.
  const std::string agent = "<\x9b|\xc2\x9b|\xc2\x85|\t>";
  for (const std::string format : {"text", "json"}) {
    const Gated stage(
        "",
        fmt::format("  broken: {{routes: [{{path: /b}}], {}}}\nlog: {{format: {}, access: stdout}}",
                    failing_driver(R"(<\033[2J|\r|\177|\233|\302\233|\302\205>)"), format));
    stage.open_gate();
    EXPECT_EQ(stage.rouse.fetch({.headers = {{"User-Agent", agent}}}).status, 200);
    ASSERT_TRUE(stage.rouse.carries(0));
    std::vector<std::string> texts{command(stage.rouse, {"wake", "broken"}).errors};
    for (const Arguments& words : std::vector<Arguments>{
             {"status"}, {"status", "--json"}, {"why", "web"}, {"why", "broken"}}) {
      texts.push_back(command(stage.rouse, words).output);
    }
    ASSERT_TRUE(stage.rouse.logs("wake failed"));
    ASSERT_TRUE(eventually([&] { return !stage.rouse.output().empty(); }));
    texts.insert(texts.end(), {stage.rouse.log(), stage.rouse.output()});
    for (const std::string& text : texts) {
      EXPECT_THAT(text, HasSubstr("<"));
      EXPECT_EQ(text.find_first_of("\x1b\r\x7f\x9b\x85"), std::string::npos) << text;
    }
  }
}

TEST(DozingService, IsShownCountedAndOrderedAbout) {
  const Gated stage("doze: {after: 20ms}, busy: false");
  const Rouse& rouse = stage.rouse;
  stage.open_gate();
  ASSERT_EQ(rouse.fetch().status, 200);
  ASSERT_TRUE(rouse.logs("web: dozing: idle for 20 ms"));
  EXPECT_THAT(command(rouse, {"why", "web"}).output, HasSubstr("it is frozen"));
  EXPECT_THAT(command(rouse, {"status", "--state", "dozing"}).output, HasSubstr("web "));
  EXPECT_THAT(rouse.admin({.target = "/metrics"}).body,
              HasSubstr("rouse_dozes_total{service=\"web\",result=\"paused\"} 1\n"));

  EXPECT_TRUE(rouse.fetch().headers.has("Server-Timing"));
  ASSERT_TRUE(rouse.becomes("dozing"));
  EXPECT_THAT(command(rouse, {"wake", "web"}).output, StartsWith("web is "));
  ASSERT_TRUE(rouse.becomes("dozing"));
  EXPECT_EQ(command(rouse, {"wake", "--all", "--for", "1h"}).status, 0);
  EXPECT_EQ(rouse.service().state, "awake");
  EXPECT_EQ(command(rouse, {"sleep", "web"}).output, "web is asleep\n");
  EXPECT_EQ(stage.journal.count("start"), 1);
}

}  // namespace
}  // namespace rouse::conformance
