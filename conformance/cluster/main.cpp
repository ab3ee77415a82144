#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <system_error>

#include "conformance/cluster/cluster.h"
#include "conformance/cluster/runner.h"

namespace rouse::conformance {
namespace {

constexpr int skipped_status = 77;

void bring_cluster_up() {
  // An interrupted run leaves its cluster behind.
  cluster_sh({"down"});
  cluster_sh({"up", "full"});
  const Folder image;
  std::filesystem::copy_file(backend_program(), image.path() / "backend");
  cluster_sh({"load-image", backend_image, image.path(), "/backend"});
}

int run_cases_here() {
  const Descriptor network(::open(cluster_sh({"network"}).c_str(), O_RDONLY | O_CLOEXEC));
  if (::setns(network.get(), CLONE_NEWNET) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot join the cluster's network");
  }
  // Keeps a case's logs beside its failure.
  ::dup2(STDOUT_FILENO, STDERR_FILENO);
  return RUN_ALL_TESTS();
}

int run_cases_on_a_new_cluster(const Arguments& command) {
  try {
    cluster_sh({"check"});
  } catch (const std::runtime_error& reason) {
    std::cout << "The cluster tests cannot run: " << reason.what() << '\n';
    const char* ci = ::secure_getenv("CI");
    return ci != nullptr && std::string_view(ci) == "true" ? EXIT_FAILURE : skipped_status;
  }
  const std::vector<Batch> batches = plan_batches(selected_cases(command));
  if (batches.empty()) {
    throw std::runtime_error("no case is selected");
  }
  bring_cluster_up();
  // By itself a batch can show its output as it comes, and take as long as it likes.
  const bool passed = batches.size() == 1 ? run_cases_here() == 0 : run_batches(command, batches);
  cluster_sh({"down"});
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_cluster_tests(const Arguments& command) {
  if (GTEST_FLAG_GET(list_tests) || std::ranges::count(command, "--help") > 0) {
    return RUN_ALL_TESTS();
  }
  return ::secure_getenv(cluster_is_up_variable) != nullptr ? run_cases_here()
                                                            : run_cases_on_a_new_cluster(command);
}

}  // namespace
}  // namespace rouse::conformance

int main(int argc, char** argv) {
  try {
    const rouse::conformance::Arguments command(argv, argv + argc);
    testing::InitGoogleMock(&argc, argv);
    return rouse::conformance::run_cluster_tests(command);
  } catch (const std::exception& error) {
    std::cerr << "cluster_test: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
