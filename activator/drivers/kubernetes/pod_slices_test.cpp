#include "activator/drivers/kubernetes/pod_slices.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace rouse::activator {
namespace {

class PodSlicesTest : public testing::Test {
 protected:
  std::vector<std::string> listed(Duration after_start = 0s) {
    std::vector<std::string> addresses;
    for (const kube::EndpointSlice* slice : slices.complete(view, Instant() + after_start)) {
      for (const auto& endpoint : slice->endpoints) {
        addresses.push_back(
            SocketAddress{.ip = endpoint.ip, .port = slice->ports.at(0).number}.text());
      }
    }
    return addresses;
  }

  kube::Pod pod = kube::Pod::parse(kube::Json::parse(R"({"metadata":{"uid":"u"},"spec":{
      "initContainers":[{"ports":[{"name":"setup","containerPort":1}]},
        {"restartPolicy":"Always","ports":[{"name":"http","containerPort":2},
                                           {"name":"side","containerPort":3}]}],
      "containers":[{"ports":[{"name":"dns","containerPort":4,"protocol":"UDP"},
                              {"name":"http","containerPort":5}]}]},
      "status":{"podIPs":[{"ip":"10.0.0.1"},{"ip":"fd00::1"}]}})"));
  kube::Service service = kube::Service::parse(kube::Json::parse(
      R"({"spec":{"selector":{"app":"web","rouse/intercept":"true"},"ipFamilies":["IPv4"],
                  "ports":[{"port":80,"targetPort":8080}]}})"));
  ServiceView view{.service = &service, .port = &service.ports.at(0), .pods = {&pod}};
  PodSlices slices;
};

TEST_F(PodSlicesTest, FindsPortsAndAddressesAsKubernetesDoes) {
  EXPECT_THAT(listed(), testing::ElementsAre("10.0.0.1:8080"));
  EXPECT_EQ(target_port_of(pod, {.target = "http"}), 5);
  EXPECT_EQ(target_port_of(pod, {.target = "side"}), 3);
  EXPECT_EQ(target_port_of(pod, {.target = "setup"}), std::nullopt);
  EXPECT_EQ(target_port_of(pod, {.target = "dns"}), std::nullopt);

  service.families.push_back(kube::IpFamily::v6);
  EXPECT_THAT(listed(), testing::ElementsAre("10.0.0.1:8080", "[fd00::1]:8080"));
  pod.finished = true;
  EXPECT_THAT(listed(), testing::IsEmpty());
}

TEST_F(PodSlicesTest, AfterAnOptOutPodsAreListedWhileRousesSliceStaysAndAMomentLonger) {
  service.intercepted = false;
  EXPECT_THAT(listed(), testing::IsEmpty());
  view.lists_rouse = true;
  EXPECT_EQ(listed().size(), 1);
  EXPECT_EQ(slices.review_at(), end_of_time);

  view.lists_rouse = false;
  EXPECT_EQ(listed(1h).size(), 1);
  EXPECT_EQ(listed(1h + 1s).size(), 1);
  EXPECT_EQ(slices.review_at(), Instant(1h + PodSlices::grace));
  EXPECT_THAT(listed(1h + PodSlices::grace), testing::IsEmpty());
  EXPECT_EQ(slices.review_at(), end_of_time);
}

}  // namespace
}  // namespace rouse::activator
