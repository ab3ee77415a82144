#include "base/net/http_client.h"

#include <curl/curl.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/event/poll.h"
#include "base/net/address.h"
#include "base/net/unix_socket.h"
#include "base/text/secrets.h"
#include "base/text/text.h"

namespace rouse {
namespace {

// A peer that has vanished is noticed within `dead_peer_limit`, whether or not data is on its way.
constexpr std::chrono::seconds keepalive_idle = 10s;
constexpr std::chrono::seconds keepalive_interval = 5s;
constexpr std::chrono::milliseconds dead_peer_limit = 20s;

// When a stream's buffer overflows, libcurl 7.88 stops in the middle of its HTTP/2 input, and does
// not go on until more arrives. A second look gets the remaining frames out of it, but not the end
// of a response whose last frame has overflowed. So a response has a buffer above Kubernetes'
// largest object, of which only the part that is used takes memory.
constexpr Duration second_look_delay = 1ms;
constexpr long http2_response_buffer = 2L << 20;

template <auto free>
struct CurlFree {
  void operator()(auto* pointer) const { free(pointer); }
};
using CurlList = std::unique_ptr<curl_slist, CurlFree<curl_slist_free_all>>;

void append_to(CurlList& list, const std::string& item) {
  list.reset(curl_slist_append(list.release(), item.c_str()));
}

// To libcurl, 0 is no limit.
long curl_milliseconds(Duration limit) {
  return limit == never
             ? 0
             : std::max(std::chrono::ceil<std::chrono::milliseconds>(limit), 1ms).count();
}

CURLM* new_curl_multi() {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

HttpResponse::Error kind_of_failure(CURLcode result, std::string_view text) {
  using enum HttpResponse::Error;
  // libcurl 7 gives the same code when the connection just ends, and only its words differ.
  if (result == CURLE_HTTP2_STREAM && !text.ends_with("end of the underlying stream")) {
    return stream_reset;
  }
  return result == CURLE_OPERATION_TIMEDOUT ? timeout : other;
}

}  // namespace

// Drives libcurl from the loop. libcurl's callbacks only take note, and deliver() tells the callers
// once it has returned.
class HttpClient::Engine : NonCopyable {
 public:
  explicit Engine(Loop& loop);

  CURLM* multi() { return multi_.get(); }
  void has_news(std::weak_ptr<Transfer> transfer) {
    news_.push_back(std::move(transfer));
    delivery_.start_soon();
  }
  void look_again_soon() {
    if (!second_look_.running()) {
      second_look_.start(second_look_delay);
    }
  }
  // Ends the connection at `local`, and with it the calls that still use it.
  void hang_up(const SocketAddress& local);

 private:
  struct Socket {
    std::optional<Poll> poll;
    int wanted = 0;
  };

  void watch(curl_socket_t fd, int what);
  void on_ready(curl_socket_t fd, int events);
  void act(curl_socket_t fd, int events);
  void look_again();
  void deliver();

  Loop& loop_;
  Timer alarm_{loop_, [this] { act(CURL_SOCKET_TIMEOUT, 0); }};
  Timer second_look_{loop_, [this] { look_again(); }};
  Timer delivery_{loop_, [this] { deliver(); }};
  std::deque<std::weak_ptr<Transfer>> news_;
  std::unordered_map<curl_socket_t, Socket> sockets_;
  std::unique_ptr<CURLM, CurlFree<curl_multi_cleanup>> multi_;  // Last: its cleanup calls back.
};

class HttpClient::Transfer : NonCopyable, public std::enable_shared_from_this<Transfer> {
 public:
  Transfer(Engine& engine, OnDone on_done, OnData on_data)
      : engine_(engine), on_done_(std::move(on_done)), on_data_(std::move(on_data)) {}

  void start(const HttpRequest& request);
  void finish(CURLcode result);
  void deliver();
  void cancel() {
    over_ = true;
    detach();
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(easy_.get(), option, value);
  }
  template <typename Value>
  Value get(CURLINFO info) {
    Value value{};
    curl_easy_getinfo(easy_.get(), info, &value);
    return value;
  }
  template <bool (Transfer::*take)(std::string_view)>
  static size_t receive(char* data, size_t /*one*/, size_t size, void* self) {
    return (static_cast<Transfer*>(self)->*take)({data, size}) ? size : 0;
  }

