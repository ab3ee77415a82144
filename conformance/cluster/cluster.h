#pragma once

#include <string>

#include "conformance/support/harness/harness.h"

// The real cluster that main() brings up. The tests run inside its network.
namespace rouse::conformance {

inline constexpr const char* backend_image = "localhost/backend:test";
inline constexpr const char* node_ip = "10.244.0.1";

// Returns what it printed, and throws if it fails.
std::string cluster_sh(const Arguments& arguments);
std::filesystem::path cluster_state();

// A Service and a workload at zero, whose pods run test_backend.
struct App {
  std::string name = "web";
  std::string kind = "Deployment";
  Arguments flags;
  std::string container;  // More members, in flow style.
  std::string pod;        // The same for the pod's spec.
  std::string image = backend_image;
};

// Gives each test a namespace of its own. Others run meanwhile, unless plan.cpp says otherwise.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  std::string kubectl(const Arguments& arguments) const;  // NOLINT(*-use-nodiscard)
  void apply(const std::string& manifests) const;
  void deploy(const App& app = {}) const;
  [[nodiscard]] std::string field(const std::string& object, const std::string& path) const;
  [[nodiscard]] std::string replicas(const std::string& object = "deployment/web") const;
  [[nodiscard]] std::string pod_name() const;

  // Starts a pod that only waits, and returns its address. `labels` are in flow style.
  // NOLINTNEXTLINE(*-use-nodiscard)
  std::string start_caller(const std::string& name, const std::string& labels = "") const;
  // A command line that runs a program of this machine in the network of that running pod.
  [[nodiscard]] Arguments run_in(const std::string& pod, const Arguments& command) const;

  [[nodiscard]] static std::string service_manifest(const std::string& name = "web");
  [[nodiscard]] std::string pod_spec(const App& app = {}) const;

  // For a service's YAML: `kubernetes: {namespace: ..., MORE}`.
  [[nodiscard]] std::string driver(const std::string& more = "") const;
  // A top-level setting that makes rouse the cluster's administrator.
  [[nodiscard]] static std::string as_admin();
  // The same, and it serves this namespace's Ingresses of the class that is named like it.
  [[nodiscard]] std::string as_ingress() const;

  std::string namespace_name;
  Journal journal;  // Every pod writes to it, and sees its folder as /shared.
};

}  // namespace rouse::conformance
