#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <utility>

#include "activator/peers/signature.h"
#include "app/admin/local_users.h"
#include "base/net/address.h"
#include "proxy/http/head.h"
#include "proxy/http/local_response.h"

namespace rouse::app {

// Who may use /v1 at all. Without a token, some of it is only for operators too.
class AdminAccess {
 public:
  struct Verdict {
    std::optional<proxy::LocalResponse> refusal;
    // If the request has one, its body must match it, and the answer must be signed with it.
    std::optional<activator::Signature> signature;
  };

  void set_token(std::optional<std::string> token) { token_ = std::move(token); }
  void set_address(const SocketAddress& address);
  [[nodiscard]] bool has_token() const { return token_.has_value(); }

  [[nodiscard]] Verdict check(const proxy::Head& request, Instant now);
  // Unset unless the client is a known user of this machine, who speaks for nobody else.
  [[nodiscard]] std::optional<uid_t> user_of(const proxy::Head& request,
                                             const SocketAddress& client) const;

 private:
  [[nodiscard]] Verdict check_token(const proxy::Head& request, Instant now);
  [[nodiscard]] bool listens_at(const std::string& authority);

  std::optional<std::string> token_;
  SocketAddress address_;
  std::optional<uid_t> unmapped_user_ = id_of_the_unmapped("uid");
  std::string own_authority_;  // The last for which listens_at() held.
  activator::ReplayGuard replays_;
};

}  // namespace rouse::app
