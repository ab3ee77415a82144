#include "config/cluster/annotations.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/files/file.h"
#include "base/text/text.h"
#include "config/model/driver.h"
#include "fuzz/target.h"
#include "fuzz/tenant.h"

namespace rouse::fuzz {

// The input is "KEY=VALUE;KEY=VALUE...", each key without "rouse/".
void annotations(std::string_view input) {
  using config::Annotation;
  using config::Settings;
  static const config::AnnotationReader reader(controller_file().defaults,
                                               controller_file().config->cluster);
  const ReadObserver observer([](const auto& file) { fail("no file is read", file.string()); });

  std::vector<Annotation> given;
  while (!input.empty()) {
    std::string_view value = take_until(input, ';');
    const std::string_view key = trim(take_until(value, '='));
    given.push_back({.key = std::string(key), .value = std::string(value)});
  }
  const Settings settings = reader.read(given);
  check_tenants_service(settings.service);
  const auto& driver = std::get<config::Kubernetes>(settings.service.driver);
  require(driver.namespace_name == "default" && driver.service == "any" && !driver.port &&
              settings.service.routes.empty(),
          "an annotation cannot choose whose requests go where");

  require(std::ranges::none_of(settings.remarks, &Settings::Remark::closes) ||
              !settings.closed_by.empty(),
          "a remark that says so closes the routes");
  if (const auto& auth = settings.annotated->auth) {
    require(!(auth->basic && auth->basic->users.file) && !(auth->keys && auth->keys->keys.file) &&
                !(auth->client_certificate && auth->client_certificate->ca.file),
            "a tenant's credentials come from no file");
    require(!auth->forward || auth->forward->of_tenant, "a tenant's auth URL is known as one");
  }
  for (const Settings::Remark& remark : settings.remarks) {
    const std::string_view section = config::section_of(given[remark.annotation].key);
    require(!remark.ignored || remark.closes ||
                (section != "allow" && section != "deny" && section != "auth"),
            "no guard is left out while its routes stay open", remark.message);
  }

  std::vector<Annotation> sound;
  for (size_t index = 0; index < given.size(); ++index) {
    const auto ignores_it = [index](const Settings::Remark& remark) {
      return remark.annotation == index && remark.ignored;
    };
    if (std::ranges::none_of(settings.remarks, ignores_it)) {
      sound.push_back(given[index]);
    }
  }
  if (sound.size() < given.size()) {
    Settings without = reader.read(sound);
    require(std::ranges::none_of(without.remarks, &Settings::Remark::ignored),
            "one look tells of every fault");
    without.service.tenancy = settings.service.tenancy;
    if (settings.service.scale.retention == never && !settings.service.scale.last_retention) {
      without.service.scale.retention = never;
      without.service.scale.last_retention.reset();
    }
    require(without.service == settings.service && without.route == settings.route &&
                *without.annotated == *settings.annotated,
            "a faulty annotation does nothing, except to keep the workload running");
  }
}

}  // namespace rouse::fuzz
