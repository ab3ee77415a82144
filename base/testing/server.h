#pragma once

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <functional>
#include <list>
#include <string>
#include <system_error>
#include <vector>

#include "base/descriptor.h"
#include "base/event/poll.h"
#include "base/net/address.h"
#include "base/text/text.h"

namespace rouse {

// An HTTP/1.1 server on a test's own loop, which says exactly what the test tells it to.
class ScriptedServer : NonCopyable {
  struct Connection;

 public:
  class Exchange {
   public:
    std::string method;
    std::string target;
    std::string head;
    std::string body;

    void write(std::string_view bytes) const {
      while (!bytes.empty()) {
        const ssize_t sent =
            ::send(connection_->fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        bytes.remove_prefix(sent < 0 ? bytes.size() : static_cast<size_t>(sent));
      }
    }
    // For more than the kernel takes at once: sends the start of `bytes`, and removes that.
    void write_some(std::string_view& bytes) const {
      const ssize_t sent = ::send(connection_->fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      bytes.remove_prefix(sent < 0 ? 0 : static_cast<size_t>(sent));
    }
    // Each of `headers` ends with CRLF.
    void reply(int status, std::string_view content = {}, std::string_view headers = {}) const {
      write(fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n{}\r\n{}", status, content.size(),
                        headers, content));
    }
    void begin_stream() const { write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); }
    // An empty chunk ends the stream.
    void chunk(std::string_view data) const {
      write(fmt::format("{:x}\r\n{}\r\n", data.size(), data));
    }
    void cut() const { connection_->close(); }
    [[nodiscard]] bool closed() const { return !connection_->fd; }

   private:
    friend class ScriptedServer;
    Connection* connection_ = nullptr;
  };

  // `handler` may answer at once, or keep the exchange and answer later.
  ScriptedServer(Loop& loop, std::function<void(const Exchange&)> handler)
      : loop_(loop), handler_(std::move(handler)) {
    NativeAddress native = SocketAddress{.ip = Ip::loopback_v4()}.native();
    if (::bind(listener_.get(), native.get(), native.size) < 0 ||
        ::listen(listener_.get(), SOMAXCONN) < 0 ||
        ::getsockname(listener_.get(), native.get(), &native.size) < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen");
    }
    address_ = SocketAddress::from_native(native.get());
    accepting_.watch(UV_READABLE);
  }

  [[nodiscard]] std::string url() const { return "http://" + address_.text(); }
  [[nodiscard]] size_t connections() const { return connections_.size(); }
  [[nodiscard]] const std::vector<Exchange>& exchanges() const { return exchanges_; }

 private:
  struct Connection {
    Descriptor fd;
    std::optional<Poll> poll;
    std::string input;

    void close() {
      poll.reset();
      fd = Descriptor();
    }
  };

  void accept() {
    Connection& connection = connections_.emplace_back();
    connection.fd =
        Descriptor(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    connection.poll.emplace(loop_, connection.fd.get(),
                            [this, &connection](int) { read(connection); });
    connection.poll->watch(UV_READABLE);
  }

  void read(Connection& connection) {
    std::array<char, 16384> bytes{};
    const ssize_t count = ::read(connection.fd.get(), bytes.data(), bytes.size());
    if (count <= 0) {
      connection.close();
      return;
    }
    std::string_view input = connection.input.append(bytes.data(), static_cast<size_t>(count));
    const size_t head_size = input.find("\r\n\r\n");
    if (head_size == std::string::npos) {
      return;
    }
    Exchange exchange;
    exchange.connection_ = &connection;
    exchange.head = input.substr(0, head_size + 2);
    exchange.body = input.substr(head_size + 4);
    exchange.method = take_until(input, ' ');
    exchange.target = take_until(input, ' ');
    constexpr std::string_view length = "Content-Length: ";
    if (const size_t at = exchange.head.find(length);
        at != std::string::npos &&
        exchange.body.size() < std::stoul(exchange.head.substr(at + length.size()))) {
      return;
    }
    connection.input.clear();
    exchanges_.push_back(exchange);
    handler_(exchange);
  }

  Loop& loop_;
  std::function<void(const Exchange&)> handler_;
  Descriptor listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  Poll accepting_{loop_, listener_.get(), [this](int) { accept(); }};
  SocketAddress address_;
  std::list<Connection> connections_;
  std::vector<Exchange> exchanges_;
};

}  // namespace rouse
