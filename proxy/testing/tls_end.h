#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "certs/ssl.h"
#include "proxy/testing/fixture.h"

namespace rouse::proxy::test {

// TLS over a far end, as a client or as a backend. It shakes hands as far as rouse lets it.
class TlsEnd {
 public:
  TlsEnd(Fixture& fixture, FarEnd& its_wire, certs::SslPtr its_session)
      : wire(its_wire), session(std::move(its_session)), fixture_(fixture) {
    SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    settle();
  }

  void send(std::string_view bytes) {
    SSL_write(session.get(), bytes.data(), static_cast<int>(bytes.size()));
    settle();
  }
  void end_output() {
    SSL_shutdown(session.get());
    settle();
  }
  // Takes in what has arrived, and answers it, until nothing moves.
  void settle() {
    do {
      receive();
    } while (flush());
  }

  [[nodiscard]] bool is_open() const {
    return SSL_is_init_finished(session.get()) == 1 && !wire.input_ended;
  }

  FarEnd& wire;
  certs::SslPtr session;
  std::string input;

 private:
  void receive() {
    const std::string_view fresh = std::string_view(wire.input).substr(taken_);
    BIO_write(SSL_get_rbio(session.get()), fresh.data(), static_cast<int>(fresh.size()));
    taken_ = wire.input.size();
    std::array<char, 4096> space{};
    for (size_t count = 0; SSL_read_ex(session.get(), space.data(), space.size(), &count) == 1;) {
      input.append(space.data(), count);
    }
    ERR_clear_error();
  }

  bool flush() {
    BIO* output = SSL_get_wbio(session.get());
    std::string bytes(BIO_ctrl_pending(output), '\0');
    BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    fixture_.send(wire, bytes);
    return taken_ < wire.input.size();
  }

  Fixture& fixture_;
  size_t taken_ = 0;
};

}  // namespace rouse::proxy::test
