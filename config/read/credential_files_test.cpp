#include "config/read/credential_files.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <string>
#include <utility>
#include <vector>

#include "base/testing/folder.h"
#include "config/cluster/annotations.h"
#include "config/load/print.h"
#include "config/model/route_options.h"
#include "config/testing/loading.h"

namespace rouse::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(CredentialFiles, ReachDefaultsServicesAndRoutesButNotWhatIsPrinted) {
  TestFolder folder;
  folder.write("keys", "\xEF\xBB\xBFhunter2\r\n");
  folder.write("users", "ann:$apr1$saltsalt$yAAkm4libquA.ZWLHbSBq/\n");
  const Loaded loaded = load_text(R"(
cluster: {ingress_class: rouse}
defaults: {kubernetes: {}, auth: {keys: {file: keys}}}
services: {a: {auth: {basic: {file: users}}, routes: [{auth: {keys: {file: keys}}}]}})",
                                  folder.path() / "r.yaml");
  ASSERT_TRUE(loaded.config) << testing::PrintToString(loaded.messages);
  const Service& service = loaded.config->services.at(0);
  EXPECT_FALSE(service.route_options->auth->keys);
  EXPECT_THAT(service.route_options->auth->basic->users.text.view(), HasSubstr("saltsalt"));
  EXPECT_EQ(service.routes.at(0).options->auth->keys->keys.text.view(), "hunter2\r\n");
  EXPECT_THAT(to_yaml(*loaded.config, loaded.defaults, Secrets::shown),
              AllOf(Not(HasSubstr("hunter2")), Not(HasSubstr("saltsalt"))));

  const AnnotationReader reader(loaded.defaults, loaded.config->cluster);
  EXPECT_EQ(reader.read({}).service.route_options->auth->keys->keys.text.view(), "hunter2\r\n");
  EXPECT_TRUE(reader.read({{"auth.keys.secret", "own"}}).annotated->auth->keys->keys ==
              Contents{.secret = "own"});
}

TEST(CredentialFiles, EachFaultIsNamedAndNeverQuoted) {
  TestFolder folder;
  folder.write("spaced", "good\nBearer hunter2\n");
  folder.write("large", std::string(CredentialFile::max_bytes + 1, 'k'));
  folder.write("empty", "# None yet.\n");
  ASSERT_EQ(mkfifo((folder.path() / "pipe").c_str(), 0600), 0);
  for (const auto& [name, message] : std::vector<std::pair<std::string, std::string>>{
           {"spaced", "line 2 has a space"},
           {"large", "it is over 2 MiB"},
           {"missing", "No such file"},
           {"pipe", "it is not a regular file"},
           {"empty", "it has no keys, so it lets nobody in"}}) {
    const Loaded loaded = load_text(
        fmt::format("services: {{a: {{kubernetes: {{}}, auth: {{keys: {{file: {}}}}}}}}}", name),
        folder.path() / "r.yaml");
    EXPECT_THAT(loaded.messages, ElementsAre(AllOf(HasSubstr(":1:52: "), HasSubstr(message),
                                                   Not(HasSubstr("hunter2")))));
    EXPECT_EQ(loaded.config.has_value(), name == "empty");
  }
}

}  // namespace
}  // namespace rouse::config
