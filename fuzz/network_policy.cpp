#include <string>
#include <string_view>

#include "activator/callers/directory.h"
#include "base/net/address.h"
#include "fuzz/target.h"
#include "kube/json.h"

namespace rouse::fuzz {

// The input is a NetworkPolicy in the namespace of both the caller and the callee.
void network_policy(std::string_view input) {
  const auto pod = [](const std::string& name, const std::string& ip) {
    return kube::Json::parse(R"({"metadata": {"name": ")" + name + R"(", "labels": {"app": ")" +
                             name + R"(", "tier": "a"}}, "status": {"podIP": ")" + ip +
                             R"("}, "spec": {"containers": [{"ports": [)"
                             R"({"name": "http", "containerPort": 80}]}]}})");
  };
  activator::callers::Directory directory;
  directory.pods.listed = directory.nodes.listed = true;
  directory.namespaces.listed = directory.policies.listed = true;
  directory.callees["port"] = {.selector = {{"app", "api"}}, .port = "http"};
  directory.pods.index.put(pod("web", "10.0.0.1"));
  directory.pods.index.put(pod("api", "10.0.0.2"));
  const auto admits = [&directory](std::string_view caller) {
    return directory.judge("port", 20000, Ip::parse(caller).value_or(Ip())).standing ==
           activator::CallerCheck::Standing::admitted;
  };

  const kube::Json policy = kube::Json::parse(input);
  directory.policies.index.put(policy);
  require(!admits("192.0.2.1"), "no policy lets in an address outside the cluster");
  const bool while_awake = admits("10.0.0.1");
  directory.pods.index.erase(pod("api", ""));
  require(while_awake || !admits("10.0.0.1"), "knowing less of the pods lets nobody else in");
  directory.policies.index.erase(policy);
  require(admits("10.0.0.1"), "a policy that is deleted leaves no trace");
}

}  // namespace rouse::fuzz
