#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/non_copyable.h"
#include "certs/identity.h"

namespace rouse::certs::acme {

// What one certificate is for. Listeners with different CAs have one each for the same host.
struct Subject {
  std::string host;
  std::string directory;

  auto operator<=>(const Subject&) const = default;
};

// The certificates from ACME that are in service. The Manager writes them, and all workers read.
class Certificates : NonCopyable {
 public:
  struct Entry {
    std::shared_ptr<const Identity> identity;
    bool awaited = false;  // None is valid, and one should come soon.
  };

  void replace(std::map<Subject, Entry> entries);
  [[nodiscard]] Entry find(const Subject& subject) const;
  [[nodiscard]] bool awaits_any() const { return awaits_any_; }

 private:
  mutable std::mutex mutex_;
  std::map<Subject, Entry> entries_;
  std::atomic<bool> awaits_any_ = false;
};

}  // namespace rouse::certs::acme
