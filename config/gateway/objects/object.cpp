#include "config/gateway/objects/object.h"

#include <fmt/core.h>

#include <array>
#include <cstddef>
#include <tuple>

#include "config/diagnostics.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

struct KindNames {
  std::string_view kind;
  std::string_view plural;
};

const KindNames& names_of_kind(Kind kind) {
  static constexpr auto all = std::to_array<KindNames>({
      {"GatewayClass", "gatewayclasses"},
      {"Gateway", "gateways"},
      {"HTTPRoute", "httproutes"},
      {"GRPCRoute", "grpcroutes"},
      {"TLSRoute", "tlsroutes"},
      {"TCPRoute", "tcproutes"},
      {"ReferenceGrant", "referencegrants"},
      {"BackendTLSPolicy", "backendtlspolicies"},
  });
  return all.at(static_cast<size_t>(kind));
}

uint64_t digits_as_number(std::string_view text) {
  uint64_t number = 0;
  for (const char c : text) {
    number = c >= '0' && c <= '9' ? (number * 10) + static_cast<uint64_t>(c - '0') : number;
  }
  return number;
}

}  // namespace

std::string_view name_of(Kind kind) { return names_of_kind(kind).kind; }

kube::Resource resource_of(Kind kind) {
  return {.group = api_group, .version = "v1", .plural = std::string(names_of_kind(kind).plural)};
}

Object Object::parse(Kind its_kind, const kube::Json& json) {
  const kube::Json metadata = json["metadata"];
  return {.kind = its_kind,
          .generation = metadata["generation"].number().value_or(0),
          .created_rank = digits_as_number(metadata["creationTimestamp"].text()),
          .name = metadata["name"].text(),
          .namespace_name = metadata["namespace"].text(),
          .uid = metadata["uid"].text(),
          .version = metadata["resourceVersion"].text(),
          .created = metadata["creationTimestamp"].text(),
          .annotations = kube::own_annotations_of(metadata),
          .status = Status::parse(json["status"])};
}

RouteOwner Object::as_owner() const {
  return {.api_version = "gateway.networking.k8s.io/v1",
          .kind = name_of(kind),
          .namespace_name = namespace_name,
          .name = name,
          .uid = uid,
          .created = created,
          .annotations = &annotations};
}

bool is_senior(const Object* a, const Object* b) {
  return std::tie(a->created_rank, a->namespace_name, a->name, a->kind) <
         std::tie(b->created_rank, b->namespace_name, b->name, b->kind);
}

ObjectRef ObjectRef::parse(const kube::Json& json, std::string_view usual_kind,
                           std::string_view own_namespace) {
  ObjectRef ref{.kind = text_or(json["kind"], usual_kind),
                .namespace_name = text_or(json["namespace"], own_namespace),
                .name = json["name"].text()};
  if (const std::string group = json["group"].text(); !group.empty()) {
    ref.kind += '.' + group;
  }
  return ref;
}

std::string ObjectRef::text() const {
  return fmt::format("the {} {}", kind, quote(namespace_name + '/' + name));
}

}  // namespace rouse::config::gateway
