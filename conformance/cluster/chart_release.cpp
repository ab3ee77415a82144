#include "conformance/cluster/chart_release.h"

#include <fcntl.h>
#include <sys/file.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <system_error>

namespace rouse::conformance {
namespace {

constexpr const char* chart_proxies = "--selector=app.kubernetes.io/component=proxy";

bool runs_in_pod(const std::filesystem::path& process, const std::string& pod) {
  std::ifstream environment(process / "environ");
  for (std::string variable; std::getline(environment, variable, '\0');) {
    if (variable == "HOSTNAME=" + pod) {
      return true;
    }
  }
  return false;
}

}  // namespace

void load_rouse_image() {
  const std::string lock = cluster_state() / "run/image.lock";
  const Descriptor turn(::open(lock.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!turn || ::flock(turn.get(), LOCK_EX) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot lock " + lock);
  }
  const std::filesystem::path loaded = cluster_state() / "run/image-loaded";
  if (std::filesystem::exists(loaded)) {
    return;
  }
  const Folder folder;
  const std::string archive = folder.path() / "rouse.tar";
  const std::string dev = SOURCE_FOLDER "/dev";
  const Outcome built =
      run({dev, "image", "--binary", rouse_program(), "--output", archive, "localhost/rouse:dev"},
          {}, ".", 10min);
  if (built.status != 0) {
    throw std::runtime_error(built.errors);
  }
  cluster_sh({"load-image", archive});
  std::filesystem::create_directory(loaded);
}

pid_t ChartPod::process() const {
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    if (runs_in_pod(process, name)) {
      return std::stoi(process.path().filename());
    }
  }
  throw std::runtime_error("no process runs in " + name);
}

void ChartPod::signal(int number) const { ::kill(process(), number); }

ChartRelease::ChartRelease(std::string namespace_name) : namespace_(std::move(namespace_name)) {
  load_rouse_image();
  kubectl({"create", "namespace", namespace_});
  kubectl({"label", "namespace", namespace_, "pod-security.kubernetes.io/enforce=restricted"});

  // The cluster has no DNS, so a Service with an IP stands in for the name that the hook calls.
  kubectl({"create", "service", "clusterip", "hook-target", "--tcp=9901"});
  kubectl({"set", "selector", "service/hook-target", "app.kubernetes.io/component=proxy"});
  hook_target_ = field("service/hook-target", ".spec.clusterIP");
}

ChartRelease::~ChartRelease() {
  try {
    if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) {
      std::cerr << logs() << kubectl({"get", "all,leases,events"}) << '\n';
    }
    helm({"uninstall", "rouse", "--no-hooks", "--ignore-not-found"});
    kubectl({"delete", "namespace", namespace_, "--wait=false"});
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

std::string ChartRelease::helm(const Arguments& arguments) const {
  Arguments command{"exec", "helm", "--namespace", namespace_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return cluster_sh(command);
}

std::string ChartRelease::deploy(const std::string& values) {
  const Folder folder;
  folder.write("values.yaml", fmt::format(R"(
image: {{repository: localhost/rouse, tag: dev, pullPolicy: Never}}
ingressClass: {{name: {0}}}
hostAliases: [{{ip: {1}, hostnames: [rouse-peers.{0}.svc]}}]
{2})",
                                          namespace_, hook_target_, values));
  std::string notes = helm(
      {"upgrade", "--install", "rouse", chart_folder, "--values", folder.path() / "values.yaml"});
  kubectl({"rollout", "status", "deployment/rouse", "--timeout=2m"});
  for (const ChartPod& pod : pods()) {
    follow_log(pod);
  }
  return notes;
}

void ChartRelease::uninstall() const {
  helm({"uninstall", "rouse"});
  kubectl({"wait", "--for=delete", "pods", chart_proxies, "--timeout=1m"});
}

std::string ChartRelease::kubectl(const Arguments& arguments) const {
  Arguments command{"exec", "kubectl", "--namespace", namespace_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return cluster_sh(command);
}

std::string ChartRelease::field(const std::string& object, const std::string& path) const {
  return kubectl({"get", object, "--ignore-not-found", "--output", "jsonpath={" + path + "}"});
}

std::string ChartRelease::exec(const Arguments& arguments) const {
  Arguments command{"exec", "deployment/rouse", "--", "rouse"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return kubectl(command);
}

SocketAddress ChartRelease::service(uint16_t port) const {
  return {.ip = Ip::parse(field("service/rouse", ".spec.clusterIP")).value(), .port = port};
}

std::vector<ChartPod> ChartRelease::pods() const {
  const std::string each_pod =
      "go-template={{range .items}}{{if not .metadata.deletionTimestamp}}"
      "{{.metadata.name}} {{.status.podIP}} {{end}}{{end}}";
  std::istringstream words(kubectl({"get", "pods", chart_proxies, "--output", each_pod}));
  std::vector<ChartPod> pods;
  for (std::string name, ip; words >> name >> ip;) {
    pods.push_back({.name = name, .ip = Ip::parse(ip).value()});
  }
  return pods;
}

std::string ChartRelease::lease_holder() const {
  return field("lease/rouse-peers", ".spec.holderIdentity");
}

void ChartRelease::follow_log(const ChartPod& pod) {
  const std::string script = SOURCE_FOLDER "/conformance/cluster/cluster.sh";
  const Child& follower =
      followers_.emplace_back(Arguments{script, "exec", "kubectl", "--namespace", namespace_,
                                        "logs", "--follow", "--prefix", pod.name},
                              Environment{{"CLUSTER_STATE", cluster_state()}});
  EXPECT_TRUE(eventually([&] { return !follower.output().empty(); })) << follower.errors();
}

std::string ChartRelease::logs() const {
  std::string all;
  for (const Child& follower : followers_) {
    all += follower.output();
  }
  return all;
}

}  // namespace rouse::conformance
