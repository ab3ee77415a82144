#include "config/cluster/services/sparse_service.h"

#include <gtest/gtest.h>

namespace rouse::config {
namespace {

TEST(SparseService, GivesBackWhatItWasMadeOf) {
  const Service plain;
  const Service changed{.name = "first",
                        .routes = {},
                        .driver = Kubernetes{.service = "web"},
                        .scale = {.retention = 7min},
                        .needs = {"db"},
                        .takes_a_share = true};
  for (const Service& usual : {plain, changed}) {
    for (const Service& service : {plain, changed}) {
      EXPECT_TRUE(SparseService(service, SharedValue(usual)).whole() == service);
    }
  }
}

}  // namespace
}  // namespace rouse::config
