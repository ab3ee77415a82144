#include "proxy/filters/forwarding_fields.h"

namespace rouse::proxy {

void set_forwarding_fields(Head& request, const ClientInfo& client) {
  Text chain;
  bool has_proto = false;
  bool has_host = false;
  request.fields.remove_if([&](const Field& field) {
    switch (field.kind) {
      case FieldKind::forwarded_for:
        if (client.trusted && !field.value.empty()) {
          chain.append(field.value).append(", ");
        }
        return true;
      case FieldKind::forwarded_proto:
        has_proto = client.trusted;
        return !client.trusted;
      case FieldKind::forwarded_host:
        has_host = client.trusted;
        return !client.trusted;
      case FieldKind::forwarding:
        return !client.trusted;
      default:
        return false;
    }
  });
  request.fields.add({"X-Forwarded-For", chain.append(client.text), FieldKind::forwarded_for});
  if (!has_proto) {
    request.fields.add(
        {"X-Forwarded-Proto", client.secure ? "https" : "http", FieldKind::forwarded_proto});
  }
  if (!has_host && !request.authority.empty()) {
    request.fields.add({"X-Forwarded-Host", request.authority, FieldKind::forwarded_host});
  }
}

}  // namespace rouse::proxy
