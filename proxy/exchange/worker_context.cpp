#include "proxy/exchange/worker_context.h"

#include "proxy/http1/backend_connection.h"
#include "proxy/http2/backend_connection.h"
#include "proxy/tcp/tunnel.h"

namespace rouse::proxy {

WorkerContext::WorkerContext(Loop& loop, const certs::Keyring& keyring, AccessLog& access_log,
                             Quota& backend_quota)
    : keyring_(keyring),
      access_log_(access_log),
      backend_quota_(backend_quota),
      backend_connections_(loop),
      exchanges_(loop),
      dismissal_timer_(loop, [this] { dismiss_quiet(); }) {}

RequestHandler& WorkerContext::accept(StreamPtr stream, const ClientInfo& client_info) {
  return exchanges_.add(*this, std::move(stream), client_info);
}

void WorkerContext::expire_all() {
  exchanges_.for_each([](Exchange& exchange) { exchange.expire(); });
}

void WorkerContext::dismiss_quiet() {
  exchanges_.for_each([](Exchange& exchange) { exchange.dismiss_if_quiet(); });
  dismissal_timer_.start(250ms);
}

void WorkerContext::shed_slow_clients(const config::Timeouts& timeouts) {
  exchanges_.for_each(
      [&timeouts](Exchange& exchange) { exchange.end_if_client_is_slow(timeouts); });
}

StreamPtr WorkerContext::open_stream(const config::Service& service, activator::Backend& backend,
                                     const Head& request, StreamHandler& handler,
                                     BackendPool::Reuse reuse) {
  const auto dialer = [&](std::shared_ptr<const certs::ClientTls> tls) {
    return Dialer{.connections = backend_connections_,
                  .quota = backend_quota_,
                  .timeouts = service.timeouts,
                  .header_bytes = header_bytes_,
                  .address = backend.address(),
                  .tls = std::move(tls)};
  };
  if (request.version == Version::tcp) {
    return tcp::BackendTunnel::open(dialer(nullptr), handler);  // Its bytes go as they are.
  }
  auto& pool = backend.connections();
  if (!pool && backend.protocol() == config::Protocol::http2) {
    pool = std::make_unique<http2::Pool>(dialer(keyring_.service(service)));
  } else if (!pool) {
    pool = std::make_unique<http1::Pool>(dialer(keyring_.service(service)));
  }
  return static_cast<BackendPool&>(*pool).open(request, handler, reuse);
}

void WorkerContext::report_backend_error(const config::Service& service, const Head& request,
                                         std::string_view cause) {
  if (!warnings_.allows(loop().now())) {
    return;
  }
  const std::string what =
      request.version == Version::tcp
          ? "a tunnel"
          : fmt::format("{} {}", std::string_view(request.method), request.path().substr(0, 256));
  Log(service.name).warn("the backend failed {}: {}", what, cause);
}

}  // namespace rouse::proxy
