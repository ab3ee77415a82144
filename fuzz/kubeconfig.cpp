#include "kube/kubeconfig.h"

#include <stdexcept>
#include <string>

#include "base/testing/folder.h"
#include "fuzz/fence.h"
#include "fuzz/target.h"

namespace rouse::fuzz {

// Reading runs no plugin and dials no server.
void kubeconfig(std::string_view input) {
  static TestFolder folder;
  static const std::filesystem::path token = folder.write("token", "secret");
  const std::filesystem::path file = folder.write("kubeconfig", input);
  const ReadObserver fence = fence_reads_into(folder.path());
  try {
    const kube::Access access = kube::read_kubeconfig({file}, std::nullopt);
    require(access.server.find("://") != std::string::npos && !access.server.ends_with('/'),
            "the server is a URL without a final slash", access.server);
    require(!access.insecure || access.ca.empty(), "an authority is never ignored");
    require(!access.exec || !access.exec->invocation.arguments.at(0).empty(),
            "a plugin has a command");
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();
    require(dynamic_cast<const std::system_error*>(&error) != nullptr ||
                message.find(folder.path().string()) != std::string_view::npos,
            "a refusal names the file", message);
  }
  std::filesystem::remove(file);  // Overwriting it would make some file systems wait for the disk.
}

}  // namespace rouse::fuzz
