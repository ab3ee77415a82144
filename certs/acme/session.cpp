#include "certs/acme/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text/printable.h"
#include "certs/acme/messages.h"
#include "certs/acme/schedule.h"

namespace rouse::certs::acme {
namespace {

constexpr unsigned most_bad_nonces = 10;
constexpr unsigned most_repeated_reads = 3;
constexpr Duration wait_to_repeat_read = 2s;
constexpr Duration unstated_rate_limit = 1h;

}  // namespace

Session::Session(Io& io, Ca ca, Signer signer, std::function<void(Failure)> on_failure)
    : io_(io),
      ca_(std::move(ca)),
      signer_(std::move(signer)),
      on_failure_(std::move(on_failure)),
      delay_(io.clock(), [this] { transmit(); }) {}

void Session::get(std::string_view what, std::string url, OnReply on_reply) {
  request_ = {.what = what, .url = std::move(url), .on_reply = std::move(on_reply)};
  delay_.start_soon();
}

void Session::post(std::string_view what, std::string url, std::string payload, OnReply on_reply) {
  get(what, std::move(url), std::move(on_reply));
  request_.payload = std::move(payload);
}

void Session::read(std::string_view what, std::string url, OnReply on_reply, Duration delay) {
  post(what, std::move(url), "", std::move(on_reply));
  delay_.start(delay);
}

void Session::cancel() {
  delay_.stop();
  call_.reset();
}

void Session::transmit() {
  const bool for_nonce = request_.payload && nonce_.empty();
  HttpRequest request = http_request(for_nonce ? nonce_url_ : request_.url);
  if (for_nonce) {
    request.method = "HEAD";
  } else if (request_.payload) {
    request.method = "POST";
    request.headers = {"Content-Type: application/jose+json"};
    request.body = signer_.sign(request_.url, std::exchange(nonce_, {}), *request_.payload);
  }
  call_ = io_.send(request, [this, for_nonce](HttpResponse response) {
    on_response(std::move(response), for_nonce);
  });
}

HttpRequest Session::http_request(const std::string& url) const {
  return {.url = url,
          .tls = {.ca = ca_.trust},
          .proxy_from_environment = !ca_.is_on_loopback(),
          .connect_timeout = 15s,
          .timeout = 30s,
          .response_limit = longest_message,
          .longest_retry_after = longest_order_wait,
          .wanted_headers = {"Replay-Nonce", "Location"}};
}

void Session::on_response(HttpResponse response, bool for_nonce) {
  if (const std::string& nonce = response.headers["Replay-Nonce"]; is_token(nonce)) {
    nonce_ = nonce;
  }
  if (response.error != HttpResponse::Error::none || response.status / 100 != 2) {
    on_fault(response);
  } else if (for_nonce && nonce_.empty()) {
    fail({.cause = "the CA gives no nonce"});
  } else if (for_nonce) {
    transmit();
  } else {
    const Request answered = std::exchange(request_, {});
    try {
      answered.on_reply({.body = std::move(response.body),
                         .location = std::move(response.headers["Location"]),
                         .retry_after = response.retry_after.value_or(0s)});
    } catch (const std::runtime_error& error) {
      fail({.cause =
                fmt::format("cannot use the CA's answer for {}: {}", answered.what, error.what())});
    }
  }
}

void Session::on_fault(const HttpResponse& response) {
  const bool answered = response.error == HttpResponse::Error::none;
  const Problem problem = read_problem(response.body).value_or(Problem());
  if (problem.type == "badNonce" && request_.bad_nonces++ < most_bad_nonces) {
    transmit();
    return;
  }
  const bool limited = response.status == 429 || problem.type == "rateLimited";
  const Duration retry_after = response.retry_after.value_or(limited ? unstated_rate_limit : 0s);
  const bool uncertain = !answered || response.status >= 500;
  // Giving up on a read could throw away a certificate that has been issued and counted.
  if (request_.payload == "" && (uncertain || limited) && retry_after <= 1min &&
      request_.faults++ < most_repeated_reads) {
    delay_.start(std::max(retry_after, wait_to_repeat_read));
    return;
  }
  Failure failure{.problem = problem.type,
                  .retry_after = retry_after,
                  .of_ca = response.status == 503 || signer_.account.empty(),
                  .uncertain = uncertain};
  if (!answered) {
    failure.cause = fmt::format("no answer from the CA for {}: {}", request_.what,
                                printable(response.error_text));
  } else {
    const std::string text = problem.text();
    failure.cause = fmt::format("the CA answers {} for {}{}{}", response.status, request_.what,
                                text.empty() ? "" : ": ", text);
  }
  fail(std::move(failure));
}

void Session::fail(Failure failure) {
  cancel();
  on_failure_(std::move(failure));
}

}  // namespace rouse::certs::acme