  // libcurl's own sockets would be inherited by child processes.
  static curl_socket_t open_socket(void* self, curlsocktype /*purpose*/, curl_sockaddr* address) {
    const int fd = ::socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    const int limit = dead_peer_limit.count();
    ::setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit, sizeof(limit));
    static_cast<Transfer*>(self)->last_socket_ = fd;
    return fd;
  }

  static int before_sending(void* self, char* /*remote_ip*/, char* /*local_ip*/,
                            int /*remote_port*/, int /*local_port*/) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (const UnixPath path = transfer.unix_socket_;
        path && !has_rightful_listener(transfer.last_socket_, path)) {
      transfer.fail(HttpResponse::Error::refused, "the socket is another user's");
      return CURL_PREREQFUNC_ABORT;
    }
    transfer.response_.resent = std::exchange(transfer.sent_, true);
    return CURL_PREREQFUNC_OK;
  }

  void set_message(const HttpRequest& request);
  void set_connection(const HttpRequest& request);
  void set_tls(const HttpRequest::Tls& tls);
  bool take_head_line(std::string_view line);
  bool take_body(std::string_view data);
  void fail(HttpResponse::Error error, std::string_view text);
  void detach();
  [[nodiscard]] bool streaming() const { return on_data_ && response_.status / 100 == 2; }

  Engine& engine_;
  OnDone on_done_;
  OnData on_data_;
  bool status_only_ = false;
  size_t response_limit_ = 0;
  std::chrono::seconds longest_retry_after_{};
  std::vector<std::string> wanted_headers_;
  UnixPath unix_socket_;
  int last_socket_ = -1;  // libcurl owns it.

  HttpResponse response_;
  std::optional<std::string> streamed_;  // Not yet delivered.
  bool sent_ = false;
  bool finished_ = false;
  bool over_ = false;  // The caller hears no more.

  std::array<char, CURL_ERROR_SIZE> error_text_{};
  CurlList headers_;
  CurlList connect_to_;
  std::unique_ptr<CURL, CurlFree<curl_easy_cleanup>> easy_{curl_easy_init()};
};

HttpClient::Engine::Engine(Loop& loop) : loop_(loop), multi_(new_curl_multi()) {
  const curl_socket_callback on_socket = [](CURL*, curl_socket_t fd, int what, void* self, void*) {
    static_cast<Engine*>(self)->watch(fd, what);
    return 0;
  };
  const curl_multi_timer_callback on_timer = [](CURLM*, long wait, void* self) {
    static_cast<Engine*>(self)->alarm_.start(wait < 0 ? never : Duration(wait * 1ms));
    return 0;
  };
  curl_multi_setopt(multi(), CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi(), CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi(), CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi(), CURLMOPT_TIMERDATA, this);
}

void HttpClient::Engine::hang_up(const SocketAddress& local) {
  for (const auto& [fd, socket] : sockets_) {
    NativeAddress native;
    if (::getsockname(fd, native.get(), &native.size) == 0 && native.storage.ss_family != AF_UNIX &&
        SocketAddress::from_native(native.get()) == local) {
      ::shutdown(fd, SHUT_RDWR);
    }
  }
}

void HttpClient::Engine::watch(curl_socket_t fd, int what) {
  if (what == CURL_POLL_REMOVE) {
    sockets_.erase(fd);
    return;
  }
  Socket& socket = sockets_[fd];
  if (!socket.poll) {
    socket.poll.emplace(loop_, fd, [this, fd](int events) { on_ready(fd, events); });
  }
  socket.wanted = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                  ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
  socket.poll->watch(socket.wanted);
}

void HttpClient::Engine::on_ready(curl_socket_t fd, int events) {
  // Told of an error, libcurl would drop what came before it. This way it reads up to the error.
  if ((events & Poll::failed) != 0) {
    Socket& socket = sockets_.at(fd);
    socket.poll->watch(socket.wanted);
  }
  act(fd, ((events & UV_READABLE) != 0 ? CURL_CSELECT_IN : 0) |
              ((events & UV_WRITABLE) != 0 ? CURL_CSELECT_OUT : 0));
}

