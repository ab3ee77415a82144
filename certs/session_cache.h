#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "base/net/address.h"
#include "base/non_copyable.h"
#include "certs/ssl.h"
#include "certs/wall_clock.h"

struct ssl_session_st;  // OpenSSL's SSL_SESSION.

namespace rouse::certs {

// The latest session of one ClientTls, for its next handshakes to resume. For any thread.
//
// A resumed handshake shows no certificate, and so stands on the checks of the last full one. That
// is why a cache is never shared, and why resuming does not make a session last longer.
class SessionCache : public std::enable_shared_from_this<SessionCache>, NonCopyable {
 public:
  // After a full handshake, unless a certificate of its chain expires sooner.
  static constexpr Duration lifetime = 1h;

  // What those checks depend on, beside what is fixed for a ClientTls.
  struct Scope {
    Ip backend;
    uint64_t trust_edition = 0;

    bool operator==(const Scope&) const = default;
  };

  explicit SessionCache(WallClock clock) : clock_(std::move(clock)) {}

  // Its connections then hand their sessions to the caches that they are attached to.
  static void enable_for(SSL_CTX* context);
  // Before the handshake. False if memory has run out.
  [[nodiscard]] bool attach(SSL* connection, const Scope& scope);
  // The backend may have choked on the session, so the next handshake is a full one.
  static void note_failed_handshake(const SSL* connection);

 private:
  struct FreeSession {
    void operator()(ssl_session_st* session) const;
  };
  using SessionPtr = std::unique_ptr<ssl_session_st, FreeSession>;

  struct Entry {
    SessionPtr session;
    Scope scope;
    WallTime good_until;
  };
  struct Attachment;

  static int attachment_slot();
  static const Attachment* attachment_of(const SSL* connection);
  void keep(const SSL* connection, const ssl_session_st* session, const Attachment& attachment);
  void replace(Entry entry);

  WallClock clock_;
  std::mutex mutex_;
  Entry latest_;
};

}  // namespace rouse::certs
