#pragma once

#include <optional>
#include <string>

#include "base/net/address.h"
#include "base/non_copyable.h"
#include "base/process/account.h"

namespace rouse::activator {

// With all that it holds, whoever owns it.
void remove_socket_folder(const char* folder);

// A path for one replica's Unix socket, or none. Its folder is new, so it holds no stale file, and
// only the replica's user may enter it. This is for the control loop alone.
class LocalSocket : NonCopyable {
 public:
  LocalSocket() = default;
  // Makes the folder. Throws std::system_error.
  explicit LocalSocket(const std::optional<Account>& account);
  // Takes over the folder() of another rouse, which may be empty for none.
  explicit LocalSocket(std::string folder);
  // Removes a folder that has never been in use.
  ~LocalSocket();

  explicit operator bool() const { return !folder_.empty(); }
  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] const std::string& path() const { return path_.text(); }
  [[nodiscard]] SocketAddress address() const { return SocketAddress::at(path_); }

  // The replica has started, and may outlive this rouse.
  void note_in_use() { unused_ = false; }
  // The replica has gone. Its supervisor removes the folder too, unless that was killed.
  void remove();

 private:
  std::string folder_;
  UnixPath path_;
  bool unused_ = false;
};

}  // namespace rouse::activator
