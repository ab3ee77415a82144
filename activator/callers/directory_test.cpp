#include "activator/callers/directory.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace rouse::activator::callers {
namespace {

using testing::HasSubstr;

// Its pods are "shop/api" behind the private port, the callers "shop/web" and "lab/tool", and
// rouse.
struct CallerDirectory : testing::Test {
  using enum CallerCheck::Standing;

  static constexpr std::string_view web = "10.244.0.3";
  static constexpr std::string_view tool = "10.244.1.4";
  static constexpr std::string_view node = "192.168.0.1";
  static constexpr std::string_view rouse = "10.244.0.9";

  static constexpr std::string_view of_api =
      "'ownerReferences': [{'controller': true, 'kind': 'ReplicaSet', 'name': 'api-h'}],";

  // With single quotes, which need no escapes.
  static kube::Json json(std::string text) {
    std::ranges::replace(text, '\'', '"');
    kube::Json parsed = kube::Json::parse(text);
    EXPECT_TRUE(parsed) << text;
    return parsed;
  }

  struct PodText {
    std::string_view namespace_name;
    std::string_view name;
    std::string_view ip;
    std::string_view metadata;  // Each of these ends in a comma.
    std::string_view spec;
    std::string_view status;
  };
  static kube::Json pod(const PodText& pod) {
    return json(fmt::format(
        "{{'metadata': {{{3} 'namespace': '{0}', 'name': '{1}', 'labels': {{'app': '{1}', "
        "'pod-template-hash': 'h'}}}}, 'spec': {{{4} 'containers': [{{'ports': [{{'name': 'http', "
        "'containerPort': 8080}}]}}]}}, 'status': {{{5} 'podIP': '{2}'}}}}",
        pod.namespace_name, pod.name, pod.ip, pod.metadata, pod.spec, pod.status));
  }
  static kube::Json policy(std::string_view namespace_name, std::string_view spec,
                           std::string_view name = "p") {
    return json(fmt::format("{{'metadata': {{'namespace': '{}', 'name': '{}'}}, 'spec': {{{}}}}}",
                            namespace_name, name, spec));
  }

  CallerDirectory() {
    directory.pods.listed = directory.nodes.listed = true;
    directory.namespaces.listed = directory.policies.listed = true;
    for (const PodText& text : {PodText{"shop", "api", "10.244.0.2"}, PodText{"shop", "web", web},
                                PodText{"lab", "tool", tool}, PodText{"edge", "rouse", rouse}}) {
      directory.pods.index.put(pod(text));
    }
    directory.nodes.index.put(
        json("{'metadata': {'name': 'n'}, 'spec': {'podCIDRs': ['10.244.0.0/24']}, 'status': "
             "{'addresses': [{'address': '192.168.0.1'}, {'address': 'n'}]}}"));
    directory.namespaces.index.put(json("{'metadata': {'name': 'shop', 'labels': {'team': 'a'}}}"));
    directory.namespaces.index.put(json("{'metadata': {'name': 'lab', 'labels': {'team': 'b'}}}"));
    directory.own_addresses = {Ip::parse(rouse).value()};
    callee = {
        .namespace_name = "shop",
        .selector = {{"app", "api"}},
        .port = "http",
        .templates = {
            {.workload = "Deployment/api", .labels = {{"app", "api"}}, .ports = {{"http", 8080}}}}};
  }

  void sleep() { directory.pods.index.erase(pod({"shop", "api"})); }
  [[nodiscard]] CallerCheck::Verdict judge(std::string_view ip) const {
    return directory.judge("port", 20000, Ip::parse(ip).value());
  }
  // Of web, tool and the node: "w-n" if only tool is refused.
  [[nodiscard]] std::string let_in() const {
    const auto mark = [this](std::string_view ip, char letter) {
      return judge(ip).standing == admitted ? letter : '-';
    };
    return {mark(web, 'w'), mark(tool, 't'), mark(node, 'n')};
  }

