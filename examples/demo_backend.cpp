// The backend of `./dev run`: an HTTP server on $PORT that says how long it has been up.

#include <fmt/core.h>
#include <llhttp.h>
#include <sys/socket.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/descriptor.h"
#include "base/net/address.h"
#include "base/text/text.h"
#include "base/time/time.h"

namespace rouse {
namespace {

struct Client {
  Descriptor socket;
  Instant started;
};

int answer(llhttp_t* parser) {
  const auto& client = *static_cast<Client*>(parser->data);
  const std::string body =
      fmt::format("Hello from process {}, which rouse woke {} ago.\n", ::getpid(),
                  describe(std::chrono::steady_clock::now() - client.started));
  const std::string response =
      fmt::format("HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\r\n{}",
                  body.size(), parser->method == HTTP_HEAD ? "" : body);
  const bool sent = ::send(client.socket.get(), response.data(), response.size(), MSG_NOSIGNAL) > 0;
  return sent && llhttp_should_keep_alive(parser) != 0 ? HPE_OK : HPE_PAUSED;
}

void serve(Client client) {
  const llhttp_settings_t settings{.on_message_complete = answer};
  llhttp_t parser{};
  llhttp_init(&parser, HTTP_REQUEST, &settings);
  parser.data = &client;
  std::array<char, 16384> bytes{};
  for (;;) {
    const ssize_t count = ::read(client.socket.get(), bytes.data(), bytes.size());
    if (count <= 0 || llhttp_execute(&parser, bytes.data(), static_cast<size_t>(count)) != HPE_OK) {
      return;
    }
  }
}

// Returns only if a system call fails.
void listen_on(uint16_t port) {
  const Instant started = std::chrono::steady_clock::now();
  NativeAddress address = SocketAddress{.ip = Ip::loopback_v4(), .port = port}.native();
  const Descriptor listener(::socket(AF_INET, SOCK_STREAM, 0));
  if (!listener || ::bind(listener.get(), address.get(), address.size) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    return;
  }
  while (Descriptor socket{::accept(listener.get(), nullptr, nullptr)}) {
    std::thread(serve, Client{.socket = std::move(socket), .started = started}).detach();
  }
}

}  // namespace
}  // namespace rouse

int main() {
  const char* text = std::getenv("PORT");
  const auto port = rouse::parse_number<uint16_t>(text != nullptr ? text : "");
  if (!port) {
    fmt::print(stderr, "demo_backend: set PORT to the port to listen on\n");
    return 2;
  }
  rouse::listen_on(*port);
  std::perror("demo_backend");
  return 1;
}
