#pragma once

#include <openssl/bio.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/net/channel.h"
#include "certs/ssl.h"

namespace rouse::proxy {

// TLS over another channel, as either side. It is connected once the handshake is done.
class TlsChannel final : public Channel, Channel::Handler {
 public:
  TlsChannel(Clock& clock, std::unique_ptr<Channel> wire, certs::SslPtr session,
             Channel::Handler& handler);

  [[nodiscard]] bool chose_http2() const;
  [[nodiscard]] const SSL* session() const { return session_.get(); }

  void write(std::string_view bytes) override;
  void pause() override;
  void resume() override;
  void close() override;
  void reset_on_close() override { wire_->reset_on_close(); }
  [[nodiscard]] size_t unsent() const override { return output_.size() + wire_->unsent(); }
  [[nodiscard]] size_t undelivered() const override {
    return output_.size() + bytes_dropped_ + wire_->undelivered();
  }
  [[nodiscard]] size_t buffered_bytes() const override {
    return Channel::buffered_bytes() + wire_->buffered_bytes();
  }
  [[nodiscard]] uint64_t bytes_moved() const override { return wire_->bytes_moved(); }
  [[nodiscard]] bool backed_up() const override { return !output_.empty() || wire_->backed_up(); }
  [[nodiscard]] Duration time_stalled() const override { return wire_->time_stalled(); }
  [[nodiscard]] bool peer_has_closed() const override { return wire_->peer_has_closed(); }

 private:
  // From the wire.
  void on_connected() override;
  size_t on_bytes(std::string_view bytes) override;
  [[nodiscard]] size_t read_limit() const override { return handler_->read_limit(); }
  void on_input_end() override;
  void on_hangup() override { note_hangup(); }
  void on_sent() override;
  void on_send_failed() override { give_up_sending(); }
  void on_error(const Error& error) override;

  static const BIO_METHOD* wire_method();
  void flush_deferred() override;
  void shake_hands();
  void decrypt();
  void stop_decrypting(std::string error);
  void deliver(std::string_view bytes);
  void report_end();
  void encrypt_output();
  void encrypt(std::string_view bytes);
  bool seal(std::string_view bytes);
  void fail_by_protocol();

  std::unique_ptr<Channel> wire_;
  certs::SslPtr session_;
  std::string_view arriving_;  // What OpenSSL has not yet taken of the bytes being offered.
  // No more will be decrypted. The handler is told once it has taken what was.
  bool at_end_ = false;
  bool cannot_encrypt_ = false;
  std::string end_error_;
};

}  // namespace rouse::proxy
