#include "config/ports/owner_anchor.h"

#include <nlohmann/json.hpp>

#include "base/log/log.h"
#include "kube/json_text.h"

namespace rouse::config::ports {

OwnerAnchor::Object OwnerAnchor::Object::parse(const kube::Json& json) {
  const kube::Json metadata = json["metadata"];
  return {.name = metadata["name"].text(),
          .uid = metadata["uid"].text(),
          .version = metadata["resourceVersion"].text(),
          .has_owner = static_cast<bool>(metadata["ownerReferences"])};
}

OwnerAnchor::OwnerAnchor(kube::Client& client, const std::string& role,
                         const std::string& namespace_name)
    : client_(client),
      roles_(client, kube::resources::cluster_roles.named(role), ""),
      namespaces_(client, kube::resources::namespaces.named(namespace_name), ""),
      role_(roles_, kube::everything(), [this] { timer_.start_soon(); }),
      namespace_(namespaces_, kube::everything(), [this] { timer_.start_soon(); }) {}

// A role that has another owner is that one's to remove.
void OwnerAnchor::reconcile() {
  const auto roles = role_.objects();
  const auto namespaces = namespace_.objects();
  if (roles.empty() || namespaces.empty() || roles.front()->has_owner) {
    return;
  }
  const nlohmann::json owner{{"apiVersion", "v1"},
                             {"kind", "Namespace"},
                             {"name", namespaces.front()->name},
                             {"uid", namespaces.front()->uid}};
  const nlohmann::json metadata{{"resourceVersion", roles.front()->version},
                                {"ownerReferences", nlohmann::json::array({owner})}};
  call_ = client_.send({.verb = kube::Request::Verb::patch,
                        .resource = roles_.resource(),
                        .name = roles.front()->name,
                        .body = kube::json_text({{"metadata", metadata}})},
                       [this](const kube::Reply& reply) { on_reply(reply); });
}

void OwnerAnchor::on_reply(const kube::Reply& reply) {
  // After these two, the watch brings what has become of the role.
  if (!reply.error || reply.error->status == 404 || reply.error->status == 409) {
    return;
  }
  if (reply.error->refusal()) {
    Log().warn("rouse's EndpointSlices would outlast the deletion of its namespace: {}",
               reply.error->message);
  } else {
    timer_.start(waits_.next());
  }
}

}  // namespace rouse::config::ports
