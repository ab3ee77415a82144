#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {

// The folder with Gateway API's CustomResourceDefinitions, or null if there is none.
inline const char* gateway_definitions() { return ::secure_getenv("GATEWAY_API_CRDS"); }

// The cases that share a cluster do so once between them.
inline void install_gateway_definitions() {
  const std::string lock = cluster_state() / "run/gateway-api.lock";
  const Descriptor turn(::open(lock.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  ASSERT_EQ(::flock(turn.get(), LOCK_EX), 0);
  if (const auto done = cluster_state() / "run/gateway-api"; !std::filesystem::exists(done)) {
    cluster_sh({"exec", "kubectl", "apply", "--server-side", "--validate=false", "--filename",
                gateway_definitions()});
    cluster_sh({"exec", "kubectl", "wait", "--for=condition=Established",
                "customresourcedefinitions", "--all"});
    std::filesystem::create_directory(done);
  }
}

}  // namespace rouse::conformance
