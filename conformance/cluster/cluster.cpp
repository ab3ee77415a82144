#include "conformance/cluster/cluster.h"

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "base/text/text.h"

namespace rouse::conformance {
namespace {

std::string output_of_success(const Arguments& command, const Environment& environment) {
  const Outcome outcome = run(command, environment, ".", 10min);
  if (outcome.status != 0) {
    throw std::runtime_error(std::string(trim(outcome.errors)));
  }
  return std::string(trim(outcome.output));
}

// The same command twice is a polling loop, which would keep a core busy with starting kubectl.
void pace_polling(const Arguments& command) {
  thread_local Arguments last;
  if (std::exchange(last, command) == command) {
    std::this_thread::sleep_for(300ms);
  }
}

}  // namespace

// One for each build, so that several can be tested at once.
std::filesystem::path cluster_state() {
  return std::filesystem::temp_directory_path() /
         fmt::format("rouse-cluster-{:x}", Digest::of(rouse_program()).hash);
}

std::string cluster_sh(const Arguments& arguments) {
  Arguments command{SOURCE_FOLDER "/conformance/cluster/cluster.sh"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return output_of_success(command, {{"CLUSTER_STATE", cluster_state()}});
}

void ClusterTest::SetUp() {
  // A pod's CPU is known only 10 to 30 s later, which every sleep would have to wait for.
  turn_default_busy_checks_off();
  static int count = 0;
  namespace_name = fmt::format("test-{}-{}", ::getpid(), ++count);
  kubectl({"create", "namespace", namespace_name});
}

void ClusterTest::TearDown() {
  if (HasFailure()) {
    std::cerr << kubectl({"get", "all,endpointslices,events"}) << '\n';
  }
  kubectl({"delete", "namespace", namespace_name, "--wait=false"});
}

std::string ClusterTest::kubectl(const Arguments& arguments) const {
  static const std::string program = cluster_sh({"exec", "sh", "-c", "command -v kubectl"});
  Arguments command{program, "--namespace", namespace_name};
  command.insert(command.end(), arguments.begin(), arguments.end());
  pace_polling(command);
  return output_of_success(command, {{"KUBECONFIG", cluster_state() / "run/admin.kubeconfig"},
                                     {"KUBECACHEDIR", cluster_state() / "run/kubectl-cache"}});
}

void ClusterTest::apply(const std::string& manifests) const {
  const Folder folder;
  // The first line keeps kubectl from taking flow style for JSON.
  folder.write("objects.yaml", "---\n" + manifests);
  kubectl({"apply", "--server-side", "--validate=false", "-f", folder.path() / "objects.yaml"});
}

void ClusterTest::deploy(const App& app) const {
  apply(service_manifest(app.name) + fmt::format(R"(
---
apiVersion: apps/v1
kind: {1}
metadata: {{name: {0}}}
spec:
  replicas: 0
  selector: {{matchLabels: {{app: {0}}}}}
  template: {{metadata: {{labels: {{app: {0}}}}}, spec: {2}}}
)",
                                                 app.name, app.kind, pod_spec(app)));
}

std::string ClusterTest::field(const std::string& object, const std::string& path) const {
  return kubectl({"get", object, "--output", "jsonpath={" + path + "}"});
}

std::string ClusterTest::replicas(const std::string& object) const {
  return field(object, ".spec.replicas");
}

std::string ClusterTest::pod_name() const { return field("pods", ".items[0].metadata.name"); }

std::string ClusterTest::start_caller(const std::string& name, const std::string& labels) const {
  apply(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {}, labels: {{{}}}}}
spec:
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 0
  containers: [{{name: caller, image: 'localhost/pause:test', imagePullPolicy: Never}}])",
                    name, labels));
  kubectl({"wait", "--for=condition=Ready", "--timeout=2m", "pod/" + name});
  return field("pod/" + name, ".status.podIP");
}

// Every pod has a sandbox process, in a cgroup that is named after the pod's uid.
Arguments ClusterTest::run_in(const std::string& pod, const Arguments& command) const {
  const std::string uid = field("pod/" + pod, ".metadata.uid");
  const Outcome sandboxes = run({"pgrep", "--full", "--exact", "/bin/sleep 2147483647"});
  std::istringstream pids(sandboxes.output);
  for (std::string pid; pids >> pid;) {
    std::ostringstream cgroups;
    cgroups << std::ifstream("/proc/" + pid + "/cgroup").rdbuf();
    if (cgroups.view().find(uid) != std::string_view::npos) {
      Arguments entering{"nsenter", "--net=/proc/" + pid + "/ns/net"};
      entering.insert(entering.end(), command.begin(), command.end());
      return entering;
    }
  }
  throw std::runtime_error("pod " + pod + " does not run");
}

std::string ClusterTest::service_manifest(const std::string& name) {
  return fmt::format(R"(
apiVersion: v1
kind: Service
metadata: {{name: {0}}}
spec: {{selector: {{app: {0}}}, ports: [{{port: 80, targetPort: http}}]}})",
                     name);
}

std::string ClusterTest::pod_spec(const App& app) const {
  Arguments flags{"--bind", "0.0.0.0", "--journal", "/shared/journal"};
  flags.insert(flags.end(), app.flags.begin(), app.flags.end());
  return fmt::format(
      "{{automountServiceAccountToken: false, volumes: [{{name: shared, hostPath: {{path: "
      "'{}'}}}}], "
      "containers: [{{name: app, image: '{}', imagePullPolicy: Never, args: {}, "
      "ports: [{{name: http, containerPort: 8080}}], "
      "volumeMounts: [{{name: shared, mountPath: /shared}}], {}}}], {}}}",
      std::filesystem::path(journal.path()).parent_path().string(), app.image, yaml_list(flags),
      app.container, app.pod);
}

std::string ClusterTest::driver(const std::string& more) const {
  return fmt::format("kubernetes: {{namespace: {}, {}}}", namespace_name, more);
}

std::string ClusterTest::as_ingress() const {
  return fmt::format(
      "cluster: {{kubeconfig: '{0}/run/admin.kubeconfig', ingress_class: {1}, namespaces: "
      "[{1}]}}\n",
      cluster_state().string(), namespace_name);
}

std::string ClusterTest::as_admin() {
  return fmt::format("cluster: {{kubeconfig: '{}/run/admin.kubeconfig'}}\n",
                     cluster_state().string());
}

}  // namespace rouse::conformance
