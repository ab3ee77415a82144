#include "proxy/filters/forwarding_headers.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

// Some proxies add the client's port, and brackets around IPv6.
std::optional<Ip> parse_forwarded_address(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) {
    return Ip::parse(text.substr(1, text.size() - 2));
  }
  if (const std::optional<Ip> plain = Ip::parse(text)) {
    return plain;
  }
  const std::optional<HostPort> with_port = HostPort::parse(text);
  return with_port ? Ip::parse(with_port->host) : std::nullopt;
}

// Each proxy vouches only for the entry before it, so the rest may be anyone's invention.
Ip last_untrusted(std::string_view chain, Ip client, std::span<const Cidr> trusted_proxies) {
  const auto has_client = [&client](const Cidr& range) { return range.contains(client); };
  while (!chain.empty() && std::ranges::any_of(trusted_proxies, has_client)) {
    const size_t comma = chain.rfind(',');
    const std::string_view entry = trim(chain.substr(comma + 1));
    chain = chain.substr(0, comma == std::string_view::npos ? 0 : comma);
    if (const std::optional<Ip> address = parse_forwarded_address(entry)) {
      client = *address;
    } else if (!entry.empty()) {
      return {};  // Not the proxy's address, which an allow list may well have.
    }
  }
  return client;
}

}  // namespace

void apply_forwarding_headers(Request& request, std::span<const Cidr> trusted_proxies) {
  const ClientInfo& client = request.connection;
  Head& head = request.head;
  Text chain;
  bool has_proto = false;
  bool has_host = false;
  head.fields.remove_if([&](const Field& field) {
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
  request.client = last_untrusted(chain, client.ip, trusted_proxies);
  head.fields.add({"X-Forwarded-For", chain.append(client.text), FieldKind::forwarded_for});
  if (!has_proto) {
    head.fields.add(
        {"X-Forwarded-Proto", client.secure ? "https" : "http", FieldKind::forwarded_proto});
  }
  if (!has_host && !head.authority.empty()) {
    head.fields.add({"X-Forwarded-Host", head.authority, FieldKind::forwarded_host});
  }
}

void extend_forwarded_for(Request& request) {
  Text chain;
  request.head.fields.remove_if([&chain](const Field& field) {
    if (field.kind == FieldKind::forwarded_for && !field.value.empty()) {
      chain.append(field.value).append(", ");
    }
    return field.kind == FieldKind::forwarded_for;
  });
  request.head.fields.add(
      {"X-Forwarded-For", chain.append(request.connection.text), FieldKind::forwarded_for});
}

}  // namespace rouse::proxy
