#include "proxy/filters/access/client_certificate.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/log/log.h"
#include "base/text/text.h"
#include "certs/wall_clock.h"

namespace rouse::proxy {
namespace {

// A client chooses its certificate by the name that it connects to, and has no name for an address.
bool was_asked_for_host(const certs::ClientCertificate* certificate, const Request& request) {
  return certificate != nullptr && (certificate->server_name().empty() ||
                                    equal_ignoring_case(host_of(certificate->server_name()),
                                                        host_of(request.authority_as_sent())));
}

}  // namespace

void tell_of_holder(const certs::ClientCertificate::Holder& holder, Fields& fields) {
  // The router has left those of a trusted proxy, but they are not about this certificate.
  fields.remove_if([](const Field& field) {
    return field.kind == FieldKind::forwarding &&
           (reads_as(field.name.substr(0, 11), "ssl-client-") ||
            reads_as(field.name.substr(0, 11), "client-cert") ||
            reads_as(field.name, "x-forwarded-client-cert"));
  });
  fields.add("Client-Cert", fmt::format(":{}:", holder.base64));  // RFC 9440.
  fields.add("ssl-client-verify", "SUCCESS");
  fields.add("ssl-client-subject-dn", holder.subject);
  fields.add("ssl-client-issuer-dn", holder.issuer);
}

ClientCertificateAuth::ClientCertificateAuth(const config::ClientCertificateAuth& settings) {
  const config::Contents& ca = settings.ca;
  try {
    authority_ = std::make_shared<const certs::ClientAuthority>(
        certs::Pem{.origin = ca.file ? ca.file->string() : "the Secret " + ca.secret.value_or(""),
                   .text = std::string(ca.text.view())},
        settings.depth);
  } catch (const std::runtime_error& error) {
    Log().warn("{}; the routes that have it as their clients' CA are closed", error.what());
  }
}

Filter::Verdict ClientCertificateAuth::on_request(Request& request, Context& /*context*/) const {
  if (!authority_) {
    return LocalReply{.reason = Reason::forbidden};
  }
  if (!request.connection.secure) {
    return LocalReply{.reason = Reason::forbidden,
                      .detail = "the service needs a client certificate, so use https://"};
  }
  certs::ClientCertificate* certificate = request.connection.certificate.get();
  if (!was_asked_for_host(certificate, request)) {
    return LocalReply{.reason = Reason::misdirected};
  }
  if (const auto fault = certificate->fault(authority_, certs::wall_time())) {
    return LocalReply{
        .reason = Reason::forbidden,
        .body = fmt::format("The service needs a valid client certificate: {}.\n", *fault)};
  }
  tell_of_holder(certificate->holder(), request.head.fields);
  return Continue{};
}

void ClientCertificateAuth::collect_authority(
    const Filters& filters, std::vector<const certs::ClientAuthority*>& authorities) {
  for (const auto& filter : filters) {
    const auto* own = dynamic_cast<const ClientCertificateAuth*>(filter.get());
    if (own != nullptr && own->authority_ &&
        std::ranges::count(authorities, own->authority_.get()) == 0) {
      authorities.push_back(own->authority_.get());
    }
  }
}

}  // namespace rouse::proxy
