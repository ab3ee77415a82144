#include "config/cluster/problems.h"

#include <utility>

#include "config/cluster/route_owner.h"

namespace rouse::config {

kube::Reference reference_to(const kube::Ingress& ingress) {
  return RouteOwner::of(ingress).reference();
}

kube::Reference reference_to(const kube::Service& service) {
  return {.api_version = "v1",
          .kind = "Service",
          .namespace_name = service.namespace_name,
          .name = service.name,
          .uid = service.uid};
}

void Problems::add(const kube::Reference& object, std::string_view reason, std::string message) {
  OfObject& known = by_uid_[object.uid];
  if (known.problems.size() < most_of_an_object_ || !has_reason(object.uid, reason)) {
    known.object = object;
    known.problems.insert({.reason = reason, .message = std::move(message)});
  }
}

void Problems::add(const kube::Ingress& ingress, std::string_view reason, std::string message) {
  add(reference_to(ingress), reason, std::move(message));
}

void Problems::forget_namespace(std::string_view name) {
  std::erase_if(by_uid_,
                [name](const auto& entry) { return entry.second.object.namespace_name == name; });
}

Problems Problems::shared_with(const Problems& other) const {
  Problems shared;
  for (const auto& [uid, known] : by_uid_) {
    for (const Problem& problem : known.problems) {
      if (other.has(uid, problem)) {
        shared.by_uid_[uid].object = known.object;
        shared.by_uid_[uid].problems.insert(problem);
      }
    }
  }
  return shared;
}

size_t Problems::size() const {
  size_t count = 0;
  for (const auto& [uid, known] : by_uid_) {
    count += known.problems.size();
  }
  return count;
}

bool Problems::has(const std::string& uid, const Problem& problem) const {
  const auto known = by_uid_.find(uid);
  return known != by_uid_.end() && known->second.problems.contains(problem);
}

bool Problems::has_reason(const std::string& uid, std::string_view reason) const {
  const auto known = by_uid_.find(uid);
  if (known == by_uid_.end()) {
    return false;
  }
  const auto first = known->second.problems.lower_bound({.reason = reason});
  return first != known->second.problems.end() && first->reason == reason;
}

}  // namespace rouse::config
