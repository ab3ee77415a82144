#include "activator/probe/port_owner.h"

#include <fmt/core.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>
#include <span>

#include "base/descriptor.h"
#include "base/net/relay_mark.h"
#include "base/process/process_table.h"
#include "base/text/printable.h"
#include "base/text/text.h"

namespace rouse::activator {
namespace {

// See sock_diag(7).
struct DiagRequest {
  nlmsghdr header{.nlmsg_len = sizeof(DiagRequest),
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST};
  inet_diag_req_v2 body{.sdiag_protocol = IPPROTO_TCP, .idiag_ext = 1U << (INET_DIAG_TOS - 1U)};
};

struct DiagSocket : inet_diag_msg {
  std::optional<uint8_t> tos;
};

std::optional<uint8_t> tos_among(std::span<const char> attributes) {
  nlattr head{};
  for (size_t at = 0; at + sizeof(head) < attributes.size();
       at += NLMSG_ALIGN(std::max<size_t>(head.nla_len, sizeof(head)))) {
    std::memcpy(&head, &attributes[at], sizeof(head));
    if (head.nla_type == INET_DIAG_TOS) {
      return static_cast<uint8_t>(attributes[at + sizeof(head)]);
    }
  }
  return std::nullopt;
}

std::vector<DiagSocket> ask_for_sockets(const DiagRequest& request) {
  std::vector<DiagSocket> sockets;
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel || ::send(kernel.get(), &request, sizeof(request), 0) < 0) {
    return sockets;
  }
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  std::vector<char> space(32768);  // The most that the kernel sends at once.
  for (ssize_t size = 0;
       (size = ::recv(kernel.get(), space.data(), space.size(), MSG_DONTWAIT)) > 0;) {
    for (size_t at = 0; at + sizeof(answer) <= static_cast<size_t>(size);
         at += NLMSG_ALIGN(answer.header.nlmsg_len)) {
      std::memcpy(&answer, &space[at], sizeof(answer));
      if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
        return sockets;
      }
      const auto message = std::span(space).subspan(at, answer.header.nlmsg_len);
      sockets.push_back({answer.body, tos_among(message.subspan(sizeof(answer)))});
    }
  }
  return sockets;
}

// The socket that a packet from `remote` to `local` would reach: a connection, or else a listener.
std::optional<DiagSocket> socket_at(SocketAddress local, SocketAddress remote = {}) {
  const size_t size = local.ip.is_v4() ? 4 : 16;
  DiagRequest request;
  request.body.sdiag_family = local.ip.is_v4() ? AF_INET : AF_INET6;
  request.body.id.idiag_sport = htons(local.port);
  request.body.id.idiag_dport = htons(remote.port);
  std::memcpy(request.body.id.idiag_src, std::span(local.ip.bytes()).last(size).data(), size);
  std::memcpy(request.body.id.idiag_dst, std::span(remote.ip.bytes()).last(size).data(), size);
  std::ranges::fill(request.body.id.idiag_cookie, INET_DIAG_NOCOOKIE);
  const std::vector<DiagSocket> found = ask_for_sockets(request);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

SocketAddress local_address_of(const inet_diag_msg& socket) {
  in6_addr v6{};
  std::memcpy(&v6, socket.id.idiag_src, sizeof(v6));
  return {.ip = socket.idiag_family == AF_INET ? Ip(in_addr{socket.id.idiag_src[0]}) : Ip(v6),
          .port = ntohs(socket.id.idiag_sport)};
}

// Their inodes.
std::set<uint32_t> sockets_of(pid_t process) {
  std::set<uint32_t> inodes;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(fmt::format("/proc/{}/fd", process), error), end;
       entry != end; entry.increment(error)) {
    std::error_code closed;
    const std::string target = read_symlink(entry->path(), closed);
    if (std::string_view rest = target; take_until(rest, '[') == "socket:") {
      inodes.insert(parse_number<uint32_t>(take_until(rest, ']')).value_or(0));
    }
  }
  return inodes;
}

