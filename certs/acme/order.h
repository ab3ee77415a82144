#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time/backoff.h"
#include "certs/acme/challenges.h"
#include "certs/acme/messages.h"
#include "certs/acme/session.h"

namespace rouse::certs::acme {

// One attempt at one host's certificate (RFC 8555, 7.4). A failed challenge spoils the CA's order,
// so it places another for each further type of challenge. Destroying it gives up.
class Order : NonCopyable {
 public:
  using Outcome = std::variant<std::shared_ptr<const Identity>, Failure>;

  struct Details {
    Ca ca;
    Signer signer;  // Without an account, that is looked up or created first.
    std::string host;
    std::vector<ChallengeType> challenges;
    std::function<void()> on_account;      // Once account() is known.
    std::function<void(Outcome)> on_done;  // Neither callback may destroy the order.
  };

  Order(Io& io, Challenges& challenges, Details details);

  [[nodiscard]] const std::string& account() const { return session_.signer().account; }

 private:
  void open_account();
  void on_account(const Session::Reply& reply);
  void place();
  void read_order_after(Duration delay);
  void on_order(const Session::Reply& reply);
  void read_authorization_after(Duration delay);
  void on_authorization(const Session::Reply& reply);
  void answer(const AuthorizationMessage& authorization);
  void on_challenge_failed(const std::string& cause);
  void finalize(const std::string& url);
  void download(const std::string& url);
  void on_failure(Failure failure);
  void finish(Outcome outcome);

  // What belongs to one of the CA's orders.
  struct Placed {
    std::string url;
    std::string authorization;
    std::optional<ChallengeType> challenge;
    Instant validation_deadline;
    bool authorized = false;
    unsigned finalizations = 0;
    unsigned rereads = 0;  // After a fault. Each allows one more finalization.
    Backoff polls{100ms, 5s};
  };

  Io& io_;
  Challenges& challenges_;
  Details details_;  // Its `challenges` are those not yet tried.
  Session session_;
  DirectoryMessage directory_;
  bool account_reopened_ = false;
  Placed placed_;
  std::optional<Challenges::Posted> answer_;
  std::string failed_challenges_;
  KeyPtr key_;
  Timer deadline_;
};

}  // namespace rouse::certs::acme
