#include "config/cluster/workloads/outline.h"

#include <algorithm>
#include <string_view>

#include "base/text/text.h"
#include "config/cluster/annotation_keys.h"
#include "config/formats/formats.h"

namespace rouse::config {

NamespaceOutline NamespaceOutline::parse(const kube::Json& json) {
  const kube::Json metadata = json["metadata"];
  const std::string own_name = metadata["name"].text();
  return {.name = own_name,
          .object = {.api_version = "v1",
                     .kind = "Namespace",
                     .namespace_name = own_name,
                     .name = own_name,
                     .uid = metadata["uid"].text()},
          .annotations = kube::own_annotations_of(metadata),
          .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
          .own_labels = metadata["labels"].text_members()};
}

Workload WorkloadOutline::name() const {
  return {.resource = to_lower(object.kind) + "s", .group = "apps", .name = object.name};
}

bool WorkloadOutline::is_rouse() const {
  const auto app = labels.find("app.kubernetes.io/name");
  return app != labels.end() && app->second == "rouse";
}

ScaleSwitch scale_switch_of(const kube::Annotations& annotations) {
  const auto found = annotations.find("scale");
  if (found == annotations.end() || found->second.find_first_of(":{") != std::string::npos) {
    return ScaleSwitch::unset;
  }
  if (!format::Boolean::matches(found->second)) {
    return ScaleSwitch::misspelt;
  }
  return format::Boolean::parse(found->second) ? ScaleSwitch::on : ScaleSwitch::off;
}

bool asks_to_sleep(const NamespaceOutline& outline) {
  return !is_switched_off(outline.annotations) &&
         std::ranges::any_of(outline.annotations,
                             [](const auto& each) { return section_of(each.first) == "scale"; });
}

}  // namespace rouse::config