// A supervisor is named after /proc/self/exe for a moment, while it loads. Its parent is then
// this rouse, or another.
bool is_supervisor(const ProcessTable& table, const ProcessEntry& process) {
  const ProcessEntry* parent = table.find(process.parent);
  const ProcessEntry* self = table.find(::getpid());
  const bool of_a_rouse = parent != nullptr && self != nullptr && parent->name == self->name;
  return process.name == supervisor_name || (process.name == "exe" && of_a_rouse);
}

// `process` and its ancestors, nearest first.
std::vector<const ProcessEntry*> lineage(const ProcessTable& table, pid_t process) {
  std::vector<const ProcessEntry*> line;
  // An ID that was reused during the reading could close a circle.
  for (const ProcessEntry* next = table.find(process);
       next != nullptr && line.size() < table.entries().size(); next = table.find(next->parent)) {
    line.push_back(next);
  }
  return line;
}

// Why `holder` cannot be serving for the backend under `supervisor`, or empty.
std::string_view why_foreign(const ProcessTable& table, const ProcessEntry& holder,
                             pid_t supervisor) {
  if (holder.pid == ::getpid()) {
    return "is rouse itself";
  }
  const auto own_line = lineage(table, supervisor);
  for (const ProcessEntry* ancestor : lineage(table, holder.pid)) {
    // Docker's daemons may have been started in a terminal, or as a service.
    if (ancestor->pid == supervisor || ancestor->name == "dockerd" ||
        ancestor->name == "rootlesskit") {
      return {};
    }
    if (is_supervisor(table, *ancestor) && std::ranges::count(own_line, ancestor) == 0) {
      return "is another service's backend";
    }
  }
  return holder.has_terminal ? "was started in a terminal" : "";
}

}  // namespace

std::string foreign_listener(SocketAddress address, pid_t supervisor) {
  const std::optional<DiagSocket> listener = socket_at(address);
  const auto holds = [&listener](const ProcessEntry& process) {
    return sockets_of(process.pid).contains(listener->idiag_inode);
  };
  if (!listener || std::ranges::any_of(read_descendants(supervisor), holds)) {
    return {};
  }
  const ProcessTable table = ProcessTable::read();
  for (const auto& [pid, process] : table.entries()) {
    if (const std::string_view why = why_foreign(table, process, supervisor);
        !why.empty() && holds(process)) {
      return fmt::format("process {} ({}), which {}", pid, printable(process.name), why);
    }
  }
  return {};
}

std::vector<SocketAddress> listeners_under(pid_t supervisor) {
  std::set<uint32_t> held;
  for (const ProcessEntry& process : read_descendants(supervisor)) {
    held.merge(sockets_of(process.pid));
  }
  std::vector<SocketAddress> found;
  if (held.empty()) {
    return found;
  }
  for (const int family : {AF_INET, AF_INET6}) {
    DiagRequest request;
    request.header.nlmsg_flags |= NLM_F_DUMP;
    request.body.sdiag_family = static_cast<uint8_t>(family);
    request.body.idiag_states = 1U << TCP_LISTEN;
    for (const DiagSocket& socket : ask_for_sockets(request)) {
      if (held.contains(socket.idiag_inode)) {
        found.push_back(local_address_of(socket));
      }
    }
  }
  return found;
}

std::optional<uid_t> user_of_client(SocketAddress client, SocketAddress server) {
  const std::optional<DiagSocket> socket = socket_at(client, server);
  // One that its program has closed has no inode, and the kernel may then call it root's.
  if (!socket || socket->idiag_state == TCP_LISTEN || socket->idiag_inode == 0 ||
      socket->tos.value_or(relay_mark) == relay_mark) {
    return std::nullopt;
  }
  return socket->idiag_uid;
}

}  // namespace rouse::activator
