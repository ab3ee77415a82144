#include "config/controller/preview/preview.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "base/text/text.h"
#include "config/controller/translator.h"
#include "config/model/config.h"

namespace rouse::config {
namespace {

constexpr size_t most_reasons_of_a_preview = 200;

// A cluster that has whatever its Ingresses turn out to need.
class SupposedCluster {
 public:
  SupposedCluster(const Manifests& manifests, const Config& config, const Defaults& defaults)
      : translator_(config, defaults) {
    const std::vector<std::string>& served = config.cluster.namespaces;
    for (const kube::Ingress& ingress : manifests.ingresses) {
      if (served.empty() || std::ranges::count(served, ingress.namespace_name) > 0) {
        snapshot_.ingresses.push_back(&ingress);
      }
    }
    for (const kube::Service& service : manifests.services) {
      snapshot_.services.push_back(&service);
      given_.insert({.namespace_name = service.namespace_name, .name = service.name});
    }
  }

  // Backends come to light in the first round, what their annotations name in the second, and the
  // Secrets of that in the third.
  Translation translate() {
    Translation translation;
    for (int round = 0; round < 4; ++round) {
      translation = translator_.translate(snapshot_, secrets_, Problems(most_reasons_of_a_preview));
      if (!suppose(translation)) {
        break;
      }
    }
    return translation;
  }

  [[nodiscard]] const ingress::nginx::Profiles& profiles() const { return translator_.profiles(); }

 private:
  // Whether anything was lacking.
  bool suppose(const Translation& translation) {
    bool lacked = false;
    for (const SecretUse& use : translation.secrets) {
      lacked = secrets_.emplace(use, SecretState{.text = SharedText()}).second || lacked;
    }
    for (const auto& [namespace_name, service, port] : translation.missing_ports) {
      if (const ObjectName name{.namespace_name = namespace_name, .name = service};
          !given_.contains(name)) {
        suppose_port(name, port);
        lacked = true;
      }
    }
    return lacked;
  }

  void suppose_port(const ObjectName& name, const std::string& port) {
    const auto [known, added] = supposed_.try_emplace(name);
    kube::Service& service = known->second;
    if (added) {
      service = {.name = name.name, .namespace_name = name.namespace_name, .uid = name.text()};
      snapshot_.services.push_back(&service);
    }
    const auto unused = static_cast<uint16_t>(65535 - service.ports.size());
    service.ports.push_back(
        {.name = port, .number = parse_number<uint16_t>(port).value_or(unused)});
  }

  Translator translator_;
  Snapshot snapshot_{.is_default_class = true};
  std::set<ObjectName> given_;
  std::map<ObjectName, kube::Service> supposed_;
  SecretStates secrets_;
};

bool has_text_prefix(const kube::Ingress::Rule& rule) {
  return std::ranges::any_of(rule.paths, [](const kube::Ingress::Path& path) {
    return path.implementation_specific && path.path.size() > 1;
  });
}

std::string loss_of_nginx_defaults(const kube::Ingress& ingress) {
  std::vector<std::string_view> lost;
  if (!ingress.tls.empty()) {
    lost = {"the redirect to HTTPS", "HSTS"};
  }
  if (std::ranges::any_of(ingress.rules, has_text_prefix)) {
    lost.emplace_back("the match of ImplementationSpecific paths as plain text");
  }
  return fmt::format(
      "it has no annotation for ingress-nginx, so unless you set cluster.nginx_defaults it loses "
      "{}{}the header X-Real-IP",
      fmt::join(lost, ", "), lost.empty() ? "" : " and ");
}

Preview preview_of(const kube::Ingress& ingress, const Translation& translation,
                   const ingress::nginx::Profiles& profiles) {
  Preview preview{.ingress = {.namespace_name = ingress.namespace_name, .name = ingress.name},
                  .verdict = Preview::Verdict::not_served};
  const auto standing = translation.standings.find(&ingress);
  if (standing == translation.standings.end()) {
    preview.reasons = {"its namespace is not in cluster.namespaces"};
    return preview;
  }
  if (const auto known = translation.problems.by_uid().find(ingress.uid);
      known != translation.problems.by_uid().end()) {
    for (const Problem& problem : known->second.problems) {
      preview.reasons.push_back(problem.message);
    }
  }
  if (standing->second == Standing::served) {
    if (!profiles.of(ingress).applies) {
      preview.reasons.push_back(loss_of_nginx_defaults(ingress));
    }
    preview.verdict =
        preview.reasons.empty() ? Preview::Verdict::same : Preview::Verdict::different;
  }
  return preview;
}

}  // namespace

std::vector<Preview> preview_ingresses(Manifests manifests, Config config,
                                       const Defaults& defaults) {
  config.cluster.ingress_class = "";
  for (kube::Ingress& ingress : manifests.ingresses) {
    ingress.class_name.clear();
  }
  SupposedCluster cluster(manifests, config, defaults);
  const Translation translation = cluster.translate();
  std::vector<Preview> previews;
  previews.reserve(manifests.ingresses.size());
  for (const kube::Ingress& ingress : manifests.ingresses) {
    previews.push_back(preview_of(ingress, translation, cluster.profiles()));
  }
  std::ranges::sort(previews, {}, &Preview::ingress);
  return previews;
}

}  // namespace rouse::config
