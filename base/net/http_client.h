#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event/loop.h"
#include "base/net/address.h"

namespace rouse {

struct HttpRequest {
  struct Tls {
    bool verify = true;
    std::string ca;           // PEM. Empty: the system's authorities.
    std::string certificate;  // PEM, the client's own.
    std::string key;
  };

  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  // "Name: value".
  std::string body;

  Tls tls;
  std::string connect_to;  // "HOST:PORT" to dial, if not the URL's.
  UnixPath unix_socket;    // To dial in place of either, on a connection of its own.
  std::string proxy;       // A URL.
  bool proxy_from_environment = false;

  // On a connection of its own, which is closed as soon as the status is known.
  bool status_only = false;
  // The same, but after the body.
  bool own_connection = false;
  bool http2 = false;  // With either: by prior knowledge or ALPN, in place of HTTP/1.1.
  Duration connect_timeout = 5s;
  Duration timeout = never;
  size_t response_limit = size_t{16} << 20;  // A streamed body has none.
  Duration longest_retry_after = 24h;
  std::vector<std::string> wanted_headers;  // The names of those that the response is to keep.
};

struct HttpResponse {
  enum class Error : uint8_t { none, refused, timeout, stream_reset, other };

  Error error = Error::none;
  std::string error_text;
  int status = 0;  // Also set if an error came after the head.
  std::string body;
  std::map<std::string, std::string> headers;  // The first value of each that was wanted.
  std::optional<Duration> retry_after;
  // A kept connection ended without an answer, and libcurl sent the request again, whatever its
  // method. The server may have acted on both.
  bool resent = false;
};

// The control plane's client. It follows no redirect, and has no timer while it is idle. Its calls
// must be destroyed before it is.
class HttpClient : NonCopyable {
  class Engine;
  class Transfer;

 public:
  using OnDone = std::function<void(HttpResponse)>;
  using OnData = std::function<void(std::string_view)>;

  // Destroying or replacing it cancels the call, even from inside one of its callbacks.
  class Call {
   public:
    Call() = default;
    Call(Call&&) noexcept = default;
    Call& operator=(Call other) noexcept {
      transfer_.swap(other.transfer_);
      return *this;
    }
    ~Call();

   private:
    friend class HttpClient;
    std::shared_ptr<Transfer> transfer_;
  };

  explicit HttpClient(Loop& loop);
  ~HttpClient();

  // Callbacks come from the loop, never from inside this call. With `on_data`, the body of a 2xx
  // response is streamed instead of kept; the first piece tells of the head and may be empty.
  [[nodiscard]] Call send(const HttpRequest& request, OnDone on_done, OnData on_data = {});

 private:
  Loop& loop_;
  std::unique_ptr<Engine> engine_;  // From the first call on, since it starts OpenSSL.
};

}  // namespace rouse
