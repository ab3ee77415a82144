#include "certs/inspection.h"

#include <fmt/core.h>

#include <stdexcept>

#include "certs/acme/store.h"
#include "certs/auth_settings.h"
#include "certs/local_ca.h"
#include "certs/pem.h"
#include "config/model/config.h"

namespace rouse::certs {
namespace {

void attempt(Inspection& inspection, const auto& step) {
  try {
    step();
  } catch (const std::runtime_error& error) {
    inspection.unusable.insert(error.what());
  }
}

void inspect_identity(Inspection& inspection, const config::Certificate& files, WallTime now) {
  attempt(inspection, [&] {
    const std::vector<X509Ptr> chain = read_certificates(files.cert);
    for (size_t i = 0; i < chain.size(); ++i) {
      if (const auto fault = fault_in_dates(chain[i].get(), now)) {
        inspection.out_of_date.insert(fmt::format(
            "{}: {} {}", files.cert.string(),
            i == 0 ? "the certificate" : fmt::format("certificate {} of the chain", i + 1),
            *fault));
      }
    }
  });
  // The key comes first, or a fault in the certificate would hide one in it.
  attempt(inspection, [&files] {
    read_key(files.key);
    Identity::load(files);
  });
}

// A bundle of authorities often has a few that have expired, and is none the worse for it.
void inspect_authorities(Inspection& inspection, const Pem& pem, WallTime now) {
  attempt(inspection, [&] {
    std::optional<std::string> fault;
    for (const X509Ptr& authority : parse_certificates(pem)) {
      fault = fault_in_dates(authority.get(), now);
      if (!fault) {
        return;
      }
    }
    inspection.out_of_date.insert(
        fmt::format("{}: the certificate {}", pem.origin, fault.value_or("is missing")));
  });
}

void inspect_authorities(Inspection& inspection, const std::filesystem::path& file, WallTime now) {
  attempt(inspection, [&] { inspect_authorities(inspection, Pem::read(file), now); });
}

void inspect_local_ca() {
  if (const auto folder = LocalCa::usual_folder(); LocalCa::exists(folder)) {
    const LocalCa opened(folder);
  }
}

void inspect_acme(Inspection& inspection, const config::Acme& settings, WallTime now) {
  attempt(inspection, acme::Store::usual_root);
  if (settings.ca) {
    inspect_authorities(inspection, *settings.ca, now);
  }
}

}  // namespace

Inspection inspect(const config::Config& config, WallTime now,
                   const config::BackendTls& for_ingresses) {
  Inspection inspection;
  for (const config::Listener& listener : config.listeners) {
    if (!listener.tls) {
      continue;
    }
    if (listener.tls->certificates.empty()) {
      attempt(inspection, inspect_local_ca);
    }
    for (const config::Certificate& files : listener.tls->certificates) {
      inspect_identity(inspection, files, now);
    }
    if (listener.tls->acme) {
      inspect_acme(inspection, *listener.tls->acme, now);
    }
  }
  std::set<std::filesystem::path> seen;
  for (const config::Service& service : config.services) {
    if (service.tls && service.tls->ca && seen.insert(*service.tls->ca).second) {
      inspect_authorities(inspection, *service.tls->ca, now);
    }
  }
  if (for_ingresses.ca && !seen.contains(*for_ingresses.ca)) {
    inspect_authorities(inspection, *for_ingresses.ca, now);
  }
  for (const Pem& pem : client_authorities_in(config)) {
    inspect_authorities(inspection, pem, now);
  }
  return inspection;
}

}  // namespace rouse::certs
