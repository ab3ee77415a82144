#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>

#include "base/time/time.h"
#include "config/gateway/objects/objects.h"
#include "config/gateway/report.h"
#include "kube/json_text.h"

namespace rouse::config::gateway {

// Stands in for the API server and the watches: it keeps objects, and applies status patches.
class TestStore {
 public:
  // It takes the place of one with the same kind and name. False if it is of another kind.
  bool put(nlohmann::json object) {
    const kube::Json read = kube::Json::parse(kube::json_text(object));
    const std::string kind = read["kind"].text();
    const std::string uid =
        kind + ' ' + read["metadata"]["namespace"].text() + '/' + read["metadata"]["name"].text();
    object["metadata"]["uid"] = uid;
    object["metadata"]["resourceVersion"] = std::to_string(++version_);
    if (!parse(kind, uid, kube::Json::parse(kube::json_text(object)))) {
      return false;
    }
    written_[uid] = std::move(object);
    return true;
  }

  void erase(const std::string& uid) {
    written_.erase(uid);
    [&uid](auto&... kinds) { (kinds.erase(uid), ...); }(classes_, gateways_, routes_, grants_,
                                                        policies_);
  }

  void write(const Report& report, WallTime now) {
    for (const StatusUpdate& update : report.statuses) {
      nlohmann::json object = written_.at(update.object.uid);
      object.merge_patch(nlohmann::json::parse(update.patch(now)));
      put(std::move(object));
    }
  }

  // By uid, which is "KIND NAMESPACE/NAME".
  [[nodiscard]] const std::map<std::string, nlohmann::json>& written() const { return written_; }

  [[nodiscard]] Objects objects() const {
    Objects all;
    const auto show = [](const auto& kept, auto& shown) {
      for (const auto& [uid, object] : kept) {
        shown.push_back(&object);
      }
    };
    show(classes_, all.classes);
    show(gateways_, all.gateways);
    show(routes_, all.routes);
    show(grants_, all.grants);
    show(policies_, all.tls_policies);
    for (const auto& [name, labels] : namespace_labels) {
      all.namespace_labels.emplace(name, &labels);
    }
    return all;
  }

  std::map<std::string, kube::Labels> namespace_labels;

 private:
  bool parse(const std::string& kind, const std::string& uid, const kube::Json& json) {
    for (const Kind each : {Kind::http_route, Kind::grpc_route, Kind::tls_route, Kind::tcp_route}) {
      if (kind == name_of(each)) {
        routes_[uid] = RouteObject::parse(each, json);
        return true;
      }
    }
    if (kind == "GatewayClass") {
      classes_[uid] = GatewayClass::parse(json);
    } else if (kind == "Gateway") {
      gateways_[uid] = Gateway::parse(json);
    } else if (kind == "ReferenceGrant") {
      grants_[uid] = ReferenceGrant::parse(json);
    } else if (kind == "BackendTLSPolicy") {
      policies_[uid] = BackendTlsPolicy::parse(json);
    } else {
      return false;
    }
    return true;
  }

  std::map<std::string, nlohmann::json> written_;
  std::map<std::string, GatewayClass> classes_;
  std::map<std::string, Gateway> gateways_;
  std::map<std::string, RouteObject> routes_;
  std::map<std::string, ReferenceGrant> grants_;
  std::map<std::string, BackendTlsPolicy> policies_;
  unsigned version_ = 0;
};

}  // namespace rouse::config::gateway
