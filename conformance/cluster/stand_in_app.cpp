#include "conformance/cluster/stand_in_app.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <list>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/net/address.h"
#include "conformance/cluster/cluster.h"
#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/tls.h"

namespace rouse::conformance {

StandInApp::StandInApp(std::string name, Speaks speaks, Logic logic)
    : name_(std::move(name)),
      speaks_(speaks),
      logic_(std::move(logic)),
      socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  certificates_.issue({.name = name_, .hosts = "DNS:self-signed.test", .issuer = name_});
  NativeAddress address = SocketAddress{.ip = Ip::parse(node_ip).value()}.native();
  if (!socket_ || ::bind(socket_.get(), address.get(), address.size) < 0 ||
      ::listen(socket_.get(), SOMAXCONN) < 0 ||
      ::getsockname(socket_.get(), address.get(), &address.size) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on the node");
  }
  port_ = SocketAddress::from_native(address.get()).port;
  thread_ = std::jthread([this](const std::stop_token& stop) { accept_connections(stop); });
}

void StandInApp::accept_connections(const std::stop_token& stop) const {
  std::list<std::jthread> connections;
  for (pollfd watch{.fd = socket_.get(), .events = POLLIN}; !stop.stop_requested();) {
    if (::poll(&watch, 1, 20) > 0) {
      Descriptor socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      connections.emplace_back([this, connection = Connection(std::move(socket), never)]() mutable {
        try {
          serve(std::move(connection));
        } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the peer has left.
        }
      });
    }
  }
}

void StandInApp::serve(Connection connection) const {
  if (speaks_ == Speaks::grpc) {
    for (Http2 session(std::move(connection), Http2::Role::server);;) {
      const StreamId id = session.accept();
      Response response = answer(session.read_request(id));
      response.headers.push_back({"content-type", "application/grpc"});
      response.trailers = {{"grpc-status", "0"}};
      session.send(id, response);
    }
  }
  if (speaks_ == Speaks::https) {
    accept_tls(connection, certificates_, name_);
  }
  while (!connection.ends()) {
    connection.send(answer(connection.read_request()));
  }
}

Response StandInApp::answer(const Request& request) const {
  Response response{.headers = {{"x-app", name_}, {"x-target", request.target}},
                    .body = request.head};
  if (logic_) {
    logic_(request, response);
  }
  return response;
}

}  // namespace rouse::conformance
