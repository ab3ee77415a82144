#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/memory/pooled.h"
#include "base/time/time.h"
#include "proxy/http/head.h"
#include "proxy/http/stream.h"

namespace rouse::proxy {

// All that is known of one request but its body.
class Request : NonCopyable {
 public:
  // How it has fared, for the log and the metrics.
  struct Record {
    unsigned status = 0;  // Set once a final response has begun.
    std::optional<SocketAddress> backend;
    uint64_t bytes_in = 0;
    uint64_t bytes_out = 0;
  };

  Request(ClientInfo& its_connection, Instant time)
      : connection(its_connection), arrival(time), client(its_connection.ip) {}

  // False if it has a dot segment or a fragment, and so no canonical form.
  bool canonicalize_path();
  // Each changes what the backend gets, and nothing that the methods below give.
  void rewrite_target(Text target);
  void rewrite_authority(Text authority);
  // $1 to $9 of its route's regex. Each is empty or a view into path_as_sent().
  void set_captures(std::span<const std::string_view> captures);

  // The form in which paths are compared.
  [[nodiscard]] std::string_view canonical_path() const {
    return original_ ? original_->canonical_path : head.path();
  }
  [[nodiscard]] std::string_view path_as_sent() const {
    return target_as_sent().substr(0, target_as_sent().find('?'));
  }
  [[nodiscard]] std::string_view target_as_sent() const {
    return original_ ? original_->target : head.target;
  }
  [[nodiscard]] std::string_view authority_as_sent() const {
    return original_ ? original_->authority : head.authority;
  }
  [[nodiscard]] std::string_view capture(size_t number) const;
  [[nodiscard]] bool is_tunnel() const { return head.version == Version::tcp; }
  [[nodiscard]] bool is_idempotent() const;
  [[nodiscard]] bool came_to_gateway() const;
  // For rouse's own log: "GET /a from 10.0.0.1".
  [[nodiscard]] std::string describe() const;

  ClientInfo& connection;
  const Instant arrival;
  Head head;
  Ip client;                      // The connection's peer, or whom a trusted proxy names.
  Duration grpc_timeout = never;  // From its arrival.
  Record record;

 private:
  struct Capture {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  struct Original : Pooled {
    Original(const Head& sent, std::string_view canonical)
        : authority(sent.authority), target(sent.target), canonical_path(canonical) {}

    Text authority;
    Text target;
    Text canonical_path;
    std::array<Capture, 9> captures{};
  };

  void keep_original();

  std::unique_ptr<Original> original_;  // Null while the head has it all.
};

}  // namespace rouse::proxy
