#include "conformance/cluster/name_server.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/text/text.h"
#include "conformance/cluster/cluster.h"

// The messages are those of RFC 1035, section 4.1.
namespace rouse::conformance {
namespace {

constexpr uint16_t dns_port = 53;
constexpr size_t dns_header_size = 12;
constexpr std::string_view type_a_class_in{"\0\1\0\1", 4};

std::string question_about(std::string_view name) {
  std::string question;
  while (!name.empty()) {
    const std::string_view label = take_until(name, '.');
    question.append(1, static_cast<char>(label.size())).append(label);
  }
  return question.append(1, '\0').append(type_a_class_in);
}

std::string record_of(const std::string& address) {
  constexpr std::string_view name_as_asked = "\xC0\x0C";
  constexpr std::string_view no_ttl_and_four_bytes{"\0\0\0\0\0\4", 6};
  std::string bytes(sizeof(in_addr), '\0');
  if (::inet_pton(AF_INET, address.c_str(), bytes.data()) != 1) {
    throw std::invalid_argument("not an IPv4 address: " + address);
  }
  return std::string(name_as_asked).append(type_a_class_in).append(no_ttl_and_four_bytes) + bytes;
}

}  // namespace

NameServer::NameServer(std::string_view name, const std::string& address)
    : question_(question_about(name)),
      record_(record_of(address)),
      socket_(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in own{};
  own.sin_family = AF_INET;
  own.sin_port = htons(dns_port);
  ::inet_pton(AF_INET, node_ip, &own.sin_addr);
  if (!socket_ || ::bind(socket_.get(), reinterpret_cast<const sockaddr*>(&own), sizeof own) < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen for DNS queries");
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void NameServer::serve(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    pollfd readable{.fd = socket_.get(), .events = POLLIN, .revents = 0};
    if (::poll(&readable, 1, 50) <= 0) {
      continue;
    }
    std::array<char, 512> query{};
    sockaddr_storage client{};
    auto* const from = reinterpret_cast<sockaddr*>(&client);
    socklen_t length = sizeof client;
    const ssize_t size = ::recvfrom(socket_.get(), query.data(), query.size(), 0, from, &length);
    if (std::cmp_greater(size, dns_header_size)) {
      const std::string reply = answer({query.data(), static_cast<size_t>(size)});
      ::sendto(socket_.get(), reply.data(), reply.size(), 0, from, length);
    }
  }
}

// The reply repeats the query. To any other question it adds no record.
std::string NameServer::answer(std::string_view query) const {
  constexpr size_t flags = 2;
  constexpr size_t answer_count = 7;
  std::string reply(query);
  reply.replace(flags, 2, "\x85\x80");  // An authoritative response, without an error.
  if (query.substr(dns_header_size) == question_) {
    reply[answer_count] = 1;
    reply += record_;
  }
  return reply;
}

}  // namespace rouse::conformance
