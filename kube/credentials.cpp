#include "kube/credentials.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "base/text/secrets.h"
#include "base/text/text.h"
#include "kube/json.h"
#include "kube/values.h"

namespace rouse::kube {
namespace {

constexpr Duration renewal_period = 1min;
// Longer than a watch lasts, so that even an idle rouse renews in time.
constexpr Duration renewal_lead = 6min;
constexpr Duration plugin_time_limit = 1min;
constexpr size_t plugin_errors_shown = 500;

// The first second of the year 1 is Go's time that was never set.
std::optional<Duration> time_until(const std::string& expiry) {
  const auto time = parse_rfc3339(expiry);
  if (!time) {
    return std::nullopt;
  }
  if (time == parse_rfc3339("0001-01-01T00:00:00Z")) {
    return never;
  }
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  return std::clamp<std::chrono::seconds>(*time - now, 0s, std::chrono::years(1));
}

}  // namespace

Credentials::Credentials(Loop& loop, const Access& access,
                         std::function<void(const std::string&)> on_renewed)
    : loop_(loop),
      files_(access.identity),
      plugin_(access.exec),
      on_renewed_(std::move(on_renewed)) {
  if (!plugin_) {
    identity_ = files_.read();
    renew_at_ = after(loop_.now(), files_.any() ? renewal_period : never);
    expires_at_ = end_of_time;
  }
}

const Identity* Credentials::current() {
  const Instant now = loop_.now();
  if (now >= std::min(renew_at_, expires_at_) && !reading_ && !plugin_deadline_.running()) {
    plugin_ ? run_plugin() : read_files();
  }
  return now < expires_at_ ? &identity_ : nullptr;
}

bool Credentials::rejected(unsigned serial) {
  const bool renewable = plugin_ || files_.any();
  if (renewable && serial == serial_) {
    expires_at_ = {};
  }
  return renewable;
}

void Credentials::read_files() {
  const auto read = [files = files_]() -> Renewal {
    try {
      return {.identity = files.read()};
    } catch (const std::runtime_error& error) {
      return {.error = error.what()};
    }
  };
  reading_.emplace(loop_, read, [this](Renewal renewal) { finish(std::move(renewal)); });
}

void Credentials::run_plugin() {
  try {
    child_.emplace(loop_, plugin_->invocation,
                   [this](const Child::Result& result) { finish(read_plugin_result(result)); });
    plugin_error_ = fmt::format("the exec plugin {} did not finish in {}",
                                plugin_->invocation.arguments.front(), describe(plugin_time_limit));
    plugin_deadline_.start(plugin_time_limit);
  } catch (const std::system_error& error) {
    plugin_error_ = trim(fmt::format("exec plugin: {}. {}", error.what(), plugin_->install_hint));
    plugin_deadline_.start_soon();
  }
}

// The plugin's standard output holds the secret, so no error quotes it.
Credentials::Renewal Credentials::read_plugin_result(const Child::Result& result) const {
  const auto failure = [this](std::string_view problem) -> Renewal {
    return {.error = fmt::format("the exec plugin {} {}", plugin_->invocation.arguments.front(),
                                 problem)};
  };
  if (!result.status.success()) {
    const SecretFilter secrets(plugin_->invocation.environment());
    const std::string errors =
        without_secrets(secrets.hide(trim(result.errors))).substr(0, plugin_errors_shown);
    return failure(fmt::format("{}{}{}", result.status.text(), errors.empty() ? "" : ": ", errors));
  }
  const Json status = Json::parse(result.output)["status"];
  Identity identity{.token = status["token"].text(),
                    .certificate = status["clientCertificateData"].text(),
                    .key = status["clientKeyData"].text()};
  if (identity.token.empty() && (identity.certificate.empty() || identity.key.empty())) {
    return failure("printed no ExecCredential with a token or a certificate and key");
  }
  const Json expiry = status["expirationTimestamp"];
  const std::optional<Duration> lifetime = expiry ? time_until(expiry.text()) : never;
  if (!lifetime) {
    return failure("printed an expirationTimestamp that is not an RFC 3339 time");
  }
  // The clocks may disagree, so one that seems to have expired is still tried.
  return {.identity = std::move(identity), .lifetime = std::max<Duration>(*lifetime, 1s)};
}

void Credentials::finish(Renewal renewal) {
  const Instant now = loop_.now();
  renew_at_ = now + renewal_period;
  if (renewal.error.empty()) {
    identity_ = std::move(renewal.identity);
    ++serial_;
    expires_at_ = after(now, renewal.lifetime);
    if (plugin_) {
      renew_at_ = std::max(renew_at_, expires_at_ - renewal_lead);
    }
  }
  reading_.reset();
  child_.reset();
  plugin_deadline_.stop();
  on_renewed_(renewal.error);
}

}  // namespace rouse::kube
