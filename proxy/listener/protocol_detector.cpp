#include "proxy/listener/protocol_detector.h"

#include <algorithm>
#include <string>
#include <utility>

#include "activator/gate/caller_check.h"
#include "base/log/log.h"
#include "base/net/socket.h"
#include "base/text/text.h"
#include "certs/client_certificate.h"
#include "config/model/config.h"
#include "proxy/http1/client_connection.h"
#include "proxy/http2/client_connection.h"
#include "proxy/listener/proxy_protocol.h"
#include "proxy/tcp/tunnel.h"
#include "proxy/tls/tls_channel.h"

namespace rouse::proxy {
namespace {

constexpr Duration longest_certificate_wait = 30s;
constexpr size_t longest_server_name = 255;

// A method begins with a letter, and blank lines may come before it.
bool may_begin_http(char first) {
  return (to_lower(first) >= 'a' && to_lower(first) <= 'z') || first == '\r' || first == '\n';
}

// A new pod is mostly known within a second or two. Whoever waits for longer must cost little.
Duration next_verdict_after(Duration waited) {
  return waited < 4s ? std::clamp<Duration>(waited / 4, 2ms, 20ms) : Duration(250ms);
}

Reception::Kind first_reception_at(const Server& server) {
  const config::Listener& listener = server.listener();
  if (!listener.gateway_port.empty()) {
    return server.acceptor().receive(listener.gateway_port, std::nullopt).kind;
  }
  return listener.tcp ? Reception::Kind::tunnel : Reception::Kind::http;
}

}  // namespace

ProtocolDetector::ProtocolDetector(Server& server, Descriptor socket, const SocketAddress& from,
                                   Quota::Share place)
    : server_(server),
      link_{.channel = std::make_unique<Socket>(server.loop(), std::move(socket),
                                                static_cast<Handler&>(*this)),
            .place = std::move(place)},
      client_info_{.listener = &server.listener(), .port = from.port},
      timer_(server.loop(), [this] { on_timer(); }),
      accepted_at_(server.loop().now()),
      reception_(first_reception_at(server)) {
  if (is_private()) {
    identify(from.ip, false);
    awaiting_ = Awaiting::verdict;
    link_.channel->pause();
    timer_.start_soon();
    return;
  }
  timer_.start(server.config().timeouts.request_head);
  identify(from.ip, true);
  if (!server.listener().proxy_protocol || !client_info_.trusted) {
    await_first_bytes();
  }
}

void ProtocolDetector::drain(Drain cause) {
  drain_ = std::max(cause, drain_.value_or(cause));
  const bool is_tunnel =
      reception_ == Reception::Kind::tunnel && awaiting_ == Awaiting::first_bytes;
  if (cause == Drain::urgent && !is_tunnel && awaiting_ != Awaiting::handshake &&
      awaiting_ != Awaiting::verdict) {
    timer_.start(drain_grace);
  }
}

Holding ProtocolDetector::holding() const {
  return {.client = client_info_.ip, .bytes = link_.channel->buffered_bytes()};
}

void ProtocolDetector::identify(const Ip& client, bool may_be_trusted) {
  client_info_.ip = link_.client = client;
  client_info_.text = client.text();
  client_info_.trusted = may_be_trusted && std::ranges::any_of(server_.config().trusted_proxies,
                                                               [&client](const Cidr& range) {
                                                                 return range.contains(client);
                                                               });
}

void ProtocolDetector::check_caller() {
  using enum activator::CallerCheck::Standing;
  activator::CallerCheck* callers = server_.acceptor().callers();
  const std::string& port = server_.listener().private_port;
  const auto verdict = callers != nullptr
                           ? callers->judge(port, server_.listener().address.port, client_info_.ip)
                           : activator::CallerCheck::Verdict{.standing = refused};
  const Duration waited = server_.loop().now() - accepted_at_;
  if (verdict.standing == admitted || verdict.standing == member) {
    client_info_.member = verdict.standing == member;
    client_info_.admitted_at = server_.loop().now();
    // A pool may open connections long before it needs them.
    timer_.start(drain_ == Drain::urgent ? drain_grace : server_.config().timeouts.client_idle);
    await_first_bytes();
    link_.channel->resume();
  } else if (verdict.standing == unknown && waited < verdict.timeout) {
    timer_.start(std::min(next_verdict_after(waited), verdict.timeout - waited));
  } else {
    if (callers != nullptr) {
      callers->note_refusal(port, client_info_.ip, verdict.reason);
    }
    refuse();
  }
}

void ProtocolDetector::refuse() {
  link_.channel->reset_on_close();
  finish();
}

size_t ProtocolDetector::on_bytes(std::string_view bytes) {
  if (awaiting_ == Awaiting::proxy_header) {
    return read_proxy_header(bytes);
  }
  if (awaiting_ == Awaiting::close) {
    return bytes.size();
  }
  using enum Reception::Kind;
  // That a Service's port speaks HTTP is a guess, and its pods may take TLS there.
  if (reception_ == tunnel || (is_private() && !may_begin_http(bytes.front()))) {
    hand_over<tcp::ClientTunnel>("");
  } else if (reception_ == refusal) {
    refuse();
  } else if (reception_ == by_name && bytes.front() == tls_handshake_record) {
    choose_gateway_listener(bytes);
  } else if (server_.tls() && bytes.front() == tls_handshake_record) {
    detect_tls(bytes);
  } else {
    detect_plain(bytes);
  }
  return 0;
}

size_t ProtocolDetector::read_proxy_header(std::string_view bytes) {
  const ProxyHeader header = parse_proxy_header(bytes);
  if (header.verdict == ProxyHeader::Verdict::invalid) {
    server_.warn(
        fmt::format("closed a connection from {}, which is in trusted_proxies but sent no "
                    "valid PROXY protocol header",
                    client_info_.text));
    finish();
  } else if (header.verdict == ProxyHeader::Verdict::valid) {
    // Such a proxy passes the client's own headers on, so its being trusted says nothing of them.
    identify(header.client.value_or(client_info_.ip), header.client.has_value());
    await_first_bytes();
    if (bytes.size() > header.size) {
      on_bytes(bytes.substr(header.size));
    }
  }
  return header.size;
}

void ProtocolDetector::await_first_bytes() {
  awaiting_ = Awaiting::first_bytes;
  // A tunnel's server may be the one to speak first.
  if (reception_ == Reception::Kind::tunnel || reception_ == Reception::Kind::refusal) {
    timer_.start_soon();
  }
}

void ProtocolDetector::detect_tls(std::string_view bytes) {
  if (server_.acceptor().has_passthrough() || server_.tls()->awaits_any_certificate()) {
    const auto name = hello_.server_name(bytes);
    if (!name) {
      return;
    }
    if (server_.acceptor().passes_through(*name)) {
      hand_over<tcp::ClientTunnel>(*name);
      return;
    }
    if (!hello_.asks_for_challenge() && server_.tls()->awaits_certificate(*name)) {
      awaiting_ = Awaiting::certificate;
      awaited_name_ = *name;
      awaited_until_ = server_.loop().now() + longest_certificate_wait;
      link_.channel->pause();
      timer_.start(5ms);
      return;
    }
  }
  begin_handshake(server_.tls());
}

void ProtocolDetector::choose_gateway_listener(std::string_view bytes) {
  const auto name = hello_.server_name(bytes);
  if (!name) {
    return;
  }
  if (name->size() <= longest_server_name && is_authority(*name)) {
    client_info_.server_name = *name;
  }
  Reception reception =
      server_.acceptor().receive(server_.listener().gateway_port, client_info_.server_name);
  reception_ = reception.kind;
  if (reception.tls) {
    begin_handshake(std::move(reception.tls));
  } else if (reception_ == Reception::Kind::tunnel) {
    hand_over<tcp::ClientTunnel>(std::string(client_info_.server_name));
  } else {
    Log().debug("refused a connection from {} to {}, where nothing serves \"{}\"",
                client_info_.text, server_.listener().gateway_port, client_info_.server_name);
    refuse();
  }
}

// Its host's first certificate is seconds away, and the one that stands in would be refused.
void ProtocolDetector::await_certificate() {
  const Duration left = awaited_until_ - server_.loop().now();
  if (left > 0s && server_.tls()->awaits_certificate(awaited_name_)) {
    timer_.start(std::clamp<Duration>((longest_certificate_wait - left) / 4, 5ms, 500ms));
  } else {
    timer_.start(server_.config().timeouts.request_head);
    begin_handshake(server_.tls());
  }
}

void ProtocolDetector::begin_handshake(std::shared_ptr<const certs::ServerTls> server_tls) {
  awaiting_ = Awaiting::handshake;
  if (drain_ == Drain::urgent) {  // The grace is for a client that says nothing.
    timer_.start(server_.config().timeouts.request_head);
  }
  server_tls_ = std::move(server_tls);
  auto tls =
      std::make_unique<TlsChannel>(server_.loop(), std::move(link_.channel),
                                   server_tls_->new_session(this), static_cast<Handler&>(*this));
  tls_ = tls.get();
  link_.channel = std::move(tls);
}

void ProtocolDetector::on_connected() {
  if (certs::answers_challenge(tls_->session())) {
    awaiting_ = Awaiting::close;
    link_.channel->end_output();
    return;
  }
  client_info_.secure = true;
  client_info_.certificate = certs::ClientCertificate::of(tls_->session());
  if (reception_ == Reception::Kind::tunnel) {
    hand_over<tcp::ClientTunnel>(std::string(client_info_.server_name));
  } else if (tls_->chose_http2()) {
    hand_over<http2::ClientConnection>();
  } else {
    hand_over<http1::ClientConnection>();
  }
}

void ProtocolDetector::detect_plain(std::string_view bytes) {
  constexpr std::string_view http2_start = "PRI * HTTP/2.0";
  if (bytes.starts_with(http2_start)) {
    hand_over<http2::ClientConnection>();
  } else if (!http2_start.starts_with(bytes)) {
    hand_over<http1::ClientConnection>();
  }
}

template <typename Successor, typename... Args>
void ProtocolDetector::hand_over(Args&&... args) {
  timer_.stop();
  auto& successor = server_.connections().add<Successor>(
      server_, std::move(link_), std::move(client_info_), std::forward<Args>(args)...);
  if (drain_) {
    successor.drain(*drain_);
  }
  server_.connections().retire(*this);
}

void ProtocolDetector::on_timer() {
  if (awaiting_ == Awaiting::verdict) {
    check_caller();
    return;
  }
  if (awaiting_ == Awaiting::certificate) {
    await_certificate();
    return;
  }
  if (reception_ == Reception::Kind::tunnel && awaiting_ == Awaiting::first_bytes) {
    hand_over<tcp::ClientTunnel>("");
    return;
  }
  if (reception_ == Reception::Kind::refusal) {
    refuse();
    return;
  }
  if (drain_ != Drain::urgent) {
    server_.note_cut(is_private() ? Cut::client_idle : Cut::request_head,
                     "a connection without a request", client_info_);
  }
  finish();
}

void ProtocolDetector::on_error(const Channel::Error& error) {
  Log().debug("lost a new connection from {}: {}", client_info_.text, error.cause);
  finish();
}

void ProtocolDetector::finish() {
  timer_.stop();
  link_.channel->close();
  server_.connections().retire(*this);
}

}  // namespace rouse::proxy
