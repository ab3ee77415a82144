#include "conformance/support/harness/connection.h"

#include <llhttp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <utility>

namespace rouse::conformance {

// Reads one message, strictly: whatever rouse sends must be beyond doubt.
class Connection::Parser : NonCopyable {
 public:
  Parser(llhttp_type type, bool bodiless) : bodiless_(bodiless) {
    static const llhttp_settings_t settings{
        .on_url = [](llhttp_t* state, const char* at,
                     size_t size) { return append(self(state).target, at, size); },
        .on_header_field = [](llhttp_t* state, const char* at,
                              size_t size) { return append(self(state).field_.name, at, size); },
        .on_header_value = [](llhttp_t* state, const char* at,
                              size_t size) { return append(self(state).field_.value, at, size); },
        .on_headers_complete = [](llhttp_t* state) { return self(state).end_head(); },
        .on_body = [](llhttp_t* state, const char* at,
                      size_t size) { return append(self(state).body, at, size); },
        .on_message_complete = [](llhttp_t* state) -> int {
          self(state).complete = true;
          return HPE_PAUSED;
        },
        .on_header_value_complete = [](llhttp_t* state) { return self(state).end_field(); },
    };
    llhttp_init(&state_, type, &settings);
    state_.data = this;
  }

  // Returns how many of the bytes belong to this message.
  size_t feed(std::string_view bytes) {
    const llhttp_errno result = llhttp_execute(&state_, bytes.data(), bytes.size());
    if (result == HPE_PAUSED) {
      return static_cast<size_t>(llhttp_get_error_pos(&state_) - bytes.data());
    }
    if (result != HPE_OK) {
      throw std::runtime_error(std::string("malformed message (") + state_.reason +
                               "): " + std::string(bytes.substr(0, 1000)));
    }
    return bytes.size();
  }
  void finish() { llhttp_finish(&state_); }

  [[nodiscard]] const char* method() const {
    return llhttp_method_name(static_cast<llhttp_method>(state_.method));
  }
  [[nodiscard]] int status() const { return state_.status_code; }

  std::string target;
  Fields headers;
  std::string body;
  Fields trailers;
  bool complete = false;

 private:
  static Parser& self(llhttp_t* state) { return *static_cast<Parser*>(state->data); }
  static int append(std::string& text, const char* at, size_t size) {
    text.append(at, size);
    return 0;
  }
  int end_field() {
    (in_head_ ? headers : trailers).push_back(std::exchange(field_, {}));
    return 0;
  }
  int end_head() {
    in_head_ = false;
    return bodiless_ ? 1 : 0;
  }

