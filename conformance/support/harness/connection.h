#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/non_copyable.h"
#include "base/time/time.h"
#include "conformance/support/harness/message.h"

namespace rouse::conformance {

// How long a test waits for something that must happen.
inline constexpr Duration wait_limit = 30s;

// TLS after its handshake. It is abstract so that test_backend needs no OpenSSL.
class Cipher : NonCopyable {
 public:
  virtual ~Cipher() = default;

  virtual std::string seal(std::string_view plain) = 0;
  virtual std::string open(std::string_view sealed) = 0;
  // The alert that ends this direction, and whether the peer's has come.
  virtual std::string closure() = 0;
  [[nodiscard]] virtual bool peer_closed() const = 0;
};

// One end of a TCP connection, with blocking calls, for clients and backends alike. A call throws
// if the peer keeps it waiting for longer than `limit`, or sends a malformed message.
class Connection {
 public:
  explicit Connection(Descriptor socket, Duration limit = wait_limit);
  Connection(Connection&& other) noexcept;
  Connection& operator=(Connection&& other) noexcept;
  ~Connection();

  void encrypt(std::unique_ptr<Cipher> cipher);

  // Each is false if the peer has gone.
  bool send(std::string_view bytes);
  bool send(const Request& request) { return send(to_http1(request)); }
  bool send(const Response& response) { return send(to_http1(response)); }
  // Gives up once the peer has taken nothing for `stall`. Returns how much was sent. Not for TLS.
  size_t send_until_stalled(std::string_view bytes, Duration stall);

  // A whole message. These throw if the peer closes before the head has ended.
  Request read_request();
  Response read_response(std::string_view method = "GET");
  // Sends it, and reads the response.
  Response fetch(const Request& request = {});

  // A message in steps: the head, then either pieces or the rest at once.
  Request read_request_head();
  Response read_response_head(std::string_view method = "GET");
  // Whatever has come of the body; empty at its end.
  std::string read_piece();
  std::string read_body();
  // Of the last message, once its body has ended.
  [[nodiscard]] bool complete() const;
  [[nodiscard]] const Fields& trailers() const;

  // Bytes, whatever they mean. The first stops short if the peer closes.
  std::string read_bytes(size_t count);
  std::string read_some();
  std::string read_to_end();

  // Waits for the peer's next move: true if that is to close, false if it is to send.
  [[nodiscard]] bool ends();
  // True if the peer neither sends nor closes for that long.
  [[nodiscard]] bool silent_for(Duration span);
  // Whether the connection ended with an error, or under TLS without the closure alert.
  [[nodiscard]] bool was_reset() const { return was_reset_; }

  // So that what it does not read stays with the sender, however the machine is tuned.
  void shrink_receive_buffer();
  void half_close();
  void close() { socket_ = {}; }
  void reset();

 private:
  class Parser;

  [[nodiscard]] bool ready_within(short events, Duration span) const;
  bool receive();
  std::string read_head();

  Descriptor socket_;
  Duration limit_;
  std::string input_;
  std::unique_ptr<Parser> parser_;
  std::unique_ptr<Cipher> cipher_;
  bool was_reset_ = false;
};

// A connection costs a descriptor, and many systems start with room for only 1,024.
void raise_descriptor_limit();

}  // namespace rouse::conformance
