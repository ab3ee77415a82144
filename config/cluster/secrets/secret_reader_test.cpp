#include "config/cluster/secrets/secret_reader.h"

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

SecretState state_of_secret(SecretUse::Purpose purpose, const kube::SecretData& data) {
  const auto check = [](const std::string& text) {
    if (text != "PEM") {
      throw std::runtime_error("no certificate");
    }
  };
  return read_secret(purpose, data, {.read_key_pair = nullptr, .check_authorities = check});
}

TEST(SecretReader, KeepsOnlyTheKeyThatIsNeeded) {
  using enum SecretUse::Purpose;
  const kube::SecretData all{
      {"auth", "ann:{PLAIN}a\r\n"}, {"keys", "k"}, {"ca.crt", "\uFEFFPEM"}, {"tls.key", "private"}};
  EXPECT_EQ(state_of_secret(htpasswd, all).text, SharedText("ann:{PLAIN}a\r\n"));
  EXPECT_EQ(state_of_secret(key_list, all).text, SharedText("k"));
  EXPECT_EQ(state_of_secret(authorities, all).text, SharedText("PEM"));
  EXPECT_EQ(state_of_secret(key_list, {{"token", "t"}}).text, SharedText("t"));
  EXPECT_EQ(state_of_secret(user_map, {{"ann", "{PLAIN}a\n"}, {"bob", "{PLAIN}b\neve:x"}}).text,
            SharedText("ann:{PLAIN}a\nbob:{PLAIN}b\n"));
}

TEST(SecretReader, AFaultGivesNoTextAndQuotesNone) {
  using enum SecretUse::Purpose;
  for (const SecretState& state :
       {state_of_secret(htpasswd, {{"auth", "hunter2"}}),
        state_of_secret(htpasswd, {{"hunter2", "hunter2"}}),
        state_of_secret(key_list, {{"a", "hunter2"}, {"b", "hunter2"}}),
        state_of_secret(authorities, {{"ca.crt", "hunter2"}}),
        state_of_secret(authorities, {{"ca.crt", std::string(largest_ca_pem + 1, 'x')}}),
        state_of_secret(authorities, {{"ca.crt", "PEM"}, {"ca.crl", "hunter2"}})}) {
    EXPECT_FALSE(state.text) << state.fault;
    EXPECT_TRUE(state.is_known());
    EXPECT_THAT(state.fault, testing::Not(HasSubstr("hunter2")));
  }
}

TEST(SecretReader, OneFaultyLineOrNoLineAtAllIsAWarning) {
  using enum SecretUse::Purpose;
  const SecretState partly = state_of_secret(htpasswd, {{"auth", "ann:{PLAIN}a\nhunter2\n"}});
  EXPECT_TRUE(partly.text);
  EXPECT_THAT(partly.warnings, testing::Contains(HasSubstr("line 2")));
  const SecretState empty = state_of_secret(key_list, {{"keys", "# revoked\n"}});
  EXPECT_TRUE(empty.text);
  EXPECT_THAT(empty.warnings, ElementsAre(HasSubstr("lets nobody in")));
}

}  // namespace
}  // namespace rouse::config
