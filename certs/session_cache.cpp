#include "certs/session_cache.h"

#include <openssl/ssl.h>

#include <algorithm>
#include <chrono>

#include "certs/expiry.h"

// OpenSSL spoils a session once it is used, or if its connection is not shut down. So sessions go
// into the cache and out of it as copies.
namespace rouse::certs {

// The connection owns it, since it may outlast its ClientTls.
struct SessionCache::Attachment {
  std::shared_ptr<SessionCache> cache;
  Scope scope;
  WallTime began;
  WallTime offer_good_until;
};

void SessionCache::FreeSession::operator()(SSL_SESSION* session) const {
  SSL_SESSION_free(session);
}

int SessionCache::attachment_slot() {
  static const int slot = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr, [](void*, void* kept, CRYPTO_EX_DATA*, int, long, void*) {
        delete static_cast<Attachment*>(kept);
      });
  return slot;
}

const SessionCache::Attachment* SessionCache::attachment_of(const SSL* connection) {
  return static_cast<const Attachment*>(SSL_get_ex_data(connection, attachment_slot()));
}

void SessionCache::enable_for(SSL_CTX* context) {
  SSL_CTX_set_session_cache_mode(
      context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL | SSL_SESS_CACHE_NO_AUTO_CLEAR);
  SSL_CTX_sess_set_new_cb(context, [](SSL* connection, SSL_SESSION* session) {
    if (const Attachment* attachment = attachment_of(connection)) {
      attachment->cache->keep(connection, session, *attachment);
    }
    return 0;  // It has taken no reference.
  });
}

bool SessionCache::attach(SSL* connection, const Scope& scope) {
  auto* attachment = new Attachment{.cache = shared_from_this(), .scope = scope, .began = clock_()};
  if (SSL_set_ex_data(connection, attachment_slot(), attachment) != 1) {
    delete attachment;
    return false;
  }
  const std::scoped_lock lock(mutex_);
  if (!latest_.session || latest_.scope != scope || attachment->began >= latest_.good_until) {
    return true;
  }
  attachment->offer_good_until = latest_.good_until;
  const SessionPtr copy(SSL_SESSION_dup(latest_.session.get()));
  return copy && SSL_set_session(connection, copy.get()) == 1;
}

void SessionCache::note_failed_handshake(const SSL* connection) {
  if (const Attachment* attachment = attachment_of(connection)) {
    attachment->cache->replace({});
  }
}

void SessionCache::keep(const SSL* connection, const SSL_SESSION* session,
                        const Attachment& attachment) {
  using Calendar = std::chrono::system_clock;
  WallTime good_until = attachment.offer_good_until;
  if (SSL_session_reused(connection) != 1) {
    good_until =
        Calendar::from_time_t(std::min(Calendar::to_time_t(attachment.began + lifetime),
                                       earliest_expiry(SSL_get0_verified_chain(connection))));
  }
  replace({.session = SessionPtr(SSL_SESSION_dup(session)),
           .scope = attachment.scope,
           .good_until = good_until});
}

void SessionCache::replace(Entry entry) {
  const std::scoped_lock lock(mutex_);
  latest_ = std::move(entry);
}

}  // namespace rouse::certs
