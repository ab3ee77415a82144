#include "certs/acme/managed_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <utility>
#include <variant>

#include "base/log/log.h"

namespace rouse::certs::acme {
namespace {

constexpr Duration wait_for_other_process = 2s;
constexpr Duration wait_for_store_repair = 5min;

}  // namespace

template <typename Result>
void ManagedHost::in_store(Stage stage,
                           std::function<Result(const Store&, const std::string& host)> work,
                           std::function<void(Result)> on_done) {
  struct Box {
    std::optional<Result> result;
    std::string fault;
  };
  const auto box = std::make_shared<Box>();
  stage_ = stage;
  store_work_ = io_.offload(
      // The lock must last as long as the work, even if this is destroyed meanwhile.
      [box, job = std::move(work), store = store_, host = subject_.host, lock = lock_]() mutable {
        try {
          box->result = job(store, host);
        } catch (const std::exception& error) {
          box->fault = error.what();
        }
        lock.reset();
      },
      [this, box, done = std::move(on_done)] {
        if (box->result) {
          done(*std::exchange(box->result, std::nullopt));
        } else {
          rest(box->fault);
        }
      });
}

ManagedHost::ManagedHost(Io& io, Challenges& challenges, Store store, Subject subject,
                         std::function<void()> on_change)
    : io_(io),
      challenges_(challenges),
      store_(std::move(store)),
      subject_(std::move(subject)),
      on_change_(std::move(on_change)) {
  in_store<Store::Contents>(Stage::loading, &Store::load, [this](const Store::Contents& contents) {
    adopt(contents);
    rest();
    if (last_order_.failures > 0) {
      Log().warn("{}", status(io_.wall_time(), due()).why);
    }
  });
}

void ManagedHost::renew(const Ca& ca, const std::vector<ChallengeType>& challenges,
                        std::string account) {
  details_ = {.ca = ca,
              .signer = {.account = std::move(account)},
              .host = subject_.host,
              .challenges = challenges,
              .on_account = on_change_,
              .on_done = [this](Order::Outcome outcome) { on_outcome(std::move(outcome)); }};
  using Locked = std::pair<std::shared_ptr<Store::Lock>, Store::Contents>;
  in_store<Locked>(
      Stage::locking,
      [](const Store& store, const std::string& host) {
        const auto lock = store.lock(host);
        return lock ? Locked(lock, store.load(host)) : Locked();
      },
      [this](Locked locked) {
        lock_ = std::move(locked.first);
        store_pause_ = lock_ ? Pause() : Pause(io_.wall_time(), wait_for_other_process);
        if (lock_) {
          adopt(locked.second);
        }
        if (lock_ && unsaved_) {
          save();
        } else if (due() <= io_.wall_time()) {
          begin_order();
        } else {
          rest();
        }
      });
}

void ManagedHost::abandon() {
  if (stage_ == Stage::locking || stage_ == Stage::ordering) {
    store_work_.reset();
    rest();
  }
}

void ManagedHost::shorten_backoff() {
  backoff_.cut_to(shortest_order_wait);
  store_pause_ = {};
}

void ManagedHost::follow_clock(WallTime now) {
  for (Pause* pause : {&backoff_, &retry_after_, &store_pause_}) {
    pause->follow_clock(now);
  }
}

WallTime ManagedHost::due() const {
  if (unsaved_) {
    return store_pause_.until();
  }
  return std::max({renewal_, backoff_.until(), retry_after_.until(), store_pause_.until()});
}

WallTime ManagedHost::ca_paused_until() const {
  return last_order_.pauses_ca ? retry_after_.until() : WallTime();
}

void ManagedHost::adopt(const Store::Contents& contents) {
  if (contents.identity && !unsaved_) {
    set_identity(contents.identity);
  }
  if (std::exchange(stored_order_, contents.last_order) != contents.last_order) {
    set_last_order(contents.last_order);
  }
  // A crash may have come between saving the certificate and saving the order's success.
  if (renewal_ > io_.wall_time()) {
    last_order_.failures = 0;
  }
}

void ManagedHost::set_identity(std::shared_ptr<const Identity> identity) {
  identity_ = std::move(identity);
  validity_ = validity_of(*identity_);
  renewal_ = renewal_time(subject_.host, *validity_);
}

void ManagedHost::set_last_order(const LastOrder& last_order) {
  last_order_ = last_order;
  backoff_ = {last_order.at, last_order.wait};
  retry_after_ = {last_order.at, last_order.retry_after};
  follow_clock(io_.wall_time());
}

void ManagedHost::begin_order() {
  LastOrder interrupted =
      record_of({.cause = "rouse stopped during the last order", .costly = true});
  if (interrupted.failures == 1) {  // One upgrade or restart is no crash loop.
    interrupted.wait = 0s;
  }
  in_store<KeyPtr>(
      Stage::ordering,
      [interrupted](const Store& store, const std::string& host) {
        KeyPtr key = store.account_key();
        store.save(host, interrupted);
        return key;
      },
      [this, interrupted](KeyPtr key) {
        stored_order_ = interrupted;
        store_fault_.clear();
        Log().info("ordering a certificate for {} from {}", subject_.host, subject_.directory);
        details_.signer.key = std::move(key);
        order_.emplace(io_, challenges_, std::exchange(details_, {}));
      });
}

void ManagedHost::on_outcome(Order::Outcome outcome) {
  const WallTime now = io_.wall_time();
  if (auto* identity = std::get_if<std::shared_ptr<const Identity>>(&outcome)) {
    set_identity(std::move(*identity));
    unsaved_ = true;
    if (renewal_ > now) {
      set_last_order(
          {.at = std::chrono::floor<std::chrono::seconds>(now), .wait = shortest_order_wait});
    } else {  // Without a back-off, it would be ordered again and again.
      set_last_order(record_of({.cause = "the new certificate is already due for renewal; is this "
                                         "machine's clock right?",
                                .costly = true}));
    }
  } else {
    set_last_order(record_of(std::get<Failure>(outcome)));
  }
  save();
  on_change_();
}

LastOrder ManagedHost::record_of(const Failure& failure) const {
  const unsigned failures = last_order_.failures + 1;
  return {.at = std::chrono::ceil<std::chrono::seconds>(io_.wall_time()),
          .failures = failures,
          .error = failure.cause,
          .wait = wait_after_failures(subject_.host, failures, failure.costly, validity_),
          .retry_after = std::chrono::ceil<std::chrono::seconds>(failure.retry_after),
          .pauses_ca = failure.of_ca};
}

void ManagedHost::save() {
  in_store<LastOrder>(
      Stage::saving,
      [identity = unsaved_ ? identity_ : nullptr, record = last_order_](const Store& store,
                                                                        const std::string& host) {
        if (identity) {
          store.save(host, *identity);
        }
        store.save(host, record);
        return record;
      },
      [this](LastOrder record) {
        stored_order_ = std::move(record);
        unsaved_ = false;
        rest();
        if (const Status now = status(io_.wall_time(), due()); now.error.empty()) {
          Log().info("{}", now.why);
        } else {
          Log().error("{}", now.why);
        }
      });
}

void ManagedHost::rest(std::string store_fault) {
  stage_ = Stage::idle;
  order_.reset();
  lock_.reset();
  const bool is_news = store_fault != store_fault_;
  store_fault_ = std::move(store_fault);
  if (!store_fault_.empty()) {
    store_pause_ = {io_.wall_time(), wait_for_store_repair};
    if (is_news) {
      Log().error("{}", status(io_.wall_time(), due()).why);
    }
  }
  on_change_();
}

Certificates::Entry ManagedHost::entry(WallTime now, WallTime next) const {
  const bool comes_soon = !idle() || next <= now + wait_for_other_process;
  return {.identity = identity_,
          .awaited = comes_soon && store_fault_.empty() && (!validity_ || validity_->until <= now)};
}

Status ManagedHost::status(WallTime now, WallTime next) const {
  Status status{.host = subject_.host, .directory = subject_.directory};
  if (last_order_.failures > 0) {
    status.error = last_order_.error;
  }
  if (!store_fault_.empty()) {
    status.error += (status.error.empty() ? "" : "; ") + store_fault_;
  } else if (status.error.empty() && idle() && renewal_ <= now && next > now + 1min) {
    status.error = "the CA has asked rouse to wait";
  }

  status.why = fmt::format("{} has no certificate from ACME", subject_.host);
  if (validity_) {
    status.expires = validity_->until;
    const bool valid = validity_->until > now;
    status.state = valid ? Status::State::valid : Status::State::ordering;
    status.why = fmt::format("the certificate for {} {} {}", subject_.host,
                             valid ? "is valid until" : "expired on", date_of(validity_->until));
  }
  if (!status.error.empty()) {
    status.state = Status::State::failing;
    status.why += fmt::format("{}: {}", validity_ ? ", and renewal is failing" : "", status.error);
  }
  if (idle()) {
    status.next_order = std::max(next, now);
    status.why += fmt::format("; the next {} is at {}", status.error.empty() ? "order" : "try",
                              date_of(*status.next_order));
    if (next == backoff_.until() && next > std::max(retry_after_.until(), now + 2min)) {
      status.why += ", or after a reload";
    }
  } else {
    status.why += "; an order is under way";
  }
  return status;
}

}  // namespace rouse::certs::acme