  llhttp_t state_{};
  Field field_;
  bool bodiless_;
  bool in_head_ = true;
};

Connection::Connection(Descriptor socket, Duration limit)
    : socket_(std::move(socket)), limit_(limit) {
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

Connection::Connection(Connection&& other) noexcept = default;
Connection& Connection::operator=(Connection&& other) noexcept = default;
Connection::~Connection() = default;

void Connection::encrypt(std::unique_ptr<Cipher> cipher) {
  cipher_ = std::move(cipher);
  input_ = cipher_->open(input_);
}

bool Connection::send(std::string_view bytes) {
  const std::string sealed = cipher_ ? cipher_->seal(bytes) : "";
  if (cipher_) {
    bytes = sealed;
  }
  if (send_until_stalled(bytes, limit_) == bytes.size()) {
    return true;
  }
  if (!was_reset_) {
    throw std::runtime_error("the peer has stopped reading");
  }
  return false;
}

size_t Connection::send_until_stalled(std::string_view bytes, Duration stall) {
  size_t sent = 0;
  while (sent < bytes.size()) {
    const ssize_t count =
        ::send(socket_.get(), &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += static_cast<size_t>(count);
    } else if (errno != EAGAIN) {
      was_reset_ = true;
      break;
    } else if (!ready_within(POLLOUT, stall)) {
      break;
    }
  }
  return sent;
}

Request Connection::read_request() {
  Request request = read_request_head();
  request.body = read_body();
  request.trailers = trailers();
  request.complete = complete();
  return request;
}

Response Connection::read_response(std::string_view method) {
  Response response = read_response_head(method);
  response.body = read_body();
  response.trailers = trailers();
  response.complete = complete();
  return response;
}

Response Connection::fetch(const Request& request) {
  send(request);
  return read_response(request.method);
}

Request Connection::read_request_head() {
  parser_ = std::make_unique<Parser>(HTTP_REQUEST, false);
  std::string head = read_head();
  return {.method = parser_->method(),
          .target = parser_->target,
          .headers = parser_->headers,
          .head = std::move(head)};
}

Response Connection::read_response_head(std::string_view method) {
  parser_ = std::make_unique<Parser>(HTTP_RESPONSE, method == "HEAD");
  std::string head = read_head();
  return {.status = parser_->status(), .headers = parser_->headers, .head = std::move(head)};
}

std::string Connection::read_piece() {
  while (parser_->body.empty() && !parser_->complete) {
    if (ends()) {
      if (!was_reset_) {
        parser_->finish();
      }
      break;
    }
    input_.erase(0, parser_->feed(input_));
  }
  return std::exchange(parser_->body, {});
}

std::string Connection::read_body() {
  std::string body;
  for (std::string piece; !(piece = read_piece()).empty();) {
    body += piece;
  }
  return body;
}

bool Connection::complete() const { return parser_->complete; }
const Fields& Connection::trailers() const { return parser_->trailers; }

std::string Connection::read_bytes(size_t count) {
  while (input_.size() < count && receive()) {
  }
  std::string bytes = input_.substr(0, count);
  input_.erase(0, count);
  return bytes;
}

std::string Connection::read_some() { return ends() ? "" : std::exchange(input_, {}); }

std::string Connection::read_to_end() { return read_bytes(std::string::npos); }

bool Connection::ends() {
  while (input_.empty() && receive()) {
  }
  return input_.empty();
}

bool Connection::silent_for(Duration span) { return input_.empty() && !ready_within(POLLIN, span); }

void Connection::shrink_receive_buffer() {
  const int size = 128 << 10;
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
}

void Connection::half_close() {
  if (cipher_) {
    send_until_stalled(cipher_->closure(), limit_);
  }
  ::shutdown(socket_.get(), SHUT_WR);
}

void Connection::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
  close();
}

bool Connection::ready_within(short events, Duration span) const {
  pollfd watch{.fd = socket_.get(), .events = events};
  return ::poll(&watch, 1, span == never ? -1 : static_cast<int>(span / 1ms)) > 0;
}

bool Connection::receive() {
  if (cipher_ && cipher_->peer_closed()) {
    return false;
  }
  if (!ready_within(POLLIN, limit_)) {
    throw std::runtime_error("the peer is silent; unread so far: " + input_.substr(0, 1000));
  }
  std::array<char, 32768> buffer;  // NOLINT(*-member-init): recv fills it.
  const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (count <= 0) {
    was_reset_ = was_reset_ || count < 0 || cipher_;
    return false;
  }
  const std::string_view bytes(buffer.data(), static_cast<size_t>(count));
  if (cipher_) {
    input_ += cipher_->open(bytes);
  } else {
    input_ += bytes;
  }
  return true;
}

std::string Connection::read_head() {
  constexpr std::string_view empty_line = "\r\n\r\n";
  size_t end = 0;
  while ((end = input_.find(empty_line)) == std::string::npos) {
    if (!receive()) {
      throw std::runtime_error("the peer closed before the end of a head: " + input_);
    }
  }
  std::string head = read_bytes(end + empty_line.size());
  parser_->feed(head);
  return head;
}

void raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace rouse::conformance
