#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "base/non_copyable.h"
#include "base/time/time.h"
#include "certs/identity.h"

namespace rouse::certs::acme {

// How a host's last order went. It is stored, so that a restart does not end a wait.
struct LastOrder {
  std::chrono::sys_seconds at;
  unsigned failures = 0;  // In a row.
  std::string error;
  std::chrono::seconds wait{};         // rouse's own back-off.
  std::chrono::seconds retry_after{};  // The CA's.
  bool pauses_ca = false;              // `retry_after` holds for the CA's other hosts too.

  bool operator==(const LastOrder&) const = default;
};

// One CA's files, which several processes may share:
//
//   ROOT/v1/NAME-HASH/account.pem
//   ROOT/v1/NAME-HASH/hosts/HOST/certificate.pem   the key and its chain, so they change as one
//   ROOT/v1/NAME-HASH/hosts/HOST/last-order.json
//
// Every call may block, and throws std::runtime_error if the file system refuses. A damaged file
// counts as missing. That is logged, and one with a key is renamed and never overwritten.
class Store {
 public:
  // Until it is destroyed, or its process dies.
  class Lock : NonCopyable {
   public:
    explicit Lock(Descriptor file) : file_(std::move(file)) {}
    ~Lock();

   private:
    Descriptor file_;
  };

  struct Contents {
    std::shared_ptr<const Identity> identity;
    LastOrder last_order;
  };

  // $XDG_STATE_HOME/rouse/acme. Throws if the environment names no such place.
  static std::filesystem::path usual_root();

  Store(const std::filesystem::path& root, std::string_view directory);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] Contents load(const std::string& host) const;
  // Creates it if there is none.
  [[nodiscard]] KeyPtr account_key() const;

  // Null if another has it. Only its holder may save.
  [[nodiscard]] std::shared_ptr<Lock> lock(const std::string& host) const;
  void save(const std::string& host, const Identity& identity) const;
  void save(const std::string& host, const LastOrder& last_order) const;

 private:
  [[nodiscard]] std::filesystem::path folder_of(const std::string& host) const {
    return folder_ / "hosts" / host;
  }

  std::filesystem::path folder_;
};

}  // namespace rouse::certs::acme
