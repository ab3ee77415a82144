#include "kube/client.h"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "base/net/address.h"
#include "base/text/text.h"

namespace rouse::kube {
namespace {

constexpr size_t reply_limit = size_t{128} << 20;
// Short, so that a server which drops packets while it is down is found soon after it is back.
constexpr Duration api_connect_timeout = 4s;

HttpRequest common_request(const Access& access) {
  std::string_view rest = access.server;
  const std::string scheme = to_lower(take_until(rest, ':'));
  rest.remove_prefix(std::min<size_t>(2, rest.size()));
  const std::string authority(rest.substr(0, rest.find('/')));
  const std::string_view prefix = rest.substr(authority.size());
  const bool tls = scheme == "https";
  auto address = HostPort::parse(authority);
  if (!address) {
    address = HostPort::parse(authority + (tls ? ":443" : ":80"));
  }
  // A password there would get into every message that names the server.
  if (!address || authority.find('@') != std::string::npos || (!tls && scheme != "http")) {
    throw std::runtime_error("the API server's address is not like https://HOST:PORT");
  }
  const auto ip = Ip::parse(address->host);
  const bool local = ip ? ip->is_loopback() : address->host == "localhost";
  const bool has_secret =
      access.exec || access.identity.any() || !access.identity.fixed.token.empty();
  if (!tls && !local && has_secret) {
    throw std::runtime_error("credentials would go in the clear to " + access.server +
                             "; use https");
  }

  HttpRequest request{.url = fmt::format("{}://{}{}", scheme, authority, prefix),
                      .headers = {"Accept: application/json", "User-Agent: rouse"},
                      .tls = {.verify = !access.insecure, .ca = access.ca},
                      .proxy = access.proxy,
                      .proxy_from_environment = !local,
                      .connect_timeout = api_connect_timeout,
                      .response_limit = reply_limit};
  if (tls && !access.tls_server_name.empty()) {
    // libcurl verifies the name in the URL.
    const HostPort named{.host = access.tls_server_name, .port = address->port};
    request.url = fmt::format("https://{}{}", named.text(), prefix);
    request.connect_to = address->text();
    request.headers.push_back("Host: " + authority);
  }
  return request;
}

// Only a peer that the cluster's own authority vouches for may see rouse's credentials.
std::optional<HttpRequest> common_kubelet_request(const Access& access) {
  if (access.insecure || access.ca.empty()) {
    return std::nullopt;
  }
  return HttpRequest{.url = "https://",
                     .headers = {"User-Agent: rouse"},
                     .tls = {.verify = true, .ca = access.ca},
                     .connect_timeout = api_connect_timeout};
}

}  // namespace

struct Client::Exchange {
  Request request;
  OnReply on_reply;
  HttpClient::OnData on_data;
  bool repeated = false;
  HttpClient::Call http;
  std::unique_ptr<Timer> deadline;
};

Client::Client(Loop& loop, HttpClient& http, const Access& access)
    : loop_(loop),
      http_(http),
      server_(access.server),
      common_(common_request(access)),
      common_for_kubelets_(common_kubelet_request(access)),
      credentials_(loop, access, [this](const std::string& error) { on_renewed(error); }) {}

Client::Call Client::send(Request request, OnReply on_reply, HttpClient::OnData on_data) {
  auto call = std::make_shared<Exchange>(Exchange{.request = std::move(request),
                                                  .on_reply = std::move(on_reply),
                                                  .on_data = std::move(on_data)});
  start(call);
  return call;
}

void Client::start(const Call& call) {
  const Request& request = call->request;
  if (request.kubelet && !common_for_kubelets_) {
    give_up_after(call, 0s, "a kubelet cannot be verified without the cluster's authority");
    return;
  }
  const Identity* identity = credentials_.current();
  if (identity == nullptr) {
    waiting_.push_back(call);
    return;
  }
  HttpRequest http = request.kubelet ? *common_for_kubelets_ : common_;
  http.url += (request.kubelet ? request.kubelet->text() : "") + request.target();
  if (request.relayed) {
    // HttpClient's own limit would end the connection, and with it every watch.
    give_up_after(
        call, request.timeout,
        fmt::format("cannot {}: no answer in {}", request.text(), describe(request.timeout)));
  } else {
    http.timeout = request.timeout;
  }
  http.tls.certificate = identity->certificate;
  http.tls.key = identity->key;
  if (!identity->token.empty()) {
    http.headers.push_back("Authorization: Bearer " + identity->token);
  }
  if (request.verb == Request::Verb::patch) {
    http.method = "PATCH";
    http.headers.emplace_back("Content-Type: application/merge-patch+json");
  } else if (request.verb == Request::Verb::apply) {
    http.method = "PATCH";
    http.headers.emplace_back("Content-Type: application/apply-patch+yaml");
  } else if (request.verb == Request::Verb::create || request.verb == Request::Verb::erase) {
    http.method = request.verb == Request::Verb::create ? "POST" : "DELETE";
    http.headers.emplace_back("Content-Type: application/json");
  }
  http.body = request.body;
  auto on_done = [this, exchange = std::weak_ptr(call), serial = credentials_.serial()](
                     const HttpResponse& response) { finish(exchange.lock(), serial, response); };
  call->http = http_.send(http, std::move(on_done), call->on_data);
}

void Client::give_up_after(const Call& call, Duration wait, std::string message) {
  auto give_up = [exchange = std::weak_ptr(call), message = std::move(message)] {
    const Call late = exchange.lock();
    late->http = {};
    late->on_reply({.error = Error{.message = message}});
  };
  call->deadline = std::make_unique<Timer>(loop_, std::move(give_up));
  call->deadline->start(wait);
}

void Client::finish(const Call& call, unsigned identity_serial, const HttpResponse& response) {
  const Request& request = call->request;
  call->deadline.reset();
  // The refusal may be of the second copy, and due to the first.
  if (response.resent && !request.body.empty() && response.status / 100 == 4) {
    call->on_reply(
        {.error = Error{.message = fmt::format("cannot {}: the answer was lost", request.text())}});
    return;
  }
  // A kubelet may be set to take no tokens at all, which is no reason to renew one.
  if (response.status == 401 && !request.kubelet && !std::exchange(call->repeated, true) &&
      credentials_.rejected(identity_serial)) {
    start(call);
    return;
  }
  Reply reply{.body = Json::parse(response.body)};
  if (response.error != HttpResponse::Error::none) {
    const std::string peer = request.kubelet ? "the kubelet at " + request.kubelet->text()
                                             : "the API server at " + server_;
    reply.error = {.message = fmt::format("cannot reach {}: {}", peer, response.error_text)};
  } else if (response.status / 100 != 2) {
    reply.error = explain(request, response.status, reply.body["message"].text());
    reply.error->retry_after = response.retry_after;
  } else if (request.plain_text) {
    reply.text = response.body;
  } else if (!reply.body && !call->on_data) {
    reply.error = {.message =
                       fmt::format("cannot {}: the answer is not JSON, or has too many values",
                                   request.text())};
  }
  if (reply.error) {
    reply.error->unreadable = response.status / 100 == 2;
  }
  call->on_reply(std::move(reply));
}

void Client::on_renewed(const std::string& error) {
  for (const auto& entry : std::exchange(waiting_, {})) {
    if (const Call call = entry.lock(); call && error.empty()) {
      start(call);
    } else if (call) {
      call->on_reply({.error = Error{.status = 401, .message = error, .unsent = true}});
    }
  }
}

}  // namespace rouse::kube
