#include "proxy/upstream/login.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

// A proxy's connection can carry any number of clients. Those that are forgotten log in again.
constexpr size_t most_logins = 256;

struct LoginsOfConnection final : ClientInfo::Logins {
  std::map<std::pair<Ip, std::string>, std::shared_ptr<Login>> by_client_and_service;
};

auto& logins_of(ClientInfo& connection) {
  return static_cast<LoginsOfConnection&>(*connection.logins).by_client_and_service;
}

}  // namespace

std::shared_ptr<Login> Login::find(const Request& request, const std::string& service) {
  if (!request.connection.logins) {
    return nullptr;
  }
  const auto& logins = logins_of(request.connection);
  const auto found = logins.find({request.client, service});
  return found == logins.end() ? nullptr : found->second;
}

// Servers are lax about what follows the name of the scheme, and about repeated fields.
bool Login::is_begun_by(const Head& request) {
  constexpr auto schemes = std::to_array<std::string_view>({"NTLM", "Nego", "Kerberos"});
  return std::ranges::any_of(request.fields.all(), [&schemes](const Field& field) {
    return field.kind == FieldKind::authorization &&
           std::ranges::any_of(schemes, [&field](std::string_view scheme) {
             return equal_ignoring_case(field.value.substr(0, scheme.size()), scheme);
           });
  });
}

void Login::remember(const Request& request, const std::string& service,
                     std::shared_ptr<Login> login) {
  if (!request.connection.logins || logins_of(request.connection).size() >= most_logins) {
    request.connection.logins = std::make_unique<LoginsOfConnection>();
  }
  logins_of(request.connection)[{request.client, service}] = std::move(login);
}

}  // namespace rouse::proxy
