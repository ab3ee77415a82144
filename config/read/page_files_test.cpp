#include "config/read/page_files.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/testing/folder.h"
#include "base/testing/utf16.h"
#include "config/cluster/annotations.h"
#include "config/load/load.h"
#include "config/model/config.h"

namespace rouse::config {
namespace {

Loaded load_with_page(const TestFolder& folder, const std::string& page) {
  return load_text("defaults: {hold: {page: " + page +
                       "}}\nservices: {a.b: {process: {command: x}}, c: {process: {command: x}, "
                       "routes: [{path: /c}]}}",
                   folder.path() / "r.yaml");
}

TEST(PageFiles, AreReadOnceAndComparedByContent) {
  TestFolder folder;
  folder.write("wait.html", "\xEF\xBB\xBF<p>Wait\r\n");
  const Config config = load_with_page(folder, "wait.html").config.value();
  EXPECT_EQ(config.services[0].hold.page.html.view(), "<p>Wait\r\n");
  EXPECT_EQ(config.services[0].hold.page.html.view().data(),
            config.services[1].hold.page.html.view().data());
  EXPECT_TRUE(load_with_page(folder, "wait.html").config == config);
  folder.write("wait.html", as_utf16(u"<p>Wait\r\n"));
  EXPECT_TRUE(load_with_page(folder, "wait.html").config == config);
  folder.write("wait.html", "<p>Soon");
  EXPECT_FALSE(load_with_page(folder, "wait.html").config.value() == config);
}

TEST(PageFiles, ThatCannotServeAreOneErrorWithItsPlace) {
  TestFolder folder;
  folder.write("empty", "\n");
  folder.write("large", std::string(PageFiles::max_bytes + 1, 'a'));
  folder.write("wide", std::string("<\0p\0", 4));
  folder.write("latin", "caf\xE9");
  ASSERT_EQ(::mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  for (const auto& [name, cause] : {std::pair("missing", "No such file or directory"),
                                    {"empty", "it is empty"},
                                    {"large", "it is over 256 KiB"},
                                    {"wide", "it is not text in UTF-8"},
                                    {"latin", "it is not text in UTF-8"},
                                    {"pipe", "it is not a regular file"},
                                    {".", "Is a directory"}}) {
    const Loaded loaded = load_with_page(folder, name);
    EXPECT_FALSE(loaded.config);
    EXPECT_THAT(loaded.messages,
                testing::ElementsAre(testing::AllOf(testing::HasSubstr(":1:25: hold.page: cannot"),
                                                    testing::EndsWith(cause))));
  }
}

TEST(PageFiles, OfTheDefaultsServeIngressesWithoutBeingReadAgain) {
  TestFolder folder;
  const std::filesystem::path file = folder.write("wait.html", "<p>Wait");
  const Loaded loaded = load_with_page(folder, "wait.html");
  std::filesystem::remove(file);
  const AnnotationReader reader(loaded.defaults, loaded.config.value().cluster);
  EXPECT_EQ(reader.read({}).service.hold.page.html.view(), "<p>Wait");
  EXPECT_EQ(reader.read({{"hold.page", "true"}}).service.hold.page, Page{.shown = true});
}

}  // namespace
}  // namespace rouse::config