void HttpClient::Engine::act(curl_socket_t fd, int events) {
  int count = 0;
  curl_multi_socket_action(multi(), fd, events, &count);
  while (const CURLMsg* done = curl_multi_info_read(multi(), &count)) {
    Transfer* transfer = nullptr;
    curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &transfer);
    transfer->finish(done->data.result);
  }
}

void HttpClient::Engine::look_again() {
  std::vector<curl_socket_t> all;  // Acting may close some.
  all.reserve(sockets_.size());
  for (const auto& [fd, socket] : sockets_) {
    all.push_back(fd);
  }
  for (const curl_socket_t fd : all) {
    act(fd, 0);
  }
}

void HttpClient::Engine::deliver() {
  for (const auto& entry : std::exchange(news_, {})) {
    // The reference keeps a callback alive while it destroys its own call.
    if (const auto transfer = entry.lock()) {
      transfer->deliver();
    }
  }
}

void HttpClient::Transfer::start(const HttpRequest& request) {
  const auto breaks_line = [](const std::string& header) {
    return header.find_first_of("\r\n") != std::string::npos;
  };
  if (std::ranges::any_of(request.headers, breaks_line)) {
    fail(HttpResponse::Error::other, "a request header contains a line break");
    finish(CURLE_BAD_FUNCTION_ARGUMENT);
    return;
  }
  status_only_ = request.status_only;
  response_limit_ = request.response_limit;
  longest_retry_after_ = std::chrono::floor<std::chrono::seconds>(request.longest_retry_after);
  wanted_headers_ = request.wanted_headers;
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_ERRORBUFFER, error_text_.data());
  set(CURLOPT_HEADERFUNCTION, &receive<&Transfer::take_head_line>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &receive<&Transfer::take_body>);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PREREQFUNCTION, &before_sending);
  set(CURLOPT_PREREQDATA, this);
  set_message(request);
  set_connection(request);
  set_tls(request.tls);
  curl_multi_add_handle(engine_.multi(), easy_.get());
}

void HttpClient::Transfer::set_message(const HttpRequest& request) {
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (!request.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    set(CURLOPT_COPYPOSTFIELDS, request.body.data());
  }
  for (const std::string& header : request.headers) {
    append_to(headers_, header);
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
}

void HttpClient::Transfer::set_connection(const HttpRequest& request) {
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_QUICK_EXIT, 1L);  // Or a cancelled call would wait for its DNS answer.
  set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
  set(CURLOPT_OPENSOCKETDATA, this);
  set(CURLOPT_CONNECTTIMEOUT_MS, curl_milliseconds(request.connect_timeout));
  set(CURLOPT_TIMEOUT_MS, curl_milliseconds(request.timeout));
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, long{keepalive_idle.count()});
  set(CURLOPT_TCP_KEEPINTVL, long{keepalive_interval.count()});
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (!request.proxy.empty() || !request.proxy_from_environment) {
    set(CURLOPT_PROXY, request.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
  }
  if (request.unix_socket) {
    unix_socket_ = request.unix_socket;
    set(CURLOPT_UNIX_SOCKET_PATH, unix_socket_.text().c_str());
  } else if (!request.connect_to.empty()) {
    append_to(connect_to_, "::" + request.connect_to);
    set(CURLOPT_CONNECT_TO, connect_to_.get());
  }
  const bool is_shared = !request.status_only && !request.own_connection && !request.unix_socket;
  const bool is_tls = request.url.starts_with("https:");
  if ((is_shared ? is_tls : request.http2) && !request.status_only && !on_data_) {
    set(CURLOPT_BUFFERSIZE, http2_response_buffer);
  }
  if (!is_shared) {
    set(CURLOPT_HTTP_VERSION,
        long{request.http2 ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_1_1});
    set(CURLOPT_FRESH_CONNECT, 1L);
    set(CURLOPT_FORBID_REUSE, 1L);
  } else {
    set(CURLOPT_PIPEWAIT, is_tls ? 1L : 0L);
  }
}

