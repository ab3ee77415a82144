#include "proxy/exchange/worker_context.h"

#include <algorithm>
#include <optional>

#include "config/model/config.h"
#include "proxy/filters/access/client_certificate.h"

namespace rouse::proxy {
namespace {

std::optional<activator::Mishap> mishap_of(Reason reason) {
  using activator::Mishap;
  switch (reason) {
    case Reason::backend_timeout:
      return Mishap::timed_out;
    case Reason::backend_error:
      return Mishap::broken;
    case Reason::forbidden:
      return Mishap::forbidden;
    case Reason::unauthorized:
      return Mishap::unauthorized;
    case Reason::rate_limited:
      return Mishap::rate_limited;
    case Reason::too_large:
      return Mishap::too_large;
    default:
      return std::nullopt;
  }
}

}  // namespace

WorkerContext::WorkerContext(Loop& loop, SharedState& shared, const certs::Keyring& keyring,
                             AccessLog& access_log)
    : shared_(shared),
      access_log_(access_log),
      upstreams_(loop, keyring, shared.blocked_backends),
      filter_locals_(loop, *this, upstreams_.backends(), shared, keyring),
      mirrors_(upstreams_, shared.buffers),
      exchanges_(loop),
      dismissal_timer_(loop, [this] { dismiss_idle(); }) {
  shared.on_crowded.subscribe(loop, [this] {
    exchanges_.for_each([this](Exchange& exchange) { exchange.end_if_client_is_slow(timeouts_); });
  });
}

void WorkerContext::configure(const config::Config& config) {
  timeouts_ = config.timeouts;
  // What is read ahead is then held, and must leave most of that room to other requests.
  shared_.read_ahead.set_limit(std::min(config.limits.held_bytes, shared_.buffers.bytes() / 2) / 8);
  shared_.scan_room.fit_into(shared_.buffers.bytes());
  upstreams_.set_header_bytes(config.limits.header_bytes);
}

RequestHandler& WorkerContext::accept(StreamPtr stream, ClientInfo& connection) {
  return exchanges_.add(*this, std::move(stream), connection);
}

std::vector<const certs::ClientAuthority*> WorkerContext::client_authorities(
    const config::Listener& listener, std::string_view server_name) const {
  const RouteTable& table = *router_.table;
  const std::vector<const Route*> routes =
      listener.gateway_port.empty()
          ? table.certificate_routes(server_name)
          : table.find_gateway_port(listener.gateway_port).certificate_routes(server_name);
  std::vector<const certs::ClientAuthority*> authorities;
  for (const Route* route : routes) {
    ClientCertificateAuth::collect_authority(route->filters, authorities);
  }
  return authorities;
}

void WorkerContext::expire_all() {
  exchanges_.for_each([](Exchange& exchange) { exchange.expire(); });
  mirrors_.drop_all();
}

void WorkerContext::dismiss_idle() {
  exchanges_.for_each([](Exchange& exchange) { exchange.dismiss_if_idle(); });
  dismissal_timer_.start(250ms);
}

void WorkerContext::report_backend_error(const config::Service& service, const Request& request,
                                         std::string_view cause) {
  if (warnings_.allows(loop().now())) {
    Log(service.name).warn("the backend failed {}: {}", request.describe(), cause);
  }
}

void WorkerContext::note_cut(Cut cut, const Request& request, const activator::Gate* gate) {
  shared_.cuts.note(cut, request.describe(), loop().now(),
                    gate != nullptr ? gate->settings().name : "");
}

void WorkerContext::record(const Outcome& outcome, activator::Gate* gate) {
  const Request& request = outcome.request;
  activator::RequestTally& tally = gate != nullptr ? gate->requests() : unrouted_;
  tally.count({.code = activator::RequestTally::code_of(outcome.status()),
               .reason = facts_of(outcome.reason).name,
               .count = 1});
  if (const auto mishap = mishap_of(outcome.reason); mishap && gate != nullptr) {
    gate->note_mishap(*mishap);
  }
  if (outcome.was_held) {
    tally.hold.observe(outcome.held);
  }
  if (request.record.backend && !request.is_tunnel() && outcome.status() != 101) {
    tally.duration.observe(outcome.duration - outcome.held);
  }
  if (access_log_.enabled()) {
    access_log_.write(outcome, gate != nullptr ? std::string_view(gate->settings().name) : "");
  }
}

}  // namespace rouse::proxy
