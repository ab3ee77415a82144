#include "proxy/tls/tls_channel.h"

#include <gmock/gmock.h>

#include <random>

#include "base/testing/clock.h"
#include "certs/client_tls.h"
#include "certs/file_identities.h"
#include "certs/testing.h"

namespace rouse::proxy {
namespace {

// Nothing leaves it until the test takes it.
class HandFedWire final : public Channel {
 public:
  HandFedWire(Clock& clock, Handler& handler) : Channel(clock, handler, State::open) {}

  using Channel::offer;
  using Channel::reading;
  void write(std::string_view bytes) override { output_.append(bytes); }
  void reset_on_close() override {}
  [[nodiscard]] size_t unsent() const override { return output_.size(); }

 private:
  void flush_deferred() override {}
};

std::string output_of(SSL* far_end) {
  BIO* output = SSL_get_wbio(far_end);
  std::string bytes(BIO_ctrl_pending(output), '\0');
  BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

// Takes all that is on the wire, and decrypts it.
std::string read_from(Channel& wire, SSL* far_end) {
  Buffer& sent = wire.output();
  BIO_write(SSL_get_rbio(far_end), sent.view().data(), static_cast<int>(sent.size()));
  sent.clear();
  std::string text;
  std::array<char, 4096> piece{};
  for (size_t size = 0; SSL_read_ex(far_end, piece.data(), piece.size(), &size) == 1;) {
    text.append(piece.data(), size);
  }
  return text;
}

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
      wire_->offer(output_of(backend_.get()));
      read_at_backend();
    }
    ASSERT_EQ(SSL_is_init_finished(backend_.get()), 1);
  }

