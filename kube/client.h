#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "base/event/deferred_trim.h"
#include "base/event/loop.h"
#include "base/net/http_client.h"
#include "kube/access.h"
#include "kube/credentials.h"
#include "kube/json.h"
#include "kube/request.h"

namespace rouse::kube {

struct Reply {
  std::optional<Error> error;
  Json body;
  std::string text;  // In place of `body`, for Request::plain_text.
};

// Calls one API server. Over TLS all calls share an HTTP/2 connection, which the watches keep warm.
class Client : NonCopyable {
  struct Exchange;

 public:
  using OnReply = std::function<void(Reply)>;

  // Destroying or replacing it cancels the call, even from inside one of its callbacks.
  using Call = std::shared_ptr<Exchange>;

  // Blocks, and throws std::runtime_error if `access` cannot be used.
  Client(Loop& loop, HttpClient& http, const Access& access);

  // Callbacks come from the loop. With `on_data` the body is streamed, as by HttpClient.
  [[nodiscard]] Call send(Request request, OnReply on_reply, HttpClient::OnData on_data = {});

  Loop& loop() { return loop_; }
  // One for all watches, since they list again together.
  DeferredTrim& trimmer() { return trimmer_; }

 private:
  void start(const Call& call);
  void give_up_after(const Call& call, Duration wait, std::string message);
  void finish(const Call& call, unsigned identity_serial, const HttpResponse& response);
  void on_renewed(const std::string& error);

  Loop& loop_;
  HttpClient& http_;
  std::string server_;
  HttpRequest common_;  // What every request has.
  // The same for kubelets. Unset if there is no authority to know one by.
  std::optional<HttpRequest> common_for_kubelets_;
  Credentials credentials_;
  std::list<std::weak_ptr<Exchange>> waiting_;  // For an identity.
  DeferredTrim trimmer_{loop_};
};

}  // namespace rouse::kube
