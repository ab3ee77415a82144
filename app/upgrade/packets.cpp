#include "app/upgrade/packets.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace rouse::app {
namespace {

// A parcel is cut into packets. Each begins with a byte that tells whether it is the last.
constexpr char more_follows = '+';
constexpr char parcel_ends = '.';
constexpr size_t packet_text_bytes = 32768;
constexpr size_t packet_descriptors = 250;  // The kernel takes 253.

struct alignas(cmsghdr) DescriptorSpace {
  std::array<char, CMSG_SPACE(packet_descriptors * sizeof(int))> bytes{};
};

void await_socket(int socket, int16_t events, Instant deadline) {
  for (pollfd entry{.fd = socket, .events = events}; entry.revents == 0;) {
    const Duration left = deadline - std::chrono::steady_clock::now();
    if (left <= 0s) {
      throw std::runtime_error("it does not answer");
    }
    ::poll(&entry, 1, static_cast<int>(std::min<Duration>(left, 1min) / 1ms) + 1);
  }
}

void send_packet(int socket, std::string text, std::span<const int> descriptors, Instant deadline) {
  iovec part{.iov_base = text.data(), .iov_len = text.size()};
  msghdr packet{.msg_iov = &part, .msg_iovlen = 1};
  DescriptorSpace space;
  if (!descriptors.empty()) {
    packet.msg_control = space.bytes.data();
    packet.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
    const cmsghdr header{.cmsg_len = CMSG_LEN(descriptors.size_bytes()),
                         .cmsg_level = SOL_SOCKET,
                         .cmsg_type = SCM_RIGHTS};
    std::memcpy(space.bytes.data(), &header, sizeof(header));
    std::memcpy(space.bytes.data() + CMSG_LEN(0), descriptors.data(), descriptors.size_bytes());
  }
  while (::sendmsg(socket, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) {
    if (errno != EAGAIN) {
      throw std::system_error(errno, std::generic_category(), "cannot send to it");
    }
    await_socket(socket, POLLOUT, deadline);
  }
}

}  // namespace

std::optional<std::string> take_packet(int socket) {
  ssize_t size = 0;
  do {  // That error comes ahead of the last packets.
    size = ::recv(socket, nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  } while (size < 0 && errno == ECONNRESET);
  if (size < 0 && errno == EAGAIN) {
    return std::nullopt;
  }
  std::string packet(static_cast<size_t>(std::max<ssize_t>(size, 0)), '\0');
  while (size > 0 && ::recv(socket, packet.data(), packet.size(), MSG_DONTWAIT) < 0 &&
         errno == ECONNRESET) {
  }
  return packet;
}

void send_message(int socket, message::Any message, Instant deadline) {
  send_packet(socket, write_message(std::move(message)), {}, deadline);
}

message::Any await_message(int socket, Instant deadline) {
  await_socket(socket, POLLIN, deadline);
  const std::string packet = take_packet(socket).value_or("");
  if (packet.empty()) {
    throw std::runtime_error("it has gone");
  }
  return read_message(packet);
}

void send_parcel(int socket, const Parcel& parcel, Instant deadline) {
  std::string_view text = parcel.text;
  std::span<const int> descriptors = parcel.descriptors;
  for (bool last = false; !last;) {
    const std::string_view some_text = text.substr(0, packet_text_bytes);
    const auto some = descriptors.first(std::min(descriptors.size(), packet_descriptors));
    text.remove_prefix(some_text.size());
    descriptors = descriptors.subspan(some.size());
    last = text.empty() && descriptors.empty();
    send_packet(socket, (last ? parcel_ends : more_follows) + std::string(some_text), some,
                deadline);
  }
}

Parcel await_parcel(int socket, Instant deadline) {
  Parcel parcel;
  std::string text(1 + packet_text_bytes, more_follows);
  while (text.front() == more_follows) {
    await_socket(socket, POLLIN, deadline);
    iovec part{.iov_base = text.data(), .iov_len = text.size()};
    DescriptorSpace space;
    msghdr packet{.msg_iov = &part,
                  .msg_iovlen = 1,
                  .msg_control = space.bytes.data(),
                  .msg_controllen = space.bytes.size()};
    const ssize_t size = ::recvmsg(socket, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size <= 0) {
      throw std::runtime_error("it has gone");
    }
    if ((packet.msg_flags & MSG_CTRUNC) != 0) {
      throw std::runtime_error("there are too few descriptors to take all of the handover");
    }
    parcel.text.append(text, 1, static_cast<size_t>(size) - 1);
    if (packet.msg_controllen > 0) {
      cmsghdr header{};
      std::memcpy(&header, space.bytes.data(), sizeof(header));
      const size_t bytes = header.cmsg_len - CMSG_LEN(0);
      const size_t before = parcel.descriptors.size();
      parcel.descriptors.resize(before + bytes / sizeof(int));
      std::memcpy(&parcel.descriptors.at(before), space.bytes.data() + CMSG_LEN(0), bytes);
    }
  }
  return parcel;
}

}  // namespace rouse::app
