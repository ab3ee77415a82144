#include "proxy/tls/tls_channel.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "certs/session_cache.h"

namespace rouse::proxy {
namespace {

constexpr size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;
constexpr size_t record_overhead = 29;  // The most of any suite: TLS 1.2's with AES-GCM.

// SSL_get_error() would blame a call for them. To clear an empty queue costs ten times the look.
void clear_earlier_errors() {
  if (ERR_peek_error() != 0) {
    ERR_clear_error();
  }
}

}  // namespace

TlsChannel::TlsChannel(Clock& clock, std::unique_ptr<Channel> wire, certs::SslPtr session,
                       Channel::Handler& handler)
    : Channel(clock, handler, State::connecting),
      wire_(std::move(wire)),
      session_(std::move(session)) {
  if (BIO* bio = session_ ? BIO_new(wire_method()) : nullptr) {
    BIO_set_data(bio, this);
    SSL_set_bio(session_.get(), bio, bio);
  } else {
    session_.reset();
  }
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
  }
  flush_soon();
}

void TlsChannel::pause() {
  Channel::pause();
  wire_->pause();
}

void TlsChannel::resume() {
  Channel::resume();
  wire_->resume();
  if (at_end_) {
    deferred_flush_.start_soon();
  }
}

void TlsChannel::close() {
  if (state_ == State::connecting && session_) {
    certs::SessionCache::note_failed_handshake(session_.get());
  }
  Channel::close();
  wire_->close();
}

void TlsChannel::on_connected() {
  shake_hands();
  if (state_ != State::closed) {
    wire_->flush_soon();
  }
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
  // Only now, so that the end of a handshake shares a packet with what the handler has to say. The
  // output may also have been waiting for the rest of a handshake message.
  if (state_ != State::closed && (!output_.empty() || !wire_->output().empty())) {
    flush_soon();
  }
  return bytes.size();
}

void TlsChannel::shake_hands() {
  if (!session_) {
    fail({.cause = "TLS: cannot make a session"});
    return;
  }
  clear_earlier_errors();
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
  bool starved = false;
  clear_earlier_errors();
  while (!starved && !at_end_ && (!arriving_.empty() || SSL_has_pending(session_.get()) == 1)) {
    const size_t unsent_before = wire_->unsent();
    size_t count = 0;
    const int result = SSL_read_ex(session_.get(), &space[filled], space.size() - filled, &count);
    const int error = result == 1 ? SSL_ERROR_NONE : SSL_get_error(session_.get(), result);
    starved = error == SSL_ERROR_WANT_READ;
    if (error != SSL_ERROR_NONE && !starved) {
      stop_decrypting(error == SSL_ERROR_ZERO_RETURN ? "" : "TLS: " + certs::last_ssl_error());
    } else if (wire_->unsent() > unsent_before && wire_->full()) {
      // Each refused renegotiation is answered by an alert, which nothing else paces.
      stop_decrypting("TLS: it does not read its alerts");
    }
    filled += count;
    if (filled == space.size()) {
      deliver({space.data(), std::exchange(filled, 0)});
    }
  }
  deliver({space.data(), filled});
  report_end();
}

void TlsChannel::stop_decrypting(std::string error) {
  if (!std::exchange(at_end_, true)) {
    end_error_ = std::move(error);
  }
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
  const bool is_server = SSL_is_server(session_.get()) == 1;
  stop_decrypting(is_server ? "" : "it closed the connection without ending TLS");
  report_end();
}

void TlsChannel::on_error(const Error& error) {
  if (state_ == State::connecting || input_ended_) {
    fail(error);
    return;
  }
  stop_decrypting(std::string(error.cause));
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
    deferred_flush_.start_soon();
  } else if (end_error_.empty()) {
    end_input();
  } else {
    fail({.cause = end_error_});
  }
}

void TlsChannel::flush_deferred() {
  if (reading() && offer_again_) {
    offer({});
  }
  report_end();
  if (state_ == State::open) {
    encrypt_output();
  }
  if (!wire_->output().empty()) {
    wire_->flush_soon();
  }
}

void TlsChannel::encrypt_output() {
  encrypt({});
  if (cannot_encrypt_) {
    give_up_sending();
  } else if (output_state_ == Output::ending && output_.empty()) {
    output_state_ = Output::ended;
    SSL_shutdown(session_.get());
    clear_earlier_errors();
    wire_->end_output();
  }
}

// Encrypts the output and then `bytes`. What has to wait stays in the output.
void TlsChannel::encrypt(std::string_view bytes) {
  if (seal(output_.view())) {
    output_.clear();
    if (seal(bytes)) {
      return;
    }
  }
  output_.append(bytes);
}

// False while the peer is in the middle of a handshake message, such as a session ticket.
bool TlsChannel::seal(std::string_view bytes) {
  if (bytes.empty() || cannot_encrypt_) {
    return true;
  }
  // To finish that message OpenSSL would read on, and `decrypt` may be doing so too.
  const std::string_view unread = std::exchange(arriving_, {});
  // At once, and not record by record.
  wire_->output().reserve(bytes.size() + (((bytes.size() / record_bytes) + 1) * record_overhead));
  size_t count = 0;
  const bool sealed = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count) == 1;
  arriving_ = unread;
  bytes_sent_ += count;
  if (!sealed && (at_end_ || !SSL_want_read(session_.get()))) {
    ERR_clear_error();
    cannot_encrypt_ = true;
    deferred_flush_.start_soon();
  }
  return sealed || cannot_encrypt_;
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
