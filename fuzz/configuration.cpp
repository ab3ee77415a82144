#include <string>

#include "base/text/printable.h"
#include "config/load/load.h"
#include "config/load/print.h"
#include "config/model/service.h"
#include "fuzz/corpus.h"
#include "fuzz/fence.h"
#include "fuzz/target.h"

namespace rouse::fuzz {

// Loading starts, dials and resolves nothing.
void configuration(std::string_view input) {
  static const std::filesystem::path file = corpus_folder() / "files/rouse.yaml";
  const ReadObserver fence = fence_reads_into(file.parent_path());

  config::Loaded loaded =
      config::load_text(std::string(input), file,
                        [](const std::filesystem::path& folder, const std::string& /*pattern*/) {
                          refuse_outside(file.parent_path(), folder / "");
                        });
  for (const std::string& message : loaded.messages) {
    require(message.starts_with(file.parent_path().string()) && printable(message) == message,
            "a message is one printable line that names the file", message);
  }
  if (!loaded.config) {
    require(!loaded.messages.empty(), "a refusal says why");
    return;
  }

  const std::string printed = config::to_yaml(*loaded.config, loaded.defaults);
  const config::Loaded again = config::load_text(printed, file);
  require(again.config.has_value(), "what is printed can be loaded",
          again.messages.empty() ? "" : printed + again.messages.front());
  require(config::to_yaml(*again.config, again.defaults) == printed, "it prints the same", printed);

  // A service that is not scaled has no use for these, so they are not printed.
  for (config::Service& service : loaded.config->services) {
    if (!service.scaled()) {
      service.scale = {};
      service.ready = {};
      service.busy = {};
    }
  }
  require(again.config == loaded.config, "it has the same settings", printed);
}

}  // namespace rouse::fuzz
