#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "certs/acme/certificates.h"
#include "certs/acme/order.h"
#include "certs/acme/schedule.h"
#include "certs/acme/status.h"
#include "certs/acme/store.h"

namespace rouse::certs::acme {

// One host's certificate from one CA: what the store has of it, when it is due, and its renewal.
//
// A renewal locks the host in the store and reads it again, since another process may have been
// first. It then records a failure before it orders, so that a crash leaves a back-off behind.
class ManagedHost : NonCopyable {
 public:
  // It begins to read the store. `on_change` must not call back into it.
  ManagedHost(Io& io, Challenges& challenges, Store store, Subject subject,
              std::function<void()> on_change);

  // `account` is the URL that another order has just found, or empty.
  void renew(const Ca& ca, const std::vector<ChallengeType>& challenges, std::string account);
  // Gives up a renewal, unless its result is being saved.
  void abandon();
  // Somebody may have mended the cause of a failure. The CA's Retry-After still holds.
  void shorten_backoff();
  void follow_clock(WallTime now);

  [[nodiscard]] bool idle() const { return stage_ == Stage::idle; }
  [[nodiscard]] bool renewing() const { return !idle() && stage_ != Stage::loading; }
  [[nodiscard]] std::string account() const { return order_ ? order_->account() : ""; }
  [[nodiscard]] WallTime due() const;
  // Until when the CA has told this host to leave it alone altogether.
  [[nodiscard]] WallTime ca_paused_until() const;

  // `next` is when it may be renewed, by due() and the CA's pause.
  [[nodiscard]] Certificates::Entry entry(WallTime now, WallTime next) const;
  [[nodiscard]] Status status(WallTime now, WallTime next) const;

 private:
  enum class Stage : uint8_t { loading, idle, locking, ordering, saving };

  // Runs `work` off the loop. If that throws, the stage ends with a fault of the store.
  template <typename Result>
  void in_store(Stage stage, std::function<Result(const Store&, const std::string& host)> work,
                std::function<void(Result)> on_done);
  void adopt(const Store::Contents& contents);
  void set_identity(std::shared_ptr<const Identity> identity);
  void set_last_order(const LastOrder& last_order);
  void begin_order();
  void on_outcome(Order::Outcome outcome);
  [[nodiscard]] LastOrder record_of(const Failure& failure) const;
  void save();
  void rest(std::string store_fault = "");

  Io& io_;
  Challenges& challenges_;
  Store store_;
  Subject subject_;
  std::function<void()> on_change_;

  std::shared_ptr<const Identity> identity_;
  std::optional<Validity> validity_;
  WallTime renewal_;
  bool unsaved_ = false;  // The store lacks `identity_`.
  LastOrder last_order_;
  LastOrder stored_order_;  // As this process last saw it. Any other is another process's news.
  Pause backoff_;
  Pause retry_after_;
  Pause store_pause_;
  std::string store_fault_;

  Stage stage_ = Stage::loading;
  std::shared_ptr<Store::Lock> lock_;
  Order::Details details_;
  std::optional<Order> order_;
  Io::Pending store_work_;
};

}  // namespace rouse::certs::acme
