#include "proxy/tls_channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

namespace rouse::proxy {
namespace {

constexpr size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;

}  // namespace

TlsChannel::TlsChannel(Clock& clock, std::unique_ptr<Channel> wire, certs::SslPtr session,
                       Channel::Handler& handler)
    : Channel(clock, handler, State::connecting),
      wire_(std::move(wire)),
      session_(std::move(session)) {
  BIO* bio = BIO_new(wire_method());
  BIO_set_data(bio, this);
  SSL_set_bio(session_.get(), bio, bio);
  wire_->set_handler(*this);
}

// OpenSSL reads from the bytes being offered and writes into the wire's output, so it makes no
// system call, and the records of one turn leave together.
const BIO_METHOD* TlsChannel::wire_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "channel");
    BIO_meth_set_read_ex(made, [](BIO* bio, char* into, size_t room, size_t* count) {
      std::string_view& arriving = static_cast<TlsChannel*>(BIO_get_data(bio))->arriving_;
      *count = arriving.copy(into, room);
      arriving.remove_prefix(*count);
      BIO_clear_retry_flags(bio);
      if (*count == 0) {
        BIO_set_retry_read(bio);
      }
      return *count > 0 ? 1 : 0;
    });
    BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, size_t size, size_t* count) {
      Channel& wire = *static_cast<TlsChannel*>(BIO_get_data(bio))->wire_;
      wire.output().append(std::string_view(bytes, size));
      wire.flush_soon();
      *count = size;
      return 1;
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return method;
}

bool TlsChannel::chose_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

void TlsChannel::write(std::string_view bytes) {
  if (bytes.size() >= record_bytes && state_ == State::open) {
    encrypt(bytes);
  } else {
    output_.append(bytes);
    flush_soon();
  }
}

void TlsChannel::pause() {
  Channel::pause();
  wire_->pause();
}

void TlsChannel::resume() {
  Channel::resume();
  wire_->resume();
  if (at_end_) {
    chores_.start_soon();
  }
}

void TlsChannel::close() {
  Channel::close();
  wire_->close();
}

size_t TlsChannel::on_bytes(std::string_view bytes) {
  arriving_ = bytes;
  if (state_ == State::connecting) {
    shake_hands();
  }
  if (state_ == State::open && !at_end_) {
    decrypt();
  }
  arriving_ = {};
  return bytes.size();
}

void TlsChannel::shake_hands() {
  ERR_clear_error();
  const int result = SSL_do_handshake(session_.get());
  if (result == 1) {
    state_ = State::open;
    handler_->on_connected();
  } else if (SSL_get_error(session_.get(), result) != SSL_ERROR_WANT_READ) {
    fail_by_protocol();
  }
}

void TlsChannel::decrypt() {
  static thread_local std::array<char, 5 * record_bytes> space;
  size_t filled = 0;
  int error = SSL_ERROR_NONE;
  while (error == SSL_ERROR_NONE && (!arriving_.empty() || SSL_has_pending(session_.get()) == 1)) {
    size_t count = 0;
    if (SSL_read_ex(session_.get(), &space[filled], space.size() - filled, &count) != 1) {
      error = SSL_get_error(session_.get(), 0);
    }
    filled += count;
    if (filled == space.size()) {
      deliver({space.data(), std::exchange(filled, 0)});
    }
  }
  if (error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ) {
    at_end_ = true;
    end_error_ = error == SSL_ERROR_ZERO_RETURN ? "" : "TLS: " + certs::last_ssl_error();
  }
  deliver({space.data(), filled});
  report_end();
}

void TlsChannel::deliver(std::string_view bytes) {
  if (reading() && !bytes.empty()) {
    offer(bytes);
  } else {
    input_.append(bytes);
  }
}

void TlsChannel::on_input_end() {
  if (state_ == State::connecting) {
    fail({.cause = "it closed the connection during the TLS handshake"});
    return;
  }
  // Anyone on the path can end TCP, so that alone must not complete a response (RFC 9112, 9.8).
  if (!std::exchange(at_end_, true) && SSL_is_server(session_.get()) == 0) {
    end_error_ = "it closed the connection without ending TLS";
  }
  report_end();
}

void TlsChannel::on_error(const Error& error) {
  if (state_ == State::connecting || input_ended_) {
    fail(error);
    return;
  }
  if (!std::exchange(at_end_, true)) {
    end_error_ = error.cause;
  }
  if (!reading()) {
    give_up_sending();
  }
  report_end();
}

void TlsChannel::report_end() {
  if (!at_end_ || state_ != State::open || input_ended_) {
    return;
  }
  if (paused_) {
    note_hangup();
  } else if (offer_again_) {
    chores_.start_soon();
  } else if (end_error_.empty()) {
    end_input();
  } else {
    fail({.cause = end_error_});
  }
}

void TlsChannel::do_chores() {
  if (reading() && offer_again_) {
    offer({});
  }
  report_end();
  if (state_ != State::open) {
    return;
  }
  encrypt({});
  if (output_state_ == Output::ending) {
    output_state_ = Output::ended;
    SSL_shutdown(session_.get());
    ERR_clear_error();
    wire_->end_output();
  }
}

// Encrypts the output and then `bytes`.
void TlsChannel::encrypt(std::string_view bytes) {
  for (const std::string_view piece : {output_.view(), bytes}) {
    size_t count = 0;
    if (!piece.empty() && SSL_write_ex(session_.get(), piece.data(), piece.size(), &count) != 1) {
      ERR_clear_error();  // The session has failed, which reading reports.
    }
    bytes_sent_ += count;
  }
  output_.clear();
}

void TlsChannel::on_sent() {
  if (state_ == State::open) {
    handler_->on_sent();
  }
}

void TlsChannel::fail_by_protocol() {
  const long verdict = SSL_get_verify_result(session_.get());
  std::string cause = "TLS: " + certs::last_ssl_error();
  if (verdict != X509_V_OK) {
    cause.append(": ").append(X509_verify_cert_error_string(verdict));
  }
  // The alert tells the peer what is wrong, and the wire is about to go.
  wire_->flush_now();
  fail({.cause = cause, .of_protocol = true});
}

}  // namespace rouse::proxy
