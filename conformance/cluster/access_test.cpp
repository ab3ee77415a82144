#include "base/files/file.h"
#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

class ClusterAccess : public ClusterTest {
 protected:
  void SetUp() override {
    ClusterTest::SetUp();
    deploy();
    kubectl({"create", "serviceaccount", "rouse"});
    kubectl({"create", "rolebinding", "rouse", "--role=rouse",
             "--serviceaccount=" + namespace_name + ":rouse"});
    token = kubectl({"create", "token", "rouse"});
  }

  // The Role exactly as the manual prints it.
  static std::string manuals_role() {
    const std::string manual = read_file(SOURCE_FOLDER "/docs/reference/kubernetes.md");
    const size_t start = manual.find("apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n");
    return manual.substr(start, manual.find("```", start) - start);
  }

  void grant(const std::string& role) const {
    apply(role);
    EXPECT_TRUE(eventually([this] {
      return kubectl({"auth", "can-i", "--list",
                      "--as=system:serviceaccount:" + namespace_name + ":rouse"})
                 .find("endpointslices") != std::string::npos;
    }));
  }

  static std::filesystem::path authority() { return cluster_state() / "run/pki/ca.crt"; }

  [[nodiscard]] Launch with_kubeconfig(
      const std::string& user,
      const std::string& cluster = "server: 'https://127.0.0.1:6443'") const {
    return {
        .environment = {{"KUBECONFIG", "kubeconfig"}, {"KUBERNETES_SERVICE_HOST", ""}},
        .files = {{"kubeconfig",
                   fmt::format(
                       "current-context: c\n"
                       "contexts: [{{name: c, context: {{cluster: k, user: u, namespace: {}}}}}]\n"
                       "clusters: [{{name: k, cluster: {{certificate-authority: '{}', {}}}}}]\n"
                       "users: [{{name: u, user: {{{}}}}}]\n",
                       namespace_name, authority().string(), cluster, user)}}};
  }

  void expect_a_full_cycle(const Launch& launch) const {
    grant(manuals_role());
    const Rouse rouse(one_service(driver(), "scale: {retention: 0}"), launch);
    EXPECT_EQ(verdict(rouse.fetch()), "200");
    journal.wait_for("term");
    EXPECT_TRUE(eventually([this] {
      return kubectl({"get", "configmap/rouse.status", "--ignore-not-found", "--output=yaml"})
                 .find("deployment.web: ") != std::string::npos;
    }));
    EXPECT_THAT(rouse.log(), Not(HasSubstr(token)));
    EXPECT_THAT(rouse.log(), Not(HasSubstr("lacks the RBAC right")));
    EXPECT_THAT(field("configmap/rouse.workloads", ".data"), HasSubstr("web.last-size"));
  }

  std::string token;
};

TEST_F(ClusterAccess, ATokenAndTheManualsRoleAreEnough) {
  expect_a_full_cycle(with_kubeconfig("token: " + token));
}

TEST_F(ClusterAccess, AnExecPluginGivesTheToken) {
  // The server's certificate does not name this address.
  Launch launch = with_kubeconfig(
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: cat, args: [credential]}",
      "server: 'https://127.0.0.2:6443', tls-server-name: kubernetes.default.svc");
  launch.files["credential"] = R"({"kind":"ExecCredential","status":{"token":")" + token + "\"}}";
  expect_a_full_cycle(launch);
}

TEST_F(ClusterAccess, InAPodTheServiceAccountIsUsed) {
  const std::string become_a_pod =
      "account=/var/run/secrets/kubernetes.io/serviceaccount && mount -t tmpfs tmpfs /run && "
      "mkdir -p $account && cp token ca.crt namespace $account && exec \"$@\"";
  expect_a_full_cycle(
      {.prefix = {"unshare", "--mount", "sh", "-c", become_a_pod, "sh"},
       .environment = {{"KUBERNETES_SERVICE_HOST", "10.96.0.1"},
                       {"KUBERNETES_SERVICE_PORT", "443"},
                       {"KUBECONFIG", "absent"},
                       {"no_proxy", "*"}},
       .files = {
           {"token", token}, {"namespace", namespace_name}, {"ca.crt", read_file(authority())}}});
}

TEST_F(ClusterAccess, AServerThatCannotProveItsNameIsNotUsed) {
  const Rouse rouse(one_service(driver()),
                    with_kubeconfig("token: " + token, "server: 'https://127.0.0.2:6443'"));
  EXPECT_TRUE(
      eventually([&] { return rouse.service().why.find("certificate") != std::string::npos; }));
  EXPECT_EQ(rouse.admin({.target = "/readyz"}).status, 503);
}

TEST_F(ClusterAccess, MissingRightsAreNamedAndGrantingThemIsEnough) {
  const Rouse rouse(one_service(driver()), with_kubeconfig("token: " + token));
  const auto lacks = [this](const std::string& right, const std::string& group) {
    return fmt::format(R"(lacks the RBAC right to {} in API group "{}" in namespace "{}")", right,
                       group, namespace_name);
  };
  EXPECT_EQ(verdict(rouse.fetch()), "503 wake_failed");
  EXPECT_TRUE(rouse.logs(lacks("list services", "")));
  EXPECT_TRUE(rouse.logs(lacks("list endpointslices", "discovery.k8s.io")));

  std::string role = manuals_role();
  const std::string writing = "[get, patch]";
  grant(role.replace(role.find(writing), writing.size(), "[get]"));
  EXPECT_TRUE(eventually([&] {
    EXPECT_EQ(verdict(rouse.fetch()), "503 wake_failed");
    return rouse.logs("wake failed: rouse (user \"system:serviceaccount:" + namespace_name +
                          ":rouse\") " + lacks("patch deployments/scale", "apps"),
                      100ms);
  }));

  const Outcome all =
      run({rouse_program(), "wake", "--all", "--admin", rouse.admin_address().text()});
  EXPECT_EQ(all.status, 1);
  EXPECT_THAT(all.errors, HasSubstr("the workload of web still has a size of 0"));

  grant(manuals_role());
  EXPECT_TRUE(eventually([&] { return rouse.fetch().status == 200; }));
}

}  // namespace
}  // namespace rouse::conformance
