// The files in examples/, the JSON Schema that they name, and the manual's own examples.
// Not for ThreadSanitizer: other files have the same traffic.

#include <unistd.h>

#include <csignal>
#include <regex>
#include <utility>
#include <vector>

#include "base/files/file.h"
#include "conformance/support/harness/daemon.h"
#include "conformance/support/harness/manual.h"
#include "conformance/support/harness/stage.h"

namespace rouse::conformance {
namespace {

namespace fs = std::filesystem;

// With each `pattern` in it replaced.
std::string recipe(const std::string& name, const std::map<std::string, std::string>& changes) {
  std::string text = read_file(SOURCE_FOLDER "/examples/" + name + ".yaml", mebibyte);
  for (const auto& [pattern, replacement] : changes) {
    EXPECT_TRUE(std::regex_search(text, std::regex(pattern))) << pattern;
    text = std::regex_replace(text, std::regex(pattern), replacement);
  }
  return text;
}

// Shell scripts that are first on rouse's PATH.
struct StandIns {
  void add(const std::string& name, const std::string& script) const {
    folder.write(name, "#!/bin/sh\n" + script + "\n");
    permissions(folder.path() / name, fs::perms::owner_all);
  }
  [[nodiscard]] Launch launch(const Journal& journal) const {
    return {.environment = {{"PATH", folder.path().string() + ":" + ::secure_getenv("PATH")},
                            {"BACKEND", backend_program()},
                            {"JOURNAL", journal.path()}}};
  }

