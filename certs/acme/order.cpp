#include "certs/acme/order.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "certs/issue.h"

namespace rouse::certs::acme {
namespace {

constexpr Duration longest_acme_order = 5min;
// Some CAs go on trying, and never call a challenge invalid.
constexpr Duration longest_validation = 90s;
constexpr unsigned most_order_rereads = 2;

std::vector<std::string> contacts_for(const Ca& ca) {
  return ca.email ? std::vector{"mailto:" + *ca.email} : std::vector<std::string>();
}

}  // namespace

Order::Order(Io& io, Challenges& challenges, Details details)
    : io_(io),
      challenges_(challenges),
      details_(std::move(details)),
      session_(io, details_.ca, details_.signer,
               [this](Failure failure) { on_failure(std::move(failure)); }),
      key_(new_key()),
      deadline_(io.clock(), [this] {
        on_failure({.cause = "the CA has not finished after " + describe(longest_acme_order)});
      }) {
  deadline_.start(longest_acme_order);
  session_.get("the directory", details_.ca.directory, [this](const Session::Reply& reply) {
    directory_ = read_directory(reply.body);
    session_.set_nonce_url(directory_.new_nonce);
    if (account().empty()) {
      open_account();
    } else {
      place();
    }
  });
}

// The CA gives the account that the key has, or else a new one. So its URL needs no storing, and
// a CA that has forgotten it needs no special care.
void Order::open_account() {
  nlohmann::json request{{"termsOfServiceAgreed", true}};
  if (details_.ca.email) {
    request["contact"] = contacts_for(details_.ca);
  }
  session_.set_account("");
  session_.post("the account", directory_.new_account, request.dump(),
                [this](const Session::Reply& reply) { on_account(reply); });
}

void Order::on_account(const Session::Reply& reply) {
  const AccountMessage message = read_account(reply.body);
  if (!message.valid) {
    on_failure({.cause = "the CA has closed the account", .problem = "unauthorized"});
    return;
  }
  session_.set_account(read_url(reply.location));
  details_.on_account();
  const std::vector<std::string> contacts = contacts_for(details_.ca);
  if (contacts.empty() || message.contacts == contacts) {
    place();
    return;
  }
  session_.post("the account's email", account(), nlohmann::json{{"contact", contacts}}.dump(),
                [this](const Session::Reply& /*reply*/) { place(); });
}

void Order::place() {
  answer_.reset();
  placed_ = {};
  nlohmann::json request;
  request["identifiers"].push_back({{"type", "dns"}, {"value", details_.host}});
  session_.post("the order", directory_.new_order, request.dump(),
                [this](const Session::Reply& reply) {
                  placed_.url = read_url(reply.location);
                  on_order(reply);
                });
}

void Order::read_order_after(Duration delay) {
  session_.read(
      "the order", placed_.url, [this](const Session::Reply& reply) { on_order(reply); }, delay);
}

void Order::on_order(const Session::Reply& reply) {
  const OrderMessage order = read_order(reply.body);
  if (order.status == Progress::valid) {
    download(order.certificate);
  } else if (order.status == Progress::ended) {
    on_failure({.cause = "the CA has dropped the order" +
                         (order.error ? ": " + order.error->text() : std::string())});
  } else if (order.status == Progress::pending && !placed_.authorized) {
    if (order.authorizations.size() != 1) {
      throw std::runtime_error("it does not have one authorization for its one host");
    }
    placed_.authorization = order.authorizations.front();
    read_authorization_after(0s);
  } else if (order.status == Progress::ready && placed_.finalizations <= placed_.rereads) {
    finalize(order.finalize);
  } else {
    read_order_after(std::max(placed_.polls.next(), reply.retry_after));
  }
}

void Order::read_authorization_after(Duration delay) {
  session_.read(
      "the authorization", placed_.authorization,
      [this](const Session::Reply& reply) { on_authorization(reply); }, delay);
}

void Order::on_authorization(const Session::Reply& reply) {
  const AuthorizationMessage authorization = read_authorization(reply.body);
  if (authorization.host != details_.host) {
    throw std::runtime_error(fmt::format("it is for \"{}\"", authorization.host));
  }
  if (authorization.status == Progress::valid) {
    answer_.reset();
    placed_.authorized = true;
    placed_.polls.reset();
    read_order_after(0s);
    return;
  }
  const bool ended = authorization.status == Progress::ended;
  if (!placed_.challenge) {
    if (ended) {
      throw std::runtime_error("it is invalid from the start");
    }
    answer(authorization);
    return;
  }
  if (!ended && io_.clock().now() < placed_.validation_deadline) {
    read_authorization_after(std::max(placed_.polls.next(), reply.retry_after));
    return;
  }
  const auto tried = std::ranges::find(authorization.challenges, *placed_.challenge,
                                       &AuthorizationMessage::Challenge::type);
  if (tried != authorization.challenges.end() && tried->error) {
    on_challenge_failed(tried->error->text());
  } else {
    on_challenge_failed(ended ? "the CA gives no reason"
                              : "no verdict after " + describe(longest_validation));
  }
}

void Order::answer(const AuthorizationMessage& authorization) {
  const auto& offered = authorization.challenges;
  constexpr auto type_of = &AuthorizationMessage::Challenge::type;
  std::erase_if(details_.challenges, [&](ChallengeType type) {
    return std::ranges::count(offered, type, type_of) == 0;
  });
  if (details_.challenges.empty()) {
    on_failure({.cause = "the CA offers no challenge that the listeners can answer"});
    return;
  }
  const auto& challenge = *std::ranges::find(offered, details_.challenges.front(), type_of);
  placed_.challenge = challenge.type;
  placed_.validation_deadline = io_.clock().now() + longest_validation;

  Challenges::Answer given{
      .host = details_.host,
      .token = challenge.token,
      .key_authorization = session_.signer().key_authorization(challenge.token)};
  if (challenge.type == ChallengeType::tls_alpn) {
    given.identity = std::make_shared<const Identity>(
        challenge_identity(given.host, given.key_authorization, io_.wall_time()));
  }
  answer_.emplace(challenges_, std::move(given));

  if (challenge.status != Progress::pending) {  // An earlier process had got this far.
    read_authorization_after(placed_.polls.next());
    return;
  }
  session_.post("the challenge", challenge.url, "{}", [this](const Session::Reply& reply) {
    read_authorization_after(std::max(placed_.polls.next(), reply.retry_after));
  });
}

void Order::on_challenge_failed(const std::string& cause) {
  failed_challenges_ += fmt::format("{}{} failed: {}", failed_challenges_.empty() ? "" : "; ",
                                    name_of(*placed_.challenge), cause);
  std::erase(details_.challenges, *placed_.challenge);
  if (details_.challenges.empty()) {
    finish(Failure{.cause = failed_challenges_, .costly = true});
  } else {
    place();
  }
}

void Order::finalize(const std::string& url) {
  ++placed_.finalizations;
  const nlohmann::json request{{"csr", base64url(certificate_request(details_.host, key_.get()))}};
  session_.post("the certificate request", url, request.dump(),
                [this](const Session::Reply& reply) { on_order(reply); });
}

void Order::download(const std::string& url) {
  session_.read("the certificate", url, [this](const Session::Reply& reply) {
    finish(std::make_shared<const Identity>(
        read_chain(reply.body, key_.get(), details_.host, io_.wall_time())));
  });
}

void Order::on_failure(Failure failure) {
  if (failure.problem == "accountDoesNotExist" && !directory_.new_account.empty() &&
      !std::exchange(account_reopened_, true)) {
    open_account();
    return;
  }
  // The certificate may exist, and a CA issues few for one name. "orderNotReady" comes if the HTTP
  // client has sent the request twice.
  if (placed_.finalizations > 0 && (failure.uncertain || failure.problem == "orderNotReady") &&
      failure.retry_after <= 1min && placed_.rereads++ < most_order_rereads) {
    read_order_after(std::max(placed_.polls.next(), failure.retry_after));
    return;
  }
  failure.costly = placed_.finalizations > 0 || !failed_challenges_.empty();
  if (failure.problem == "unauthorized" && account().empty()) {
    failure.cause += "; for a new account, remove account.pem from the store";
  }
  if (!failed_challenges_.empty()) {
    failure.cause = failed_challenges_ + "; then " + failure.cause;
  }
  finish(std::move(failure));
}

void Order::finish(Outcome outcome) {
  session_.cancel();
  deadline_.stop();
  answer_.reset();
  details_.on_done(std::move(outcome));
}

}  // namespace rouse::certs::acme
