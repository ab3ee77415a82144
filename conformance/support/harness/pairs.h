#pragma once

#include <memory>
#include <string>
#include <vector>

#include "conformance/support/harness/certificates.h"
#include "conformance/support/harness/rouse.h"

// For tests that hold whichever protocol the client and the backend speak.
namespace rouse::conformance {

// A client or a backend with one exchange at a time. Its calls are as Connection's.
class Party : NonCopyable {
 public:
  virtual ~Party() = default;

  virtual void send(const Request& request) = 0;
  virtual void send(const Response& response) = 0;

  // A message in steps. Its length is open unless it has a Content-Length.
  virtual void begin(const Request& request) = 0;
  virtual void begin(const Response& response) = 0;
  virtual void send_piece(std::string_view data) = 0;
  virtual void finish() = 0;
  // Gives up the exchange: HTTP/2 resets the stream, and HTTP/1.1 the connection.
  virtual void cancel() = 0;

  virtual Request read_request() = 0;
  virtual Response read_response(std::string_view method) = 0;
  virtual Request read_request_head() = 0;
  virtual Response read_response_head() = 0;
  virtual std::string read_piece() = 0;
  [[nodiscard]] virtual bool complete() = 0;
  // Waits for the peer to give up the exchange.
  [[nodiscard]] virtual bool is_cancelled() = 0;

  [[nodiscard]] virtual Connection& connection() = 0;
};

struct ProtocolPair {
  bool http2_client = false;
  bool http2_backend = false;
  bool tls = false;  // On both sides.

  static std::vector<ProtocolPair> all();
  [[nodiscard]] std::string name() const;
};

// Sets both sides up for a pair.
class Wiring {
 public:
  explicit Wiring(const ProtocolPair& pair) : pair_(pair) {}

  // Top-level YAML: the listener, and defaults for every service.
  [[nodiscard]] std::string settings() const;
  [[nodiscard]] std::unique_ptr<Party> connect(const Rouse& rouse) const;
  [[nodiscard]] std::unique_ptr<Party> accept(ScriptedBackend& backend) const;

 private:
  ProtocolPair pair_;
  Certificates certificates_;
};

}  // namespace rouse::conformance