  Folder folder;
};

// ./dev unpacks it, since installing the package would start a service.
std::optional<fs::path> find_postgresql() {
  for (const char* root : {SOURCE_FOLDER "/build/deps/usr", "/usr"}) {
    std::error_code absent;
    for (const auto& version : fs::directory_iterator(fs::path(root) / "lib/postgresql", absent)) {
      if (exists(version.path() / "bin/postgres") && exists(version.path() / "bin/psql")) {
        return version.path();
      }
    }
  }
  return std::nullopt;
}

void put_postgresql_on_path(const StandIns& programs, const fs::path& installed) {
  // The server refuses to run as root, and another user may be unable to reach the checkout.
  const fs::path& root = programs.folder.path();
  const fs::path copied = root / "lib/postgresql" / installed.filename();
  const fs::path shared = fs::path("share/postgresql") / installed.filename();
  create_directories(copied);
  create_directories(root / shared);
  copy(installed / "bin", copied / "bin");
  copy(installed / "lib", copied / "lib");
  copy(installed / "../../.." / shared, root / shared, fs::copy_options::recursive);
  ASSERT_EQ(run({"chmod", "-R", "a+rX", root}).status, 0);
  const std::string exec =
      fmt::format("exec {} {}/bin/",
                  ::geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "",
                  copied.string());
  programs.add("initdb", exec + R"(initdb --no-sync --no-locale "$@")");
  for (const char* name : {"postgres", "pg_isready", "psql"}) {
    programs.add(name, exec + name + R"( "$@")");
  }
}

TEST(Recipes, ARealPostgresqlIsReadyBeforeTheAppStartsAndStopsAfterIt) {
  const auto postgresql = find_postgresql();
  if (!postgresql) {
    cannot_run("PostgreSQL is not installed");
    return;
  }
  const StandIns programs;
  put_postgresql_on_path(programs, *postgresql);
  // It writes a row as its first act, with no second try, and another as its last.
  programs.add("app", R"sh(
    note() {
      psql -XqtA "$DATABASE_URL" -c 'create table if not exists notes (id serial, note text)' \
        -c "insert into notes (note) values ('$1')" \
        -c "select string_agg(note, ' ' order by id) from notes" > notes || exit
    }
    note up
    trap 'sleep 0.2; note down; exit' TERM
    "$BACKEND" & wait)sh");
  const Daemon database;  // For its port.
  Rouse rouse(
      recipe("database", {{"5433", std::to_string(database.address.port)}, {R"(\./app)", "app"}}),
      programs.launch(database.journal));
  permissions(rouse.folder().path(), fs::perms::all);

  ASSERT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_EQ(rouse.folder().read("notes"), "up\n");
  ASSERT_EQ(rouse.admin({.method = "POST", .target = "/v1/services/app/sleep"}).status, 200);
  ASSERT_TRUE(rouse.becomes("asleep", "db"));
  EXPECT_EQ(rouse.folder().read("notes"), "up down\n");
  EXPECT_FALSE(accepts(database.address));

  ASSERT_EQ(verdict(rouse.fetch()), "200");
  rouse.signal(SIGTERM);
  EXPECT_EQ(rouse.wait(), 0);
  EXPECT_EQ(rouse.folder().read("notes"), "up down up down\n");
  EXPECT_FALSE(exists(rouse.folder().path() / "pgdata/postmaster.pid"));
  EXPECT_THAT(rouse.log(), Not(HasSubstr("not properly shut down")));
}

TEST(Recipes, ARealRedisHasLoadedItsDataBeforeItGetsAClient) {
  // Debian's redis-tools has the server, which acts by the name that it is called.
  REQUIRE_TOOL("redis-check-rdb");
  std::vector<FencedBlock> examples = fenced_blocks(SOURCE_FOLDER "/docs/reference/protocols.md");
  std::erase_if(examples, [](const FencedBlock& block) {
    return block.text.find("redis-server") == std::string::npos;
  });
  ASSERT_EQ(examples.size(), 1U);
  const StandIns programs;
  // Each key takes 5 ms to load, and Redis answers clients between keys, as with a large data set.
  programs.add("redis-server", R"sh(
    ln -sf "$(command -v redis-check-rdb)" server
    exec ./server "$@" --key-load-delay 5000 --rdbcompression no \
      --loading-process-events-interval-bytes 1024)sh");
  const Journal unused;
  const Rouse rouse(std::regex_replace(examples.front().text, std::regex(":6379"), ":0") +
                        "defaults: {scale: {retention: 50ms}}",
                    programs.launch(unused));
  const std::string url = "redis://" + rouse.address().text();
  const std::string fill = "for i = 1, 100 do redis.call('set', i, string.rep('x', 1024)) end";
  ASSERT_EQ(run({"redis-cli", "-e", "-u", url, "eval", fill, "0"}).status, 0);
  ASSERT_TRUE(rouse.becomes("asleep", "cache"));
  EXPECT_EQ(run({"redis-cli", "-u", url, "dbsize"}).output, "100\n");
}

TEST(Recipes, TwoModelServersTakeTurns) {
  const Journal journal;
  const StandIns programs;
  programs.add("vllm", R"(exec flock --nonblock --no-fork gpu "$BACKEND" --exit-delay 100)");
  const Rouse rouse(recipe("gpu", {{"preempt_after: 10s", "preempt_after: 0"}}),
                    programs.launch(journal));
  for (const std::string model : {"/chat", "/code", "/chat"}) {
    const Response response = rouse.get(model + "/v1/head");
    EXPECT_EQ(verdict(response), "200");
    EXPECT_THAT(response.body, StartsWith("GET /v1/head "));
  }
}

TEST(Recipes, TwoVllmServersDozeInTurnAndNeitherIsAskedWhileItSleeps) {
  const Journal journal;
  const StandIns programs;
  programs.add("vllm", fmt::format(R"(exec {} "$@")", fmt::join(peer("vllm_stand_in"), " ")));
  const Rouse rouse(recipe("vllm", {{"preempt_after: 10s", "preempt_after: 0"}}),
                    programs.launch(journal));
  std::map<std::string, std::string> processes;
  for (const std::string model : {"chat", "code", "chat", "code"}) {
    const Response response = rouse.fetch({.method = "POST",
                                           .target = "/v1/completions",
                                           .headers = {{"Content-Type", "application/json"}},
                                           .body = R"({"model": ")" + model + R"("})"});
    ASSERT_EQ(verdict(response), "200") << model;
    const std::string pid = response.headers.get("x-pid").value();
    EXPECT_EQ(processes.try_emplace(model, pid).first->second, pid) << "it was started anew";
  }
  EXPECT_EQ(rouse.service("chat").state, "dozing");
  EXPECT_EQ(rouse.fetch({.method = "POST", .target = "/wake_up"}).status, 404);
  EXPECT_FALSE(exists(rouse.folder().path() / "faults")) << rouse.folder().read("faults");
}

TEST(Recipes, TheGuidesShowTheExampleFilesAsTheyAre) {
  for (const auto& [name, guide] :
       {std::pair{"dev-server", "local-apps"}, std::pair{"database", "local-apps"},
        std::pair{"compose", "containers"}, std::pair{"vllm", "share-a-gpu"}}) {
    const std::string file = recipe(name, {});
    const std::string without_heading =
        file.substr(std::min(file.find("\npools:"), file.find("\nservices:")) + 1);
    EXPECT_THAT(fenced_blocks(fmt::format("{}/docs/guides/{}.md", SOURCE_FOLDER, guide)),
                testing::Contains(testing::Field(&FencedBlock::text, without_heading)))
        << name;
  }
}

TEST(Recipes, TheJsonSchemaAgreesWithTheParserAndPassesEveryExample) {
  REQUIRE_PYTHON_MODULE("jsonschema");
  REQUIRE_PYTHON_MODULE("yaml");
  const Outcome outcome = run(peer("schema_validator", {rouse_program()}));
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
}

}  // namespace
}  // namespace rouse::conformance
