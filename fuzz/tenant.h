#pragma once

#include <variant>

#include "config/cluster/annotations.h"
#include "config/load/load.h"
#include "config/model/driver.h"
#include "config/model/fwd.h"
#include "fuzz/target.h"

namespace rouse::fuzz {

// The file of a rouse that serves Ingresses.
inline const config::Loaded& controller_file() {
  static const config::Loaded loaded = config::load_text(
      "listeners: [{address: ':443', tls: {}}]\n"
      "cluster: {ingress_class: rouse, shared_hosts: [shared.test], advertise: 10.0.0.1}\n"
      "pools: {open: {capacity: {backends: 1}, namespaces: [a]}, shut: {capacity: {backends: 1}}}\n"
      "defaults: {scale: {retention: 7m}, hold: {requests: 77}}\n"
      "services: {own: {routes: [{host: own.test}], static: {endpoints: ['127.0.0.1:1']}}}\n",
      "/rouse.yaml");
  return loaded;
}

inline void check_tenants_service(const config::Service& service) {
  require(std::holds_alternative<config::Kubernetes>(service.driver) && !service.ready.command,
          "a tenant runs no command");
  require(!service.hold.page.file && !(service.tls && service.tls->ca), "a tenant reads no file");
  require(service.tenancy && service.resources.empty(),
          "a tenant does not say what it takes of a pool");
  require(service.busy.interval >= config::AnnotationReader::shortest_busy_interval,
          "a tenant cannot make rouse poll quickly");
}

}  // namespace rouse::fuzz
