#pragma once

#include <string>

#include "base/time/backoff.h"
#include "kube/store.h"

namespace rouse::config::ports {

// Has rouse's Namespace own the ClusterRole that owns the slices, so that they also go when rouse
// is removed by deleting that Namespace. The chart cannot say so, since Helm may create the
// Namespace, and so its uid, only after rendering.
class OwnerAnchor : NonCopyable {
 public:
  OwnerAnchor(kube::Client& client, const std::string& role, const std::string& namespace_name);

 private:
  struct Object {
    std::string name;
    std::string uid;
    std::string version;
    bool has_owner = false;

    static Object parse(const kube::Json& json);
    bool operator==(const Object&) const = default;
  };

  void reconcile();
  void on_reply(const kube::Reply& reply);

  kube::Client& client_;
  Backoff waits_{1s, 1min};
  Timer timer_{client_.loop(), [this] { reconcile(); }};
  kube::Store<Object> roles_;
  kube::Store<Object> namespaces_;
  kube::Store<Object>::Selection role_;
  kube::Store<Object>::Selection namespace_;
  kube::Client::Call call_;
};

}  // namespace rouse::config::ports