  Directory directory;
  Callee& callee = directory.callees["port"];
};

TEST_F(CallerDirectory, AppliesAPolicyAlikeToPodsAndToTheirTemplate) {
  struct Row {
    std::string_view namespace_name;
    std::string spec;
    std::string_view let_in;
  };
  const auto from = [](std::string_view peers) {
    return fmt::format("'ingress': [{{'from': [{}]}}]", peers);
  };
  const auto ports = [](std::string_view list) {
    return fmt::format("'ingress': [{{'ports': [{}]}}]", list);
  };
  const auto to = [](std::string_view peers) {
    return fmt::format("'policyTypes': ['Egress'], 'egress': [{{'to': [{}]}}]", peers);
  };
  const auto where = [&from](std::string_view expression) {
    return from(fmt::format(
        "{{'namespaceSelector': {{}}, 'podSelector': {{'matchExpressions': [{}]}}}}", expression));
  };
  const std::vector<Row> rows{
      {"shop", "'podSelector': {}", "---"},
      {"shop", "'podSelector': {'matchLabels': {'app': 'web'}}", "wtn"},
      {"lab", "'podSelector': {}", "wtn"},
      {"shop", "'ingress': [{}]", "wtn"},
      {"shop", from(""), "wtn"},
      {"shop", from("{}"), "---"},
      {"shop", from("{'podSelector': {}}"), "w--"},
      {"shop", from("{'podSelector': {'matchLabels': {'app': 'tool'}}}"), "---"},
      {"shop", from("{'namespaceSelector': {}}"), "wt-"},
      {"shop", from("{'namespaceSelector': {'matchLabels': {'team': 'b'}}}"), "-t-"},
      {"shop",
       from("{'namespaceSelector': {'matchLabels': {'team': 'b'}}, 'podSelector': {'matchLabels': "
            "{'app': 'web'}}}"),
       "---"},
      {"shop",
       from("{'namespaceSelector': {'matchLabels': {'team': 'b'}}}, {'podSelector': "
            "{'matchLabels': {'app': 'web'}}}"),
       "wt-"},
      {"shop", where("{'key': 'app', 'operator': 'In', 'values': ['x', 'tool']}"), "-t-"},
      {"shop", where("{'key': 'app', 'operator': 'NotIn', 'values': ['tool']}"), "w--"},
      {"shop", where("{'key': 'tier', 'operator': 'NotIn', 'values': ['x']}"), "wt-"},
      {"shop", where("{'key': 'app', 'operator': 'Exists'}, {'key': 'tier', 'operator': 'Exists'}"),
       "---"},
      {"shop", where("{'key': 'tier', 'operator': 'DoesNotExist'}"), "wt-"},
      {"shop", where("{'key': 'app', 'operator': 'Like'}"), "---"},
      {"shop", from("{'ipBlock': {'cidr': '0.0.0.0/0', 'except': ['10.244.1.0/24']}}"), "w-n"},
      {"shop", from("{'ipBlock': {'cidr': '0.0.0.0/0', 'except': ['nonsense']}}"), "---"},
      {"shop", from("{'ipBlock': {'cidr': '::/0'}}"), "---"},
      {"shop", ports("{'port': 8080}"), "wtn"},
      {"shop", ports("{'port': 80}"), "---"},
      {"shop", ports("{'port': 'http'}"), "wtn"},
      {"shop", ports("{'port': 'admin'}"), "---"},
      {"shop", ports("{'port': 8000, 'endPort': 8080}"), "wtn"},
      {"shop", ports("{'port': 8081, 'endPort': 9000}"), "---"},
      {"shop", ports("{'protocol': 'TCP'}"), "wtn"},
      {"shop", ports("{'protocol': 'UDP', 'port': 8080}"), "---"},
      {"shop", "'policyTypes': ['Egress'], 'ingress': []", "-tn"},
      {"lab", "'policyTypes': ['Ingress'], 'egress': [{'ports': [{'port': 53}]}]", "wtn"},
      {"lab", "'egress': [{'ports': [{'port': 53}]}]", "w-n"},
      {"lab", "'egress': [{'ports': [{'port': 'http'}]}]", "wtn"},
      {"lab", to("{'namespaceSelector': {'matchLabels': {'team': 'a'}}}"), "wtn"},
      {"lab", to("{'namespaceSelector': {}, 'podSelector': {'matchLabels': {'app': 'rouse'}}}"),
       "w-n"},
      {"lab", to("{'podSelector': {}}"), "w-n"},
      {"lab", to("{'ipBlock': {'cidr': '0.0.0.0/0', 'except': ['169.254.0.0/16']}}"), "wtn"},
      {"lab", to("{'ipBlock': {'cidr': '0.0.0.0/0', 'except': ['10.244.0.128/25']}}"), "w-n"},
      {"lab", to("{'ipBlock': {'cidr': '10.244.0.9/32'}}"), "w-n"},
  };
  for (const std::string_view port : {"http", "8080"}) {
    callee.port = port;
    for (const Row& row : rows) {
      directory.policies.index.put(policy(row.namespace_name, row.spec));
      directory.pods.index.put(pod({"shop", "api", "10.244.0.2", of_api}));
      EXPECT_EQ(let_in(), row.let_in) << row.spec;
      sleep();
      EXPECT_EQ(let_in(), row.let_in) << "asleep: " << row.spec;
      directory.policies.index.erase(policy(row.namespace_name, ""));
    }
  }
}

TEST_F(CallerDirectory, PoliciesAddUpAndEveryPodOfTheServiceMustAgree) {
  directory.policies.index.put(policy("shop", "", "deny"));
  EXPECT_EQ(judge(web).reason,
            "it is pod shop/web, and NetworkPolicy shop/deny does not let it in");
  directory.policies.index.put(policy("shop",
                                      "'podSelector': {'matchLabels': {'app': 'api'}}, 'ingress': "
                                      "[{'from': [{'podSelector': {}}]}]"));
  EXPECT_EQ(let_in(), "w--");
  callee.selector = {{"pod-template-hash", "h"}};
  EXPECT_EQ(let_in(), "---");
}

TEST_F(CallerDirectory, APodOfAJobNeitherSpeaksForASleepingWorkloadNorCountsWithoutThePort) {
  callee.templates.front().labels["tier"] = "core";
  directory.policies.index.put(policy("shop", "'podSelector': {'matchLabels': {'tier': 'core'}}"));
  EXPECT_EQ(let_in(), "---");

  sleep();
  directory.pods.index.put(
      json("{'metadata': {'namespace': 'shop', 'name': 'job', 'labels': {'app': 'api'}}}"));
  directory.policies.index.put(policy("shop", "'ingress': [{'ports': [{'port': 8080}]}]"));
  EXPECT_EQ(let_in(), "wtn");
}

TEST_F(CallerDirectory, AStrangerWaitsForLongerWhileItMayBeAPodThatIsNotReported) {
  const auto timeout = [this] { return judge("10.244.0.77").timeout; };
  directory.pods.index.put(pod({"lab", "new", ""}));
  EXPECT_EQ(timeout(), Directory::new_pod_timeout);
  directory.pods.index.put(pod({"lab", "new", "", "", "'nodeName': 'n',"}));
  EXPECT_EQ(timeout(), Directory::slow_news_timeout);
  directory.pods.index.put(pod({"lab", "new", "10.244.0.78", "", "'nodeName': 'n',"}));
  EXPECT_EQ(timeout(), Directory::new_pod_timeout);
  directory.pods.behind = true;
  EXPECT_EQ(timeout(), Directory::slow_news_timeout);
  EXPECT_EQ(let_in(), "wtn");
  callee.exposed = true;
  EXPECT_EQ(timeout(), Directory::new_pod_timeout);
}

TEST_F(CallerDirectory, WhatIsNotKnownAllowsNothing) {
  sleep();
  callee.templates.clear();
  directory.policies.index.put(policy("shop", "'podSelector': {'matchLabels': {'app': 'db'}}"));
  EXPECT_EQ(let_in(), "wtn");
  directory.policies.index.put(policy("shop", "'podSelector': {'matchLabels': {'tier': 'x'}}"));
  EXPECT_EQ(let_in(), "---");

  directory.namespaces = {.refusal = "no right"};
  const auto from_namespaces = [this](std::string_view expression) {
    directory.policies.index.put(policy(
        "shop",
        fmt::format(
            "'ingress': [{{'from': [{{'namespaceSelector': {{'matchExpressions': [{}]}}}}]}}]",
            expression)));
    return let_in();
  };
  EXPECT_EQ(from_namespaces("{'key': 'team', 'operator': 'NotIn', 'values': ['b']}"), "---");
  EXPECT_EQ(from_namespaces(
                "{'key': 'kubernetes.io/metadata.name', 'operator': 'In', 'values': ['lab']}"),
            "-t-");

  directory.policies = {};
  EXPECT_EQ(judge(web).standing, unknown);
  EXPECT_EQ(judge(web).timeout, Directory::slow_news_timeout);
  directory.policies.refusal = "no right";
  EXPECT_EQ(judge(web).standing, refused);
  EXPECT_THAT(directory.obstacle("port", {}), HasSubstr("no right"));
}

TEST_F(CallerDirectory, NobodyComesInFromOutsideTheCluster) {
  EXPECT_EQ(judge("203.0.113.7").standing, unknown);
  EXPECT_EQ(judge("203.0.113.7").timeout, Directory::new_pod_timeout);
  EXPECT_EQ(judge(rouse).standing, refused);
  EXPECT_EQ(judge("10.244.0.1").standing, admitted);
  directory.detours = {{20001, "edge/other"}};
  EXPECT_EQ(let_in(), "wtn");
  directory.detours = {{20000, "edge/other"}};
  EXPECT_EQ(let_in(), "wt-");
  directory.detours.clear();
  callee.exposed = true;
  directory.pods.index.put(pod({"shop", "agent", node, "", "'hostNetwork': true,"}));
  EXPECT_EQ(let_in(), "wt-");
}

TEST_F(CallerDirectory, AnAddressBelongsToThePodThatGotItLast) {
  directory.policies.index.put(policy("shop", "'ingress': [{'from': [{'podSelector': {}}]}]"));
  directory.pods.index.put(pod({"lab", "heir", web}));
  directory.pods.index.put(pod({"shop", "web", web}));
  EXPECT_EQ(judge(web).standing, refused);
  directory.pods.index.put(pod({"lab", "heir", web, "", "", "'phase': 'Succeeded',"}));
  EXPECT_EQ(judge(web).standing, admitted);

  directory.pods.index.put(pod({"lab", "tool", tool, "'deletionTimestamp': 'now',"}));
  EXPECT_EQ(judge(tool).standing, unknown);
  directory.pods.index.put(pod({"shop", "heir", tool}));
  EXPECT_EQ(judge(tool).standing, admitted);
}

TEST_F(CallerDirectory, OnlyPodsOfTheEnvironmentsOwnWorkloadsAreMembers) {
  directory.members["shop"] = {"Deployment/web", "StatefulSet/db", "Job/report"};
  const auto standing_of = [this](std::string_view space, std::string_view kind,
                                  std::string_view name) {
    const std::string owner = fmt::format(
        "'ownerReferences': [{{'controller': true, 'kind': '{}', 'name': '{}'}}],", kind, name);
    directory.pods.index.put(pod({space, "caller", "10.244.0.7", owner}));
    return judge("10.244.0.7").standing;
  };
  EXPECT_EQ(standing_of("shop", "ReplicaSet", "web-h"), member);
  EXPECT_EQ(standing_of("shop", "StatefulSet", "db"), member);
  EXPECT_EQ(standing_of("shop", "ReplicaSet", "left-out-h"), admitted);
  EXPECT_EQ(standing_of("shop", "Job", "report"), member);
  EXPECT_EQ(standing_of("shop", "Job", "web-h"), admitted);
  EXPECT_EQ(standing_of("lab", "ReplicaSet", "web-h"), admitted);
}

TEST_F(CallerDirectory, SaysWhenThePoliciesKeepRouseFromThePods) {
  const Ip own = Ip::parse(rouse).value();
  EXPECT_EQ(directory.obstacle("port", own), "");
  directory.policies.index.put(policy("shop", "'ingress': [{'from': [{'podSelector': {}}]}]"));
  EXPECT_THAT(directory.obstacle("port", own),
              HasSubstr("NetworkPolicy shop/p does not let it in"));
  directory.policies.index.put(
      policy("shop", "'ingress': [{'from': [{'namespaceSelector': {}}]}]"));
  EXPECT_EQ(directory.obstacle("port", own), "");
}

TEST_F(CallerDirectory, RefusesWhatWouldTakeTooLongToCompare) {
  sleep();
  callee.templates.resize(Directory::most_comparisons / 100, callee.templates.front());
  for (int count = 0; count < 34; ++count) {
    directory.policies.index.put(policy("shop", "'ingress': [{}]", std::to_string(count)));
  }
  EXPECT_THAT(judge(web).reason, HasSubstr("comparisons"));
}

}  // namespace
}  // namespace rouse::activator::callers
