#include "proxy/tls_channel.h"

#include <gmock/gmock.h>

#include "base/testing.h"
#include "certs/testing.h"

namespace rouse::proxy {
namespace {

// Nothing leaves it until the test takes it.
class HandFedWire final : public Channel {
 public:
  HandFedWire(Clock& clock, Handler& handler) : Channel(clock, handler, State::open) {}

  using Channel::offer;
  void write(std::string_view bytes) override { output_.append(bytes); }
  void reset_on_close() override {}
  [[nodiscard]] size_t unsent() const override { return output_.size(); }

 private:
  void do_chores() override {}
};

// rouse's side is the client, and the test plays a backend.
class TlsToABackend : public testing::Test, public Channel::Handler {
 protected:
  void connect(int version) {
    const certs::Identity identity =
        certs::issue(certs::terms_for("a.test", {"a.test"}), certs::new_key(), nullptr);
    ASSERT_TRUE(identity.offer_to(backend_.get()));
    SSL_set_accept_state(backend_.get());
    SSL_set_bio(backend_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    certs::SslPtr session = certs::any_client("a.test", version);
    SSL_set_options(session.get(), SSL_OP_NO_RENEGOTIATION);
    auto wire = std::make_unique<HandFedWire>(clock_, *this);
    wire_ = wire.get();
    channel_ = std::make_unique<TlsChannel>(clock_, std::move(wire), std::move(session), *this);
    for (int round = 0; round < 3; ++round) {
      wire_->offer(backend_output());
      read_at_backend();
    }
    ASSERT_EQ(SSL_is_init_finished(backend_.get()), 1);
  }

  std::string read_at_backend() {
    clock_.run_pending();
    Buffer& sent = wire_->output();
    BIO_write(SSL_get_rbio(backend_.get()), sent.view().data(), static_cast<int>(sent.size()));
    sent.clear();
    std::array<char, 100> text{};
    size_t size = 0;
    SSL_read_ex(backend_.get(), text.data(), text.size(), &size);
    return {text.data(), size};
  }

  std::string backend_output() {
    BIO* output = SSL_get_wbio(backend_.get());
    std::string bytes(BIO_ctrl_pending(output), '\0');
    BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  size_t on_bytes(std::string_view bytes) override { return bytes.size(); }
  void on_input_end() override {}
  void on_error(const Channel::Error& error) override { error_ = error.cause; }

  FakeClock clock_;
  certs::ContextPtr context_{SSL_CTX_new(TLS_server_method())};
  certs::SslPtr backend_{SSL_new(context_.get())};
  HandFedWire* wire_ = nullptr;
  std::unique_ptr<TlsChannel> channel_;
  std::string error_;
};

TEST_F(TlsToABackend, KeepsWhatIsWrittenWhileHalfATicketHasCome) {
  connect(TLS1_3_VERSION);
  const std::string ballast(2000, 'x');
  SSL_SESSION_set1_ticket_appdata(SSL_get_session(backend_.get()), ballast.data(), ballast.size());
  SSL_set_max_send_fragment(backend_.get(), 512);
  SSL_new_session_ticket(backend_.get());
  SSL_do_handshake(backend_.get());
  const std::string ticket = backend_output();
  ASSERT_GT(ticket.size(), ballast.size());

  wire_->offer(std::string_view(ticket).substr(0, 1000));
  channel_->write("request");
  EXPECT_EQ(read_at_backend(), "");
  wire_->offer(std::string_view(ticket).substr(1000));
  EXPECT_EQ(read_at_backend(), "request");
}

TEST_F(TlsToABackend, EndsWhenItAsksToRenegotiateAndDoesNotRead) {
  connect(TLS1_2_VERSION);
  channel_->write(std::string(100'000, 'x'));
  SSL_renegotiate(backend_.get());
  SSL_do_handshake(backend_.get());
  wire_->offer(backend_output());
  EXPECT_THAT(error_, testing::HasSubstr("does not read"));
}

}  // namespace
}  // namespace rouse::proxy
