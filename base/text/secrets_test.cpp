#include "base/text/secrets.h"

#include <gtest/gtest.h>

#include <map>

namespace rouse {
namespace {

TEST(Secrets, AreToldByTheirNames) {
  for (const char* name : {"API_KEY", "PGPASSWORD", "Authorization", "--hf-token", "SECRET_BASE"}) {
    EXPECT_TRUE(names_a_secret(name)) << name;
  }
  for (const char* name : {"", "PORT", "TOKEN_FILE", "SSH_AUTH_SOCK", "--max-tokens", "AUTHOR"}) {
    EXPECT_FALSE(names_a_secret(name)) << name;
  }
}

TEST(Secrets, AreHiddenByTheirSurroundings) {
  const std::map<std::string, std::string> cases{
      {"https://me:p@ss@a.test/b@c", "https://me:<hidden>@a.test/b@c"},
      {"https://ghp_1@a.test", "https://<hidden>@a.test"},
      {"/a?b=1&token=x&c=2", "/a?b=1&token=<hidden>&c=2"},
      {"KEY='a b' run --password x --port 1", "KEY=<hidden> run --password <hidden> --port 1"},
      {"KEY=\"never closed", "KEY=<hidden>"},
      {"Authorization: Token x", "Authorization: <hidden>"},
      {"-H 'PRIVATE-TOKEN: x' -v", "-H 'PRIVATE-TOKEN: <hidden>' -v"},
      {"-H \"Cookie: a=1; b=x\" -v", "-H \"Cookie: <hidden>\" -v"},
      {"-H 'Authorization: Bearer x'", "-H 'Authorization: Bearer <hidden>'"}};
  for (const auto& [text, shown] : cases) {
    EXPECT_EQ(without_secrets(text), shown);
  }
  for (const char* text : {"", "://", "KEY=", "http://a.test:80/@b", "KEY=$KEY",
                           "--no-auth --port 1", "cannot read the key: no such file"}) {
    EXPECT_EQ(without_secrets(text), text);
  }
}

TEST(Secrets, OfAnEnvironmentAreHiddenWhereverTheyArePrinted) {
  const SecretFilter filter({"A_TOKEN=12345678", "B_TOKEN=123456789abc", "AUTH=true",
                             "HOME=/home/somebody", "URL=db://me:password@db",
                             "KEY=first line\nsecond line", "C_KEY=<hidden>"});
  EXPECT_EQ(filter.hide("123456789abc,1234567812345678"), "<hidden>,<hidden><hidden>");
  EXPECT_EQ(filter.hide("bad password; second line"), "bad <hidden>; <hidden>");
  EXPECT_EQ(filter.hide("true /home/somebody ?token=new"), "true /home/somebody ?token=new");
}

}  // namespace
}  // namespace rouse