  std::string read_at_backend() {
    clock_.run_pending();
    return read_from(*wire_, backend_.get());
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
  const std::string ticket = output_of(backend_.get());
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
  wire_->offer(output_of(backend_.get()));
  EXPECT_THAT(error_, testing::HasSubstr("does not read"));
}

TEST_F(TlsToABackend, IsNotAskedToResumeAgainOnceAHandshakeHasFailed) {
  const certs::ServerTls server(
      std::make_unique<certs::FileIdentities>(std::vector{std::make_shared<const certs::Identity>(
          certs::issue(certs::terms_for("a.test", {"a.test"}), certs::new_key(), nullptr))}));
  const certs::ClientTls client(std::make_shared<certs::Trust>(certs::Trust::Anyone()), "a.test");
  const auto resumes = [&] {
    const certs::Handshake handshake(server, client.new_session({}, std::nullopt));
    return SSL_session_reused(handshake.client.get()) == 1;
  };
  EXPECT_FALSE(resumes());
  EXPECT_TRUE(resumes());

  auto wire = std::make_unique<HandFedWire>(clock_, *this);
  wire_ = wire.get();
  channel_ = std::make_unique<TlsChannel>(clock_, std::move(wire),
                                          client.new_session({}, std::nullopt), *this);
  wire_->offer("this is no ServerHello");
  EXPECT_THAT(error_, testing::StartsWith("TLS: "));
  EXPECT_FALSE(resumes());
}

// rouse's side is the server. The client's bytes come in any pieces, between rouse's own writes and
// pauses, and may have a bit flipped on the way.
class TlsFromAClient final : public Channel::Handler {
 public:
  TlsFromAClient(unsigned seed, const certs::Identity& identity, SSL_CTX* context)
      : random_(seed),
        client_(certs::any_client("a.test", one_in(2) ? TLS1_2_VERSION : TLS1_3_VERSION)) {
    SSL_set_bio(client_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    certs::SslPtr session(SSL_new(context));
    EXPECT_TRUE(identity.offer_to(session.get()));
    SSL_set_accept_state(session.get());
    auto wire = std::make_unique<HandFedWire>(clock_, *this);
    wire_ = wire.get();
    channel_ = std::make_unique<TlsChannel>(clock_, std::move(wire), std::move(session), *this);
    while (SSL_is_init_finished(client_.get()) != 1) {
      carry();
    }
  }

  void check() {
    const bool damaged = one_in(4);
    for (int step = 0; step < 40; ++step) {
      take_step();
    }
    send_up();
    collect();
    if (damaged) {
      travelling_.at(travelling_.size() - 1 - random_() % 16) ^= 1;  // In the last record's tag.
    }
    SSL_shutdown(client_.get());
    for (int round = 0; round < 10'000 && ends_ == 0; ++round) {
      channel_->resume();
      carry();
    }

    EXPECT_EQ(ends_, 1);
    EXPECT_EQ(failed_, damaged);
    EXPECT_TRUE(sent_up_.starts_with(got_up_) && sent_down_.starts_with(got_down_));
    EXPECT_EQ(got_up_.size() == sent_up_.size(), !damaged);
    EXPECT_TRUE(damaged || got_down_.size() == sent_down_.size());
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }
  size_t some_size() { return 1 + random_() % (size_t{4} << random_() % 16); }
  std::string some_bytes() {
    std::string bytes(some_size(), '\0');
    std::ranges::generate(bytes,
                          [next = random_()]() mutable { return static_cast<char>(++next % 251); });
    return bytes;
  }

  void take_step() {
    if (one_in(3)) {
      send_up();
    } else if (connected_ && one_in(4)) {
      const std::string bytes = some_bytes();
      sent_down_ += bytes;
      channel_->write(bytes);
    } else if (SSL_version(client_.get()) == TLS1_3_VERSION && one_in(10)) {
      SSL_key_update(client_.get(), SSL_KEY_UPDATE_REQUESTED);
      SSL_do_handshake(client_.get());
    } else if (one_in(3)) {
      channel_->resume();
    } else {
      carry();
    }
  }

  void send_up() {
    const std::string bytes = some_bytes();
    sent_up_ += bytes;
    ASSERT_GT(SSL_write(client_.get(), bytes.data(), static_cast<int>(bytes.size())), 0);
  }

  void collect() { travelling_ += output_of(client_.get()); }

  // One piece to rouse, and all that it has sent back.
  void carry() {
    collect();
    if (wire_->reading() && !travelling_.empty()) {
      const std::string piece = travelling_.substr(0, some_size());
      travelling_.erase(0, piece.size());
      wire_->offer(piece);
    }
    clock_.run_pending();
    got_down_ += read_from(*wire_, client_.get());
  }

  void on_connected() override { connected_ = true; }
  size_t on_bytes(std::string_view bytes) override {
    EXPECT_EQ(ends_, 0);
    const bool pauses = one_in(4);
    const size_t used = pauses ? random_() % (bytes.size() + 1) : bytes.size();
    got_up_ += bytes.substr(0, used);
    if (pauses) {
      channel_->pause();
    }
    return used;
  }
  void on_input_end() override { ++ends_; }
  void on_error(const Channel::Error& /*error*/) override {
    ++ends_;
    failed_ = true;
  }

  std::mt19937 random_;
  FakeClock clock_;
  certs::SslPtr client_;
  HandFedWire* wire_ = nullptr;
  std::unique_ptr<TlsChannel> channel_;
  std::string travelling_;
  std::string sent_up_;
  std::string got_up_;
  std::string sent_down_;
  std::string got_down_;
  int ends_ = 0;
  bool connected_ = false;
  bool failed_ = false;
};

TEST(TlsChannel, DeliversEveryByteInOrderAndThenOneEndOrError) {
  const certs::Identity identity =
      certs::issue(certs::terms_for("a.test", {"a.test"}), certs::new_key(), nullptr);
  const certs::ContextPtr context(SSL_CTX_new(TLS_server_method()));
  for (unsigned seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    TlsFromAClient(seed, identity, context.get()).check();
  }
}

}  // namespace
}  // namespace rouse::proxy
