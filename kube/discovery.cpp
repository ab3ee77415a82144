#include "kube/discovery.h"

#include <algorithm>
#include <utility>

#include "base/text/text.h"

namespace rouse::kube {
namespace {

bool goes_by(const Json& resource, const std::string& name) {
  std::vector<Json> names = resource["shortNames"].items();
  names.insert(names.end(), {resource["name"], resource["singularName"], resource["kind"]});
  const bool subresource = resource["name"].text().find('/') != std::string::npos;
  return !subresource && std::ranges::any_of(names, [&name](const Json& one) {
    return equal_ignoring_case(one.text(), name);
  });
}

}  // namespace

Discovery::Discovery(Client& client, Resource wanted, std::function<void(Result)> on_done)
    : client_(client), wanted_(std::move(wanted)), on_done_(std::move(on_done)) {
  if (wanted_.group.empty()) {
    versions_ = {"v1"};
    try_next_version();
  } else {
    call_ = client_.send({.resource = {.group = wanted_.group}},
                         [this](const Reply& reply) { on_group(reply); });
  }
}

void Discovery::on_group(const Reply& reply) {
  if (reply.error && reply.error->status != 404) {
    finish(*reply.error);
    return;
  }
  // The preferred version of a group need not have all of its kinds.
  for (const Json& entry : reply.body["versions"].items()) {
    const std::string version = entry["version"].text();
    const bool preferred = version == reply.body["preferredVersion"]["version"].text();
    versions_.insert(preferred ? versions_.begin() : versions_.end(), version);
  }
  try_next_version();
}

void Discovery::try_next_version() {
  if (versions_.empty()) {
    finish(Error{.status = 404, .message = "the cluster has no resource " + wanted_.text()});
    return;
  }
  call_ = client_.send({.resource = {.group = wanted_.group, .version = versions_.front()}},
                       [this](const Reply& reply) { on_version(reply); });
}

void Discovery::on_version(const Reply& reply) {
  if (reply.error) {
    finish(*reply.error);
    return;
  }
  for (const Json& resource : reply.body["resources"].items()) {
    if (goes_by(resource, wanted_.plural)) {
      finish(Resource{.group = wanted_.group,
                      .version = versions_.front(),
                      .plural = resource["name"].text(),
                      .kind = resource["kind"].text()});
      return;
    }
  }
  versions_.pop_front();
  try_next_version();
}

void Discovery::finish(Result result) { std::exchange(on_done_, nullptr)(std::move(result)); }

}  // namespace rouse::kube
