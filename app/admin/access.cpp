#include "app/admin/access.h"

#include <ifaddrs.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "activator/probe/port_owner.h"
#include "app/admin/status_json.h"
#include "base/net/relay_mark.h"
#include "base/text/text.h"

namespace rouse::app {
namespace {

bool is_on_an_interface(const Ip& ip) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) {
    return false;
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const sockaddr* address = each->ifa_addr;
    if (address != nullptr && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
        SocketAddress::from_native(address).ip == ip) {
      return true;
    }
  }
  return false;
}

bool names_loopback(std::string_view authority) {
  std::string_view host = proxy::host_of(authority);
  if (host.starts_with('[')) {
    host = host.substr(1, host.size() - 2);
  }
  const auto ip = Ip::parse(host);
  return ip ? ip->is_loopback() : equal_ignoring_case(host, "localhost");
}

// A page from elsewhere can make a browser call loopback, directly or by rebinding its own name.
bool is_from_this_machine(const proxy::Head& request) {
  const auto origin = request.fields.find("origin");
  return names_loopback(request.authority) &&
         (!origin || equal_ignoring_case(*origin, "http://" + request.authority));
}

bool has_passed_a_proxy(const proxy::Head& request) {
  using enum proxy::FieldKind;
  return request.fields.find("via") ||
         std::ranges::any_of(
             std::array{forwarded_for, forwarded_host, forwarded_proto, forwarding},
             [&request](proxy::FieldKind kind) { return request.fields.find(kind).has_value(); });
}

}  // namespace

void AdminAccess::set_address(const SocketAddress& address) {
  address_ = address;
  mark_connections_to(address.port);
}

AdminAccess::Verdict AdminAccess::check(const proxy::Head& request, Instant now) {
  if (token_) {
    return check_token(request, now);
  }
  if (!address_.ip.is_loopback()) {
    return {.refusal = json_error(
                403, "admin.address is not a loopback address, so set admin.token_file")};
  }
  if (!is_from_this_machine(request)) {
    return {.refusal =
                json_error(403, "without admin.token_file, Host and Origin must be loopback's")};
  }
  return {};
}

AdminAccess::Verdict AdminAccess::check_token(const proxy::Head& request, Instant now) {
  using activator::Signature;
  std::string_view given = request.fields.find(proxy::FieldKind::authorization).value_or("");
  const std::string_view scheme = take_until(given, ' ');
  given = trim(given);
  if (equal_ignoring_case(scheme, "bearer") && given.size() == token_->size() &&
      CRYPTO_memcmp(given.data(), token_->data(), given.size()) == 0) {
    return {};
  }
  Verdict verdict;
  if (equal_ignoring_case(scheme, Signature::scheme)) {
    verdict.signature = Signature::verify(*token_, request.method, request.target, given);
  }
  if (!verdict.signature || !replays_.admit(verdict.signature->terms(), now)) {
    const nlohmann::json body = {{"error", "this needs the bearer token from admin.token_file"},
                                 {"challenge", replays_.challenge(now)}};
    proxy::LocalResponse response{
        .status = 401, .content_type = "application/json", .body = body.dump() + '\n'};
    response.fields.add("WWW-Authenticate", "Bearer");
    return {.refusal = std::move(response)};
  }
  // Without this check, a question for a busy peer could be diverted to an idle one.
  if (const std::string& audience = verdict.signature->terms().audience;
      !audience.empty() && !listens_at(audience)) {
    verdict.refusal =
        json_error(421, "the request was for " + audience + ", but reached another address");
  }
  return verdict;
}

std::optional<uid_t> AdminAccess::user_of(const proxy::Head& request,
                                          const SocketAddress& client) const {
  const std::optional<uid_t> user = activator::user_of_client(
      client,
      {.ip = address_.ip.is_unspecified() ? client.ip : address_.ip, .port = address_.port});
  return user == unmapped_user_ || has_passed_a_proxy(request) ? std::nullopt : user;
}

bool AdminAccess::listens_at(const std::string& authority) {
  if (authority == own_authority_) {
    return true;
  }
  const HostPort named = HostPort::parse(authority).value_or(HostPort());
  const std::optional<Ip> ip = Ip::parse(named.host);
  const bool own = ip && named.port == address_.port &&
                   (address_.ip.is_unspecified() ? is_on_an_interface(*ip) : ip == address_.ip);
  if (own) {
    own_authority_ = authority;
  }
  return own;
}

}  // namespace rouse::app
