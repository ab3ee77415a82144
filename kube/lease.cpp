#include "kube/lease.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/log/log.h"
#include "kube/json_text.h"

namespace rouse::kube {
namespace {

// The API takes exactly six decimals.
std::string micro_time() {
  std::string text = timestamp(std::chrono::system_clock::now());
  return text.insert(text.size() - 1, "000");
}

}  // namespace

Lease::News::News(Lease& lease)
    : Watch(lease.client_, resources::leases.named(lease.name_), lease.namespace_name_, {}),
      lease_(lease) {}

Lease::Lease(Client& client, std::string namespace_name, std::string name, std::string identity,
             std::function<void()> on_change, Timing timing)
    : client_(client),
      namespace_name_(std::move(namespace_name)),
      name_(std::move(name)),
      identity_(std::move(identity)),
      on_change_(std::move(on_change)),
      timing_(timing) {
  next_step_.start_soon();
}

std::string Lease::holder() const { return client_.loop().now() < expires_ ? holder_ : ""; }

void Lease::step() {
  if (holder_ == identity_ && !version_.empty()) {
    write(Request::Verb::patch);
  } else {
    call_ =
        client_.send(request(Request::Verb::get), [this](const Reply& reply) { on_read(reply); });
  }
}

// News only moves the next read, so a watch that is late, silent or refused changes no outcome.
void Lease::on_news(const Json& lease) {
  if (!next_step_.running() || holder_ == identity_ ||
      lease["spec"]["holderIdentity"].text() == identity_) {
    return;
  }
  learn(lease);
  next_step_.start(holder().empty() ? Duration::zero() : 2 * timing_.retry);
}

void Lease::on_read(const Reply& reply) {
  if (reply.error && reply.error->status == 404) {
    // Whoever held one that has been deleted finds that out only at its next renewal.
    if (holder_ == identity_ || holder().empty()) {
      write(Request::Verb::create);
      return;
    }
  } else if (reply.error) {
    fail(*reply.error);
    return;
  } else {
    learn(reply.body);
    if (holder_ == identity_ || holder().empty()) {
      write(Request::Verb::patch);
      return;
    }
    hold_until({});
  }
  next_step_.start(timing_.retry);
}

void Lease::write(Request::Verb verb) {
  const std::string time = micro_time();
  nlohmann::json spec{{"holderIdentity", identity_},
                      {"leaseDurationSeconds", timing_.duration.count()},
                      {"renewTime", time}};
  if (holder_ != identity_) {
    spec["acquireTime"] = time;
    spec["leaseTransitions"] = transitions_ + 1;
  }
  const std::string version = verb == Request::Verb::create ? "" : version_;
  Request write = request(verb);
  write.body =
      json_text({{"metadata", {{"name", name_}, {"resourceVersion", version}}}, {"spec", spec}});
  call_ = client_.send(std::move(write), [this, sent = client_.loop().now()](const Reply& reply) {
    if (reply.error) {
      fail(*reply.error);
      return;
    }
    learn(reply.body);
    hold_until(sent + timing_.renew_deadline);
    next_step_.start(timing_.retry);
  });
}

void Lease::learn(const Json& lease) {
  const Json spec = lease["spec"];
  version_ = lease["metadata"]["resourceVersion"].text();
  transitions_ = spec["leaseTransitions"].number().value_or(0);
  last_error_.clear();
  const bool same_holder =
      std::exchange(holder_, spec["holderIdentity"].text()) == spec["holderIdentity"].text();
  if (std::exchange(renewal_, spec["renewTime"].text()) != spec["renewTime"].text() ||
      !same_holder) {
    expires_ = client_.loop().now() + spec["leaseDurationSeconds"].number().value_or(0) * 1s;
  }
}

void Lease::fail(const Error& error) {
  version_.clear();
  if (error.status != 409 && std::exchange(last_error_, error.message) != error.message) {
    Log().warn("the Lease {}/{} is out of reach: {}", namespace_name_, name_, error.message);
  }
  next_step_.start(timing_.retry);
}

void Lease::hold_until(Instant time) {
  held_until_ = time;
  expiry_.start_at(held() ? time : end_of_time);
  if (std::exchange(told_held_, held()) != held()) {
    on_change_();
  }
}

// A renewal may be on its way, so the version is read once more.
void Lease::release() {
  if (std::exchange(released_, true)) {
    return;
  }
  next_step_.stop();
  call_.reset();
  hold_until({});
  if (holder_ != identity_) {
    return;
  }
  call_ = client_.send(request(Request::Verb::get), [this](const Reply& reply) {
    learn(reply.body);
    Request patch = request(Request::Verb::patch);
    patch.body = json_text(
        {{"metadata", {{"resourceVersion", version_}}}, {"spec", {{"holderIdentity", nullptr}}}});
    call_ = holder_ != identity_
                ? nullptr
                : client_.send(std::move(patch), [this](const Reply&) { call_.reset(); });
  });
}

Request Lease::request(Request::Verb verb) const {
  return {.verb = verb,
          .resource = resources::leases,
          .namespace_name = namespace_name_,
          .name = verb == Request::Verb::create ? "" : name_,
          .timeout = released_ ? timing_.retry : timing_.renew_deadline / 2};
}

}  // namespace rouse::kube
