#pragma once

#include <memory>
#include <vector>

#include "certs/client_certificate.h"
#include "config/model/access.h"
#include "proxy/filters/filter.h"

namespace rouse::proxy {

// Sets the headers by which a backend learns whose valid certificate the client has shown.
void tell_of_holder(const certs::ClientCertificate::Holder& holder, Fields& fields);

// auth.client_certificate: admits the clients of one CA, and tells the backend who each is.
class ClientCertificateAuth final : public Filter {
 public:
  explicit ClientCertificateAuth(const config::ClientCertificateAuth& settings);

  Verdict on_request(Request& request, Context& context) const override;

  // Adds the authority of such a filter among these, unless it is there already.
  static void collect_authority(const Filters& filters,
                                std::vector<const certs::ClientAuthority*>& authorities);

 private:
  std::shared_ptr<const certs::ClientAuthority> authority_;  // Without one, the route is closed.
};

}  // namespace rouse::proxy
