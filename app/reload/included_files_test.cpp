#include <gtest/gtest.h>

#include <filesystem>
#include <optional>

#include "app/reload/config_file.h"
#include "base/testing/folder.h"

namespace rouse::app {
namespace {

TEST(IncludedFiles, AreWatchedBeforeTheyOrTheirFoldersExist) {
  TestFolder folder;
  ConfigFile file(folder.write("r.yaml", "include: ['link/*/*.yaml']\n"));
  const auto notices = [&file] {
    const bool changed = file.take_changes();
    EXPECT_FALSE(file.read().overtaken);
    return changed;
  };
  notices();
  create_directory(folder.path() / "apps");
  create_directory_symlink("apps", folder.path() / "link");
  EXPECT_TRUE(notices());
  folder.write("apps/a/app.log", "");
  EXPECT_TRUE(notices());
  folder.write("apps/a/other.log", "");
  folder.write("apps/a/.a.yaml", "");
  EXPECT_FALSE(notices());
  for (const char* text : {"# Added\n", "# Changed\n"}) {
    folder.write("apps/a/a.yaml", text);
    EXPECT_TRUE(notices());
  }
  remove(folder.path() / "apps/a/a.yaml");
  EXPECT_TRUE(notices());
}

TEST(IncludedFiles, AndEnvFilesAreHeldAgainstTheirOwnEarlierText) {
  TestFolder folder;
  const auto env = folder.write(".env", "A=1\nKEY=12345\n");
  const auto included = folder.write(
      "a.yaml", "services:\n  a:\n    process:\n      env_file: .env\n      command: serve\n");
  ConfigFile file(folder.write("r.yaml", "include: ['a*.yaml']"));
  const ConfigFile::Reading running = file.read();
  const auto cut = [&] { return file.read().outlines.broken_off(running.outlines); };

  folder.write(".env", "A=1\nKEY=12345\nNEW=1");
  EXPECT_EQ(cut(), std::nullopt);
  folder.write(".env", "A=1\nKEY=123");
  EXPECT_EQ(cut(), env);
  folder.write(".env", "A=1\nKEY=12345\n");
  folder.write("a.yaml", "services:\n  a:\n    process:\n      env_file: .env\n      command: se");
  EXPECT_EQ(cut(), included);
  folder.write("a.yaml", "");
  EXPECT_TRUE(file.read().outlines.have_less_than(running.outlines));
}

}  // namespace
}  // namespace rouse::app
