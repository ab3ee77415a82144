#include "kube/client.h"

#include <gmock/gmock.h>

#include "base/files/file.h"
#include "base/testing/folder.h"
#include "kube/testing.h"

namespace rouse::kube {
namespace {

using testing::HasSubstr;

class ClientTest : public testing::Test, protected ScriptedApi {
 protected:
  ClientTest() {
    handle = [this](const Exchange& exchange) {
      const bool known = exchange.head.find("Bearer " + accepted + "\r\n") != std::string::npos;
      exchange.reply(known ? 200 : 401, "{}");
      return true;
    };
  }

  // "ok", or the error.
  std::string ask(Client& client, const Request& request = {}) {
    std::optional<Reply> reply;
    const auto call = client.send(request, [&](Reply answer) { reply = std::move(answer); });
    wait_until([&] { return reply.has_value(); });
    return reply->error ? reply->error->message : "ok";
  }

  Access with_plugin(const std::string& script) {
    return {.server = server.url(),
            .exec = ExecPlugin{
                .invocation = {.arguments = {"sh", "-c", script}, .directory = folder.path()}}};
  }

  TestFolder folder;
  std::string accepted = "one";
};

TEST_F(ClientTest, ARelayedCallThatIsNotAnsweredIsGivenUp) {
  handle = [](const Exchange&) { return true; };
  Client client(loop, http, {.server = server.url()});
  EXPECT_THAT(ask(client, {.timeout = 50ms, .relayed = true}), HasSubstr("no answer in 50 ms"));
}

TEST_F(ClientTest, AKubeletThatCannotBeVerifiedIsNotDialled) {
  const SocketAddress kubelet{.ip = Ip::loopback_v4(),
                              .port = HostPort::parse(server.url().substr(7))->port};
  for (const Access& access : {Access{.server = server.url()},
                               Access{.server = server.url(), .ca = "PEM", .insecure = true}}) {
    Client client(loop, http, access);
    EXPECT_THAT(ask(client, {.kubelet = kubelet}), HasSubstr("cannot be verified"));
  }
  EXPECT_EQ(server.connections(), 0);
}

TEST_F(ClientTest, RereadsTheTokenFileOnceAfterA401) {
  Client client(loop, http,
                {.server = server.url(), .identity = {.token = folder.write("token", "one\n")}});
  EXPECT_EQ(ask(client), "ok");
  accepted = "two";
  EXPECT_EQ(ask(client), "the API server does not accept rouse's credentials");
  EXPECT_EQ(server.exchanges().size(), 3);
  folder.write("token", "two");
  EXPECT_EQ(ask(client), "ok");
}

TEST_F(ClientTest, RunsAPluginOnceForAllCallsAndAgainAfterA401) {
  folder.write("out",
               R"({"status":{"token":"one","expirationTimestamp":"2999-01-01T00:00:00.5Z"}})");
  Client client(loop, http, with_plugin("printf x >>runs; cat out"));
  const auto other = client.send({}, [](const Reply&) {});
  EXPECT_EQ(ask(client), "ok");
  EXPECT_EQ(ask(client), "ok");
  EXPECT_EQ(read_file(folder.path() / "runs"), "x");
  accepted = "two";
  folder.write("out", R"({"status":{"token":"two"}})");
  EXPECT_EQ(ask(client), "ok");
  EXPECT_EQ(read_file(folder.path() / "runs"), "xx");
}

TEST_F(ClientTest, RunsAPluginAgainWhenItsTokenExpires) {
  folder.write("out",
               R"({"status":{"token":"one","expirationTimestamp":"2001-01-01T00:00:00+02:00"}})");
  Client client(loop, http, with_plugin("printf x >>runs; cat out"));
  const Instant deadline = loop.now() + 20s;
  do {
    ASSERT_EQ(ask(client), "ok");
  } while (read_file(folder.path() / "runs") == "x" && loop.now() < deadline);
  EXPECT_EQ(read_file(folder.path() / "runs"), "xx");
}

TEST_F(ClientTest, AnExpiryThatGoLeftUnsetIsNone) {
  folder.write("out", R"({"status":{"token":"one","expirationTimestamp":"0001-01-01T00:00:00Z"}})");
  Client client(loop, http, with_plugin("printf x >>runs; cat out"));
  EXPECT_EQ(ask(client), "ok");
  const Instant past_shortest_life = loop.now() + 1s;
  wait_until([&] { return loop.now() > past_shortest_life; });
  EXPECT_EQ(ask(client), "ok");
  EXPECT_EQ(read_file(folder.path() / "runs"), "x");
}

TEST_F(ClientTest, ExplainsAFailingPluginWithoutQuotingItsOutput) {
  Client failing(loop, http, with_plugin("echo secret; echo log in first >&2; exit 3"));
  EXPECT_EQ(ask(failing), "the exec plugin sh exited with status 3: log in first");
  Client garbled(loop, http, with_plugin("echo secret"));
  EXPECT_THAT(ask(garbled),
              testing::AllOf(HasSubstr("no ExecCredential"), Not(HasSubstr("secret"))));
  Client absent(loop, http,
                {.server = server.url(),
                 .exec = ExecPlugin{.invocation = {.arguments = {folder.path() / "login"}},
                                    .install_hint = "Install login."}});
  EXPECT_THAT(ask(absent), testing::AllOf(HasSubstr("/login"), HasSubstr("Install login.")));
}

TEST_F(ClientTest, RefusesAddressesThatItCannotUseSafely) {
  EXPECT_THROW(Client(loop, http, {.server = "ftp://a.test"}), std::runtime_error);
  EXPECT_THROW(
      Client(loop, http, {.server = "http://a.test", .identity = {.fixed = {.token = "t"}}}),
      std::runtime_error);
  EXPECT_NO_THROW(Client(loop, http, {.server = "https://[fd00::1]/k8s/clusters/a"}));
}

TEST(RequestTest, NamesTheMissingRightButNotForAnAdmissionRefusal) {
  const Request request{.verb = Request::Verb::patch,
                        .resource = {.group = "apps", .version = "v1", .plural = "deployments"},
                        .namespace_name = "shop",
                        .name = "a/b?",
                        .subresource = "scale",
                        .query = {{"continue", "x=&"}, {"empty", ""}}};
  EXPECT_EQ(request.target(),
            "/apis/apps/v1/namespaces/shop/deployments/a%2Fb%3F/scale?continue=x%3D%26");
  EXPECT_EQ(explain(request, 403, R"(x is forbidden: User "u" cannot patch resource)").message,
            R"(rouse (user "u") lacks the RBAC right to patch deployments/scale )"
            R"(in API group "apps" in namespace "shop")");
  EXPECT_THAT(explain(request, 403, "a webhook denied the request").message,
              testing::EndsWith("answered 403: a webhook denied the request"));
}

}  // namespace
}  // namespace rouse::kube
