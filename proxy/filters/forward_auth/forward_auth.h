#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory/shared_value.h"
#include "base/time/throttle.h"
#include "config/formats/auth_url.h"
#include "config/model/route_options.h"
#include "proxy/filters/filter.h"
#include "proxy/filters/forward_auth/call.h"

namespace rouse::proxy {

// auth.forward: asks an auth service about each request, and lets it pass only on a 2xx.
class ForwardAuth final : public Filter {
 public:
  // `settings` are among the route's options.
  ForwardAuth(const config::ForwardAuth& settings, const config::Route& route);

  Verdict on_request(Request& request, Context& context) const override;

 private:
  [[nodiscard]] std::unique_ptr<Wait> call(Head question, Request& request, Context& context) const;
  std::optional<LocalReply> judge(AuthCall::Outcome outcome, Request& request,
                                  Context& context) const;
  void admit(const Head& answer, Request& request, Context& context) const;
  [[nodiscard]] LocalReply refusal(AuthCall::Answer answer, const Request& request) const;
  [[nodiscard]] std::optional<std::string> signin_url(const Request& request) const;
  LocalReply failure(std::string_view cause, const Request& request, Context& context) const;

  SharedValue<config::RouteOptions> options_;  // Keeps the settings alive.
  const config::ForwardAuth& settings_;
  std::optional<config::AuthUrl> url_;  // Without one, the route is closed.
  std::string fault_in_url_;
  mutable Throttle warnings_{5s};
};

}  // namespace rouse::proxy
