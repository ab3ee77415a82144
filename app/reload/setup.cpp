#include "app/reload/setup.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "activator/busy/sources.h"
#include "base/files/file.h"
#include "base/net/resolver.h"
#include "config/cluster/annotations.h"
#include "config/model/config.h"
#include "config/read/page_files.h"
#include "proxy/exchange/access_log.h"

namespace rouse::app {
namespace {

// As far as annotations have no say in it.
config::Service service_of_ingresses(const config::Config& config,
                                     const config::Defaults& defaults) {
  if (!config.cluster.serves_tenants()) {
    return {};
  }
  return config::AnnotationReader(defaults, config.cluster).read({}).service;
}

config::BackendTls backend_tls_of_ingresses(const config::Config& config,
                                            const config::Defaults& defaults) {
  return service_of_ingresses(config, defaults).tls.value_or(config::BackendTls{});
}

void renew_pages(config::Config& config, config::Defaults& defaults, certs::FileFaults& faults) {
  std::map<std::filesystem::path, SharedText> pages;
  const auto renewed = [&](const config::Page& page) {
    if (!page.file) {
      return page.html;
    }
    const auto [known, is_new] = pages.emplace(*page.file, page.html);
    try {
      known->second = is_new ? config::read_page(*page.file) : known->second;
    } catch (const std::runtime_error& error) {
      faults.emplace(*page.file, "cannot use " + page.file->string() + ": " + error.what());
    }
    return known->second;
  };
  for (config::Service& service : config.services) {
    service.hold.page.html = renewed(service.hold.page);
  }
  defaults.page_html = renewed(service_of_ingresses(config, defaults).hold.page);
}

std::optional<std::string> read_admin_token(const config::Admin& admin) {
  return admin.token_file ? std::optional(read_token_file(*admin.token_file)) : std::nullopt;
}

}  // namespace

certs::Inspection inspect_surroundings(const config::Config& config,
                                       const config::Defaults& defaults) {
  certs::Inspection inspection = certs::inspect(config, std::chrono::system_clock::now(),
                                                backend_tls_of_ingresses(config, defaults));
  try {
    read_admin_token(config.admin);
  } catch (const std::runtime_error& error) {
    inspection.unusable.emplace(error.what());
  }
  for (const config::Service& service : config.services) {
    if (const auto message = activator::missing_source(service)) {
      inspection.unusable.emplace(*message);
    }
  }
  return inspection;
}

Setup prepare(const Settings& settings, const config::Config* running,
              const certs::Keyring& keyring) {
  const config::Config& config = *settings.config;
  Setup setup{.settings = settings,
              .keys = keyring.draft(config, backend_tls_of_ingresses(config, settings.defaults))};
  setup.settings.admin_token = read_admin_token(config.admin);
  for (const config::Listener& listener : config.listeners) {
    if (running == nullptr ||
        std::ranges::count(running->listeners, listener.address, &config::Listener::address) == 0) {
      setup.new_addresses[listener.address] = resolve_now(listener.address).front();
    }
  }
  if (running == nullptr || running->log.access != config.log.access ||
      running->log.access_file != config.log.access_file) {
    setup.access_log = proxy::AccessLog::open(config.log);
  }
  return setup;
}

Setup prepare_renewal(const Settings& running, const certs::Keyring& keyring,
                      certs::FileFaults& faults, CredentialFaults& credentials) {
  config::Config config = *running.config;
  Setup setup{
      .settings = running,
      .keys = keyring.draft(config, backend_tls_of_ingresses(config, running.defaults), &faults)};
  try {
    setup.settings.admin_token = read_admin_token(config.admin);
  } catch (const std::runtime_error& error) {
    faults.emplace(*config.admin.token_file, error.what());
  }
  renew_pages(config, setup.settings.defaults, faults);
  credentials = renew_credentials(config, setup.settings.defaults);
  setup.settings.config = std::make_shared<const config::Config>(std::move(config));
  return setup;
}

}  // namespace rouse::app
