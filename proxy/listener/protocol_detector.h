#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "proxy/listener/server.h"
#include "proxy/tls/client_hello.h"
#include "proxy/transport/connection.h"

namespace rouse::proxy {

class TlsChannel;

// A client's connection until its protocol is known. It reads the PROXY header, passes TLS through
// or terminates it, and hands over to HTTP/1.1, HTTP/2 or a tunnel. On a private port it
// reads nothing until the caller has been admitted.
class ProtocolDetector final : public Connection, Channel::Handler, certs::CertificateDemand {
 public:
  ProtocolDetector(Server& server, Descriptor socket, const SocketAddress& from,
                   Quota::Share place);

  void drain(Drain cause) override;
  [[nodiscard]] Holding holding() const override;
  void shed() override { finish(); }

 private:
  enum class Awaiting : uint8_t {
    verdict,
    proxy_header,
    first_bytes,
    certificate,
    handshake,
    close
  };

  void on_connected() override;
  size_t on_bytes(std::string_view bytes) override;
  void on_input_end() override { finish(); }
  void on_error(const Channel::Error& error) override;

  [[nodiscard]] std::vector<const certs::ClientAuthority*> authorities_for(
      std::string_view server_name) const override {
    return server_.acceptor().client_authorities(server_.listener(), server_name);
  }

  void identify(const Ip& client, bool may_be_trusted);
  [[nodiscard]] bool is_private() const { return !server_.listener().private_port.empty(); }
  void check_caller();
  void refuse();
  size_t read_proxy_header(std::string_view bytes);
  void await_first_bytes();
  void detect_tls(std::string_view bytes);
  void choose_gateway_listener(std::string_view bytes);
  void await_certificate();
  void begin_handshake(std::shared_ptr<const certs::ServerTls> server_tls);
  void detect_plain(std::string_view bytes);
  template <typename Successor, typename... Args>
  void hand_over(Args&&... args);
  void on_timer();
  void finish();

  Server& server_;
  // A reload may replace the server's in mid-handshake.
  std::shared_ptr<const certs::ServerTls> server_tls_;
  Link link_;
  TlsChannel* tls_ = nullptr;
  ClientInfo client_info_;
  ClientHelloReader hello_;
  std::string_view awaited_name_;  // In `hello_`.
  Instant awaited_until_;
  Timer timer_;
  Instant accepted_at_;
  Awaiting awaiting_ = Awaiting::proxy_header;
  Reception::Kind reception_;
  std::optional<Drain> drain_;
};

}  // namespace rouse::proxy
