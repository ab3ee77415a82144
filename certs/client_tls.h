#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "base/non_copyable.h"
#include "certs/ssl.h"
#include "certs/subject_names.h"
#include "certs/wall_clock.h"
#include "config/model/protocol.h"

namespace rouse::certs {

class SessionCache;

// Whom to believe. It is dear to load, so services share it. For any thread.
class Trust : NonCopyable {
 public:
  struct Anyone {};

  // The authorities in `ca`, or else the system's. Throws std::runtime_error, which names the file.
  explicit Trust(const std::optional<std::filesystem::path>& ca);
  // These authorities alone, and so nobody if there are none.
  explicit Trust(const std::vector<X509Ptr>& authorities);
  explicit Trust(Anyone /*tag*/);

  // Takes the authorities of `newer`, which nobody else may be using, for later sessions.
  void renew(Trust& newer);
  // How often it has been renewed. A session that is made afterwards is of this one or a later one.
  [[nodiscard]] uint64_t edition() const { return edition_; }
  [[nodiscard]] SslPtr new_session() const;

 private:
  mutable std::mutex mutex_;
  ContextPtr context_;
  std::atomic<uint64_t> edition_ = 0;
};

// The TLS to one service's backends. It resumes its own sessions, and no other's. For any thread.
class ClientTls {
 public:
  // `server_name` is as config::Service::server_name() gives it. With `names`, it is only the SNI.
  ClientTls(std::shared_ptr<const Trust> trust, std::optional<std::string> server_name,
            std::shared_ptr<const SubjectNames> names = nullptr, WallClock clock = wall_time);

  // In the connect state, without a BIO. Null if memory has run out. When the handshake fails,
  // SSL_get_verify_result() tells what was wrong with the certificate. A tunnel has no protocol.
  [[nodiscard]] SslPtr new_session(const Ip& backend,
                                   std::optional<config::Protocol> protocol) const;

 private:
  [[nodiscard]] bool name_server(SSL* session, const std::string& name) const;

  std::shared_ptr<const Trust> trust_;
  std::optional<std::string> server_name_;
  std::shared_ptr<const SubjectNames> names_;
  std::shared_ptr<SessionCache> sessions_;
};

}  // namespace rouse::certs
