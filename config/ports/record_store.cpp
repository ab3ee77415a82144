#include "config/ports/record_store.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json_text.h"

namespace rouse::config::ports {
namespace {

ObjectName port_record_name(const Cluster& settings) {
  if (settings.peers) {
    return {.namespace_name = settings.peers->service.namespace_name,
            .name = settings.peers->service.name + "-ports"};
  }
  return {
      .namespace_name = "kube-system",
      .name = settings.ingress_class ? "rouse-ports-" + *settings.ingress_class : "rouse-ports"};
}

}  // namespace

RecordStore::Stored RecordStore::Stored::parse(const kube::Json& json) {
  return {.name = json["metadata"]["name"].text(),
          .version = json["metadata"]["resourceVersion"].text(),
          .record = Record::read(json["data"].text_members())};
}

// The field selector lets a Role name this one ConfigMap.
RecordStore::RecordStore(kube::Client& client, const Cluster& settings,
                         const std::function<void()>& on_change)
    : client_(client),
      name_(port_record_name(settings)),
      store_(client, kube::resources::config_maps.named(name_.name), name_.namespace_name),
      selection_(store_, kube::everything(), on_change),
      pause_(client.loop(), on_change) {}

const RecordStore::Stored* RecordStore::stored() const {
  return store_.find(name_.namespace_name, name_.name);
}

std::string RecordStore::refusal() const {
  if (health().refused) {
    return health().error->message;
  }
  if (stored() != nullptr && !stored()->record) {
    return "a later version of rouse has written the ConfigMap " + name_.text();
  }
  return write_error_ && write_error_->refusal() ? write_error_->message : "";
}

const Record& RecordStore::read() const {
  const Stored* found = stored();
  return found != nullptr && found->record ? *found->record : none_;
}

void RecordStore::try_to_write(const Record& record) {
  const bool exists = stored() != nullptr;
  const std::string version = exists ? stored()->version : "";
  if (call_ || (pause_.running() && version == tried_version_) || (exists && !stored()->record)) {
    return;
  }
  tried_version_ = version;
  call_ = client_.send(
      {.verb = exists ? kube::Request::Verb::patch : kube::Request::Verb::create,
       .resource = store_.resource(),
       .namespace_name = name_.namespace_name,
       .name = exists ? name_.name : "",
       .body = kube::json_text({{"metadata", {{"name", name_.name}, {"resourceVersion", version}}},
                                {"data", record.write()}}),
       .timeout = 5s},
      [this](const kube::Reply& reply) { on_reply(reply); });
}

void RecordStore::on_reply(const kube::Reply& reply) {
  const bool overtaken = reply.error && (reply.error->status == 409 ||
                                         (reply.error->status == 404 && !tried_version_.empty()));
  write_error_ = overtaken ? std::nullopt : reply.error;
  if (!write_error_) {
    waits_.reset();
  }
  // The watch may have been quicker than the answer.
  if ((stored() != nullptr ? stored()->version : "") != tried_version_) {
    pause_.start_soon();
  } else {
    pause_.start(std::max(waits_.next(), write_error_.value_or(kube::Error()).pause_asked_for()));
  }
  call_.reset();
}

}  // namespace rouse::config::ports
