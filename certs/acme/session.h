#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "certs/acme/io.h"
#include "certs/acme/plan.h"
#include "certs/acme/signing.h"

namespace rouse::certs::acme {

struct Failure {
  std::string cause;
  std::string problem;     // Its type, if the CA named one.
  Duration retry_after{};  // As the CA asked.
  bool of_ca = false;      // `retry_after` holds for the CA's other hosts too.
  bool costly = false;     // The CA may count it against a tight rate limit.
  bool uncertain = false;  // The CA may have done what was asked.
};

// Requests to one CA, one at a time. It signs them, keeps the nonce and repeats what it may.
class Session : NonCopyable {
 public:
  struct Reply {
    std::string body;
    std::string location;
    Duration retry_after{};
  };
  // It may throw std::runtime_error to refuse the reply.
  using OnReply = std::function<void(const Reply&)>;

  Session(Io& io, Ca ca, Signer signer, std::function<void(Failure)> on_failure);

  // `what` names the thing that is asked for, as in "the directory". It must be static text.
  void get(std::string_view what, std::string url, OnReply on_reply);
  void post(std::string_view what, std::string url, std::string payload, OnReply on_reply);
  // A POST-as-GET. It changes nothing, so it is also repeated after a fault on the way.
  void read(std::string_view what, std::string url, OnReply on_reply, Duration delay = 0s);
  void cancel();

  void set_nonce_url(std::string url) { nonce_url_ = std::move(url); }
  void set_account(std::string url) { signer_.account = std::move(url); }
  [[nodiscard]] const Signer& signer() const { return signer_; }

 private:
  struct Request {
    std::string_view what;
    std::string url;
    std::optional<std::string> payload;  // Unset for a plain GET.
    OnReply on_reply;
    unsigned bad_nonces = 0;
    unsigned faults = 0;
  };

  void transmit();
  [[nodiscard]] HttpRequest http_request(const std::string& url) const;
  void on_response(HttpResponse response, bool for_nonce);
  void on_fault(const HttpResponse& response);
  void fail(Failure failure);

  Io& io_;
  Ca ca_;
  Signer signer_;
  std::function<void(Failure)> on_failure_;
  std::string nonce_url_;
  std::string nonce_;
  Request request_;
  Io::Pending call_;
  Timer delay_;
};

}  // namespace rouse::certs::acme
