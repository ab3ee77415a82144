#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/net/address.h"
#include "base/non_copyable.h"
#include "base/time/time.h"
#include "config/model/fwd.h"
#include "proxy/http/head.h"

namespace rouse {
class Socket;
}

namespace rouse::activator {
class CallerCheck;
}

namespace rouse::certs {
class ClientAuthority;
class ClientCertificate;
class ServerTls;
}  // namespace rouse::certs

namespace rouse::proxy {

inline constexpr size_t widest_window = size_t{512} << 10;

// One request and its response, in any protocol, towards a client or towards a backend.
// No method calls the stream's handler.
class Stream {
 public:
  // Each direction is a head (for a response, perhaps after interim ones), data, and an end.
  virtual void send_head(const Head& head) = 0;
  virtual void send_data(std::string_view data) = 0;
  virtual void send_end(const Fields& trailers) = 0;

  // Whoever feeds the stream should wait for on_writable(). A stream to a backend is full until it
  // is connected, and takes no head before that.
  [[nodiscard]] virtual bool full() const = 0;

  // Of what it has been sent, the bytes that have not left rouse.
  [[nodiscard]] virtual size_t unsent() const = 0;

  // Data that has already been read still arrives.
  virtual void pause() = 0;
  virtual void resume() = 0;

  // Where data could go without passing through send_data(), since it would go there unchanged.
  virtual Socket* splice_sink() { return nullptr; }
  // Channel::time_stalled(), if the connection is what this stream waits for.
  [[nodiscard]] virtual Duration time_stalled() const { return never; }

  // The rest is only for a client's stream.

  // For a feeder that chooses when to read: the most that it should send now.
  [[nodiscard]] virtual size_t read_limit() const { return widest_window; }
  // For one that must promise room in advance: the most that it may have on the way.
  virtual size_t claim_window() { return widest_window; }
  // After send_end(): whether the kernel has all of it. If not, on_writable() will come.
  [[nodiscard]] virtual bool flushed() const { return unsent() == 0; }
  // For how long the client may then leave it there before its connection is closed.
  virtual void set_send_timeout(Duration /*timeout*/) {}
  // Before letting go of it: what has not left is dropped, and the stream is reset.
  virtual void discard_output() {}
  // Whether its connection has other streams now.
  [[nodiscard]] virtual bool has_siblings() const { return false; }
  // Channel::bytes_moved() of a client's connection, whichever of its streams they were for.
  [[nodiscard]] virtual uint64_t bytes_moved() const { return 0; }

  // For StreamPtr alone.
  virtual void close() = 0;

 protected:
  ~Stream() = default;
};

struct CloseStream {
  void operator()(Stream* stream) const { stream->close(); }
};

// Letting go of a stream ends its callbacks. If what was being sent has not ended, it is reset,
// so a message that is cut short cannot look complete.
using StreamPtr = std::unique_ptr<Stream, CloseStream>;

// Why a stream ended early, which decides whether its request may be sent again.
enum class ResetReason : uint8_t {
  // The backend cannot have seen the request.
  unreachable,  // No connection could be made.
  shortage,     // rouse has run out of descriptors, ports or memory.
  dropped,      // A new connection ended before anything was sent on it.
  unsent,       // A reused one did, or the backend has refused the stream.
  // It may have, and no byte of a response has come.
  stale,       // A reused connection ended.
  unanswered,  // A new one did.
  // It says nothing of the backend's health.
  cancelled,  // The backend has declined this one request.
  oversized,  // A head or trailers were over limits.header_bytes.
  // Anything else.
  broken,
};

// Any callback may let go of the stream.
class StreamHandler {
 public:
  virtual void on_head(Head&& head) = 0;
  virtual void on_data(std::string_view data) = 0;
  virtual void on_end(Fields&& trailers) = 0;
  // Where data may go instead of to on_data(), and that so much has gone there.
  virtual Socket* splice_sink() { return nullptr; }
  virtual void on_data_spliced(size_t /*bytes*/) {}
  // Each as in Stream, of where the data goes.
  [[nodiscard]] virtual size_t read_limit() const { return widest_window; }
  virtual size_t claim_window() { return widest_window; }
  // Some of what was sent has left, and the stream is not full.
  virtual void on_writable() = 0;
  // The last callback. The handler must let go of the stream.
  virtual void on_reset(ResetReason reason, std::string_view cause) = 0;

 protected:
  ~StreamHandler() = default;
};

// The handler of a client's stream.
class RequestHandler : public StreamHandler {
 public:
  // The client has closed its sending side. It has probably left, but might be waiting.
  virtual void on_hangup() = 0;
  // The request is not acceptable, before or after its head. The handler must answer with
  // `status` if it still can, and let go of the stream.
  virtual void on_invalid(unsigned status, std::string_view cause) = 0;
  // The memory that it holds for the request.
  [[nodiscard]] virtual size_t buffered_bytes() const { return 0; }
  // Whether the request waits for its service to have a backend.
  [[nodiscard]] virtual bool is_held() const { return false; }

 protected:
  ~RequestHandler() = default;
};

// The client of a connection. It outlives the connection's streams.
struct ClientInfo {
  // What the backends' side keeps for the connection, and loses with it.
  class Logins : NonCopyable {
   public:
    virtual ~Logins() = default;
  };

  // The request that a subrequest of auth.forward asks about.
  struct Guarded {
    std::string_view path;  // In its canonical form.
    std::string_view service;
  };

  const config::Listener* listener = nullptr;
  Ip ip;
  std::string text;
  bool trusted = false;
  bool member = false;  // On a private port: as in CallerCheck::Standing.
  bool secure = false;  // rouse has terminated its TLS.
  uint16_t port = 0;    // Of the connection's peer, whatever a PROXY header says.
  std::shared_ptr<certs::ClientCertificate> certificate;  // Null unless the handshake asked.
  const Guarded* guarded = nullptr;  // Null unless the client is such a subrequest.
  Instant admitted_at;               // On a private port: when it was last found to be let in.
  size_t backend_streams = 0;
  std::unique_ptr<Logins> logins;
  std::string server_name{};  // On a Gateway's port: the SNI, which has chosen its listener.
};

// What a Gateway's port does with a new connection.
struct Reception {
  enum class Kind : uint8_t {
    refusal,
    http,
    tunnel,
    by_name,  // That depends on the SNI.
  };

  Kind kind = Kind::refusal;
  std::shared_ptr<const certs::ServerTls> tls{};  // Null unless rouse terminates its TLS first.
};

class Acceptor {
 public:
  virtual RequestHandler& accept(StreamPtr stream, ClientInfo& client_info) = 0;
  // Whether any TLS connection, and whether one for this name, is a tunnel.
  [[nodiscard]] virtual bool has_passthrough() const { return false; }
  [[nodiscard]] virtual bool passes_through(std::string_view /*server_name*/) const {
    return false;
  }
  // Those that the routes of this name want a client certificate from.
  [[nodiscard]] virtual std::vector<const certs::ClientAuthority*> client_authorities(
      const config::Listener& /*listener*/, std::string_view /*server_name*/) const {
    return {};
  }
  // `server_name` is unset before the ClientHello, and empty if that has none.
  [[nodiscard]] virtual Reception receive(std::string_view /*gateway_port*/,
                                          std::optional<std::string_view> /*server_name*/) const {
    return {};
  }
  // Without one, nobody may connect to a private port.
  [[nodiscard]] virtual activator::CallerCheck* callers() const { return nullptr; }

 protected:
  ~Acceptor() = default;
};

}  // namespace rouse::proxy
