#include "activator/drivers/local/local_socket.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace rouse::activator {
namespace {

constexpr std::string_view socket_folder_pattern = "/rouse-XXXXXX";
constexpr std::string_view socket_file_name = "/socket";

// Names are used again, since each new path is interned for good.
std::vector<std::string>& spare_socket_folders() {
  static std::vector<std::string> folders;
  return folders;
}

// TMPDIR may be closed to another user, or too long for a socket's path.
std::string home_of_socket_folders(bool for_another_user) {
  constexpr size_t longest =
      UnixPath::longest - socket_folder_pattern.size() - socket_file_name.size();
  const char* chosen = for_another_user ? nullptr : ::secure_getenv("TMPDIR");
  const std::string_view home = chosen != nullptr ? chosen : "";
  return std::string(home.starts_with('/') && home.size() <= longest ? home : "/tmp");
}

std::string make_private_folder(const std::string& home) {
  for (std::vector<std::string>& spare = spare_socket_folders(); !spare.empty();) {
    std::string folder = std::move(spare.back());
    spare.pop_back();
    if (folder.starts_with(home + "/rouse-") && ::mkdir(folder.c_str(), S_IRWXU) == 0) {
      return folder;
    }
  }
  std::string folder = home + std::string(socket_folder_pattern);
  if (::mkdtemp(folder.data()) == nullptr) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot make a folder for ${{SOCKET}} in {}", home));
  }
  return folder;
}

std::string make_socket_folder(const std::optional<Account>& account) {
  const bool for_another_user = account && account->uid != ::geteuid();
  std::string folder = make_private_folder(home_of_socket_folders(for_another_user));
  if (for_another_user && ::lchown(folder.c_str(), account->uid, account->gid) != 0) {
    const int error = errno;
    ::rmdir(folder.c_str());
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot give {} to {}", folder, account->name));
  }
  return folder;
}

}  // namespace

void remove_socket_folder(const char* folder) {
  // /tmp is sticky, so only the owner may remove it. Nor can its user change it meanwhile.
  if (::lchown(folder, ::geteuid(), ::getegid()) == 0) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }
}

LocalSocket::LocalSocket(const std::optional<Account>& account)
    : LocalSocket(make_socket_folder(account)) {
  unused_ = true;
}

LocalSocket::LocalSocket(std::string folder) : folder_(std::move(folder)) {
  if (!folder_.empty()) {
    // Another user could put a link there, to a socket that only rouse has the right to open. The
    // settings do not tell who that is, since they may have changed before an upgrade.
    struct stat found{};
    const bool of_another = ::lstat(folder_.c_str(), &found) == 0 && found.st_uid != ::geteuid();
    path_ = UnixPath(folder_ + std::string(socket_file_name),
                     of_another ? std::optional(found.st_uid) : std::nullopt);
  }
}

LocalSocket::~LocalSocket() {
  if (unused_) {
    remove();
  }
}

void LocalSocket::remove() {
  if (!folder_.empty()) {
    remove_socket_folder(folder_.c_str());
    spare_socket_folders().push_back(std::exchange(folder_, {}));
  }
}

}  // namespace rouse::activator
