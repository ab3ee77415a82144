#include "config/controller/preview/manifests.h"

#include <stdexcept>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/printable.h"
#include "config/controller/preview/preview.h"
#include "fuzz/target.h"
#include "fuzz/tenant.h"

namespace rouse::fuzz {

void manifests(std::string_view input) {
  using config::Preview;
  config::Manifests objects;
  try {
    objects = config::read_manifests(input);
  } catch (const std::runtime_error& error) {
    require(printable(error.what()) == error.what(), "a refusal is printable", error.what());
    return;
  }
  const size_t count = objects.ingresses.size();
  const std::vector<Preview> previews = config::preview_ingresses(
      std::move(objects), *controller_file().config, controller_file().defaults);
  require(previews.size() == count, "each Ingress gets a verdict");
  for (const Preview& preview : previews) {
    require(preview.reasons.empty() == (preview.verdict == Preview::Verdict::same),
            "exactly what is not the same has a reason", preview.ingress.text());
  }
}

}  // namespace rouse::fuzz