void HttpClient::Transfer::set_tls(const HttpRequest::Tls& tls) {
  const auto set_pem = [this](CURLoption option, std::string pem) {
    if (!pem.empty()) {
      curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
      set(option, &blob);
    }
  };
  set(CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
  if (!tls.verify || !tls.ca.empty()) {
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
  }
  set_pem(CURLOPT_CAINFO_BLOB, tls.ca);
  set_pem(CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_pem(CURLOPT_SSLKEY_BLOB, tls.key);
}

bool HttpClient::Transfer::take_head_line(std::string_view line) {
  const auto status = static_cast<int>(get<long>(CURLINFO_RESPONSE_CODE));
  if (!trim(line).empty() || status < 200) {
    return true;
  }
  response_.status = status;
  if (const auto seconds = get<curl_off_t>(CURLINFO_RETRY_AFTER); seconds > 0) {
    response_.retry_after = std::min<std::chrono::seconds>(seconds * 1s, longest_retry_after_);
  }
  for (const std::string& name : wanted_headers_) {
    if (curl_header* found = nullptr;
        curl_easy_header(easy_.get(), name.c_str(), 0, CURLH_HEADER, -1, &found) == CURLHE_OK) {
      response_.headers[name] = trim(found->value);
    }
  }
  return !status_only_ && take_body({});
}

bool HttpClient::Transfer::take_body(std::string_view data) {
  if (get<long>(CURLINFO_HTTP_VERSION) == CURL_HTTP_VERSION_2_0) {
    engine_.look_again_soon();
  }
  if (streaming()) {
    if (!streamed_) {
      streamed_.emplace();
      engine_.has_news(weak_from_this());
    }
    streamed_->append(data);
  } else if (response_.body.size() + data.size() <= response_limit_) {
    response_.body.append(data);
  } else {
    fail(HttpResponse::Error::other,
         "the response is over " + std::to_string(response_limit_) + " bytes");
    return false;
  }
  return true;
}

void HttpClient::Transfer::fail(HttpResponse::Error error, std::string_view text) {
  response_.error = error;
  response_.error_text = without_secrets(text);  // libcurl may quote a proxy's URL.
}

void HttpClient::Transfer::finish(CURLcode result) {
  using enum HttpResponse::Error;
  const bool answered = result == CURLE_OK || (status_only_ && response_.status != 0);
  if (!answered && response_.error == none) {
    const auto os_error = static_cast<int>(get<long>(CURLINFO_OS_ERRNO));
    if (result == CURLE_COULDNT_CONNECT && os_error != 0) {
      fail(os_error == ECONNREFUSED ? refused : other,
           to_lower(std::generic_category().message(os_error)));
    } else {
      const char* text =
          error_text_.front() != '\0' ? error_text_.data() : curl_easy_strerror(result);
      fail(kind_of_failure(result, text), text);
    }
  }
  // HTTP/2 would go on offering a connection that has fallen silent to every later call.
  if (const auto ip = Ip::parse(get<const char*>(CURLINFO_LOCAL_IP));
      ip && result == CURLE_OPERATION_TIMEDOUT) {
    engine_.hang_up({.ip = *ip, .port = static_cast<uint16_t>(get<long>(CURLINFO_LOCAL_PORT))});
  }
  detach();
  finished_ = true;
  engine_.has_news(weak_from_this());
}

void HttpClient::Transfer::deliver() {
  if (const auto data = std::exchange(streamed_, {}); data && !over_) {
    on_data_(*data);
  }
  if (finished_ && !std::exchange(over_, true)) {
    on_done_(std::move(response_));
  }
}

void HttpClient::Transfer::detach() {
  if (easy_) {
    curl_multi_remove_handle(engine_.multi(), easy_.get());
    easy_.reset();
  }
}

HttpClient::Call::~Call() {
  if (transfer_) {
    transfer_->cancel();
  }
}

HttpClient::HttpClient(Loop& loop) : loop_(loop) {}
HttpClient::~HttpClient() = default;

HttpClient::Call HttpClient::send(const HttpRequest& request, OnDone on_done, OnData on_data) {
  if (!engine_) {
    engine_ = std::make_unique<Engine>(loop_);
  }
  Call call;
  call.transfer_ = std::make_shared<Transfer>(*engine_, std::move(on_done), std::move(on_data));
  call.transfer_->start(request);
  return call;
}

}  // namespace rouse
