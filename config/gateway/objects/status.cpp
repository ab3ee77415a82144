#include "config/gateway/objects/status.h"

#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

Condition parse_condition(const kube::Json& json) {
  return {.type = json["type"].text(),
          .status = json["status"].text(),
          .reason = json["reason"].text(),
          .message = json["message"].text(),
          .generation = json["observedGeneration"].number().value_or(0),
          .since = json["lastTransitionTime"].text()};
}

std::vector<std::string> texts_under(std::string_view key, const kube::Json& list) {
  return list_of(list, [key](const kube::Json& item) { return item[key].text(); });
}

Status::Listener parse_listener_status(const kube::Json& json) {
  return {.name = json["name"].text(),
          .kinds = texts_under("kind", json["supportedKinds"]),
          .attached_routes = json["attachedRoutes"].number().value_or(0),
          .conditions = list_of(json["conditions"], parse_condition)};
}

Status::Parent parse_parent_status(const kube::Json& json) {
  return {.ref = ParentRef::parse(json["parentRef"] ? json["parentRef"] : json["ancestorRef"]),
          .controller = json["controllerName"].text(),
          .conditions = list_of(json["conditions"], parse_condition)};
}

}  // namespace

ParentRef ParentRef::parse(const kube::Json& json) {
  ParentRef ref{.group = text_or(json["group"], api_group),
                .kind = text_or(json["kind"], "Gateway"),
                .namespace_name = json["namespace"].text(),
                .name = json["name"].text(),
                .section = json["sectionName"].text(),
                .port = json["port"].number().value_or(0)};
  ref.is_gateway = ref.group == api_group && ref.kind == "Gateway";
  return ref;
}

Status Status::parse(const kube::Json& json) {
  return {.conditions = list_of(json["conditions"], parse_condition),
          .features = texts_under("name", json["supportedFeatures"]),
          .addresses = texts_under("value", json["addresses"]),
          .listeners = list_of(json["listeners"], parse_listener_status),
          .parents =
              list_of(json["parents"] ? json["parents"] : json["ancestors"], parse_parent_status)};
}

}  // namespace rouse::config::gateway
