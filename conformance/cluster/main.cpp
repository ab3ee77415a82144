#include <fcntl.h>
#include <sched.h>

#include <cstdlib>
#include <iostream>
#include <system_error>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

constexpr int skipped_status = 77;

class RunningCluster : public testing::Environment {
  void SetUp() override {
    // An interrupted run leaves its cluster behind.
    cluster_sh({"down"});
    cluster_sh({"up", "full"});
    const Folder image;
    std::filesystem::copy_file(backend_program(), image.path() / "backend");
    cluster_sh({"load-image", backend_image, image.path(), "/backend"});

    const Descriptor network(::open(cluster_sh({"network"}).c_str(), O_RDONLY | O_CLOEXEC));
    if (::setns(network.get(), CLONE_NEWNET) < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot join the cluster's network");
    }
  }

  void TearDown() override { cluster_sh({"down"}); }
};

int run_cluster_tests() {
  try {
    cluster_sh({"check"});
  } catch (const std::runtime_error& reason) {
    std::cout << "The cluster tests cannot run: " << reason.what() << '\n';
    const char* ci = ::secure_getenv("CI");
    return ci != nullptr && std::string_view(ci) == "true" ? EXIT_FAILURE : skipped_status;
  }
  testing::AddGlobalTestEnvironment(new RunningCluster);
  return RUN_ALL_TESTS();
}

}  // namespace
}  // namespace rouse::conformance

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  return rouse::conformance::run_cluster_tests();
}
