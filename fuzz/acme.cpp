#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/text/printable.h"
#include "base/text/text.h"
#include "certs/acme/order.h"
#include "certs/acme/testing.h"
#include "certs/issue.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

// "STATUS NONCE LOCATION RETRY-AFTER BODY", with "|" for a line break in the body.
std::optional<HttpResponse> ca_answer_in(std::string_view line) {
  const auto status = parse_number<uint16_t>(take_until(line, ' '));
  if (!status) {
    return std::nullopt;
  }
  HttpResponse response{.status = *status};
  response.headers["Replay-Nonce"] = take_until(line, ' ');
  response.headers["Location"] = take_until(line, ' ');
  if (const auto seconds = parse_number<uint16_t>(take_until(line, ' '))) {
    response.retry_after = *seconds * 1s;
  }
  response.body = line;
  std::ranges::replace(response.body, '|', '\n');
  return response;
}

}  // namespace

// Each line answers one request of an order.
void acme(std::string_view input) {
  namespace client = certs::acme;
  static const std::shared_ptr<EVP_PKEY> account_key = certs::new_key();
  client::FakeIo io;
  io.server = [&input](const HttpRequest& request) {
    require(request.url.starts_with("https://") && printable(request.url) == request.url,
            "every request goes to a plain https:// URL", request.url);
    return ca_answer_in(take_until(input, '\n'));
  };
  client::Challenges challenges;
  int ends = 0;
  const auto on_done = [&ends](const client::Order::Outcome& outcome) {
    ++ends;
    const auto* failure = std::get_if<client::Failure>(&outcome);
    require(failure != nullptr, "no certificate is taken that is for another key");
    require(!failure->cause.empty() && printable(failure->cause) == failure->cause,
            "the cause is printable", failure->cause);
  };
  const client::Order order(
      io, challenges,
      {.ca = {.directory = "https://ca.test/", .email = "me@a.test"},
       .signer = {.key = account_key},
       .host = "a.test",
       .challenges = {client::ChallengeType::http, client::ChallengeType::tls_alpn},
       .on_account = [] {},
       .on_done = on_done});
  io.fake_clock.advance(5min);
  require(ends == 1 && !io.fake_clock.has_timers(), "the order ends once, and in time");
  require(!challenges.identity_for("a.test") &&
              challenges.body_for("/.well-known/acme-challenge/t").value_or("").empty(),
          "no challenge is left behind");
}

}  // namespace rouse::fuzz
