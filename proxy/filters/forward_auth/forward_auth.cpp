#include "proxy/filters/forward_auth/forward_auth.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <stdexcept>
#include <utility>

#include "base/event/loop.h"
#include "base/log/log.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "proxy/filters/dispatch/dispatch.h"
#include "proxy/filters/expand.h"
#include "proxy/filters/forward_auth/network_call.h"
#include "proxy/filters/forward_auth/question.h"
#include "proxy/filters/forward_auth/subrequest.h"
#include "proxy/filters/tenant.h"
#include "proxy/http/grpc.h"

namespace rouse::proxy {
namespace {

void copy_answer_fields(const Head& answer, std::initializer_list<std::string_view> names,
                        Fields& into) {
  for (const Field field : answer.fields.all()) {
    if (std::ranges::any_of(names, [&field](std::string_view name) {
          return equal_ignoring_case(field.name, name);
        })) {
      into.add(field);
    }
  }
}

bool is_redirect_answer(const Head& answer) {
  return answer.status / 100 == 3 && answer.status != 304 && answer.fields.find("Location");
}

// What keeps an answer from being a yes or a no.
std::optional<std::string> fault_in_answer(const AuthCall::Answer& answer) {
  const Head& head = answer.head;
  if (head.status == 401 || head.status == 403) {
    return std::nullopt;
  }
  // rouse may say 200 in place of a service that is asleep, and its redirects are for the caller.
  if (const auto reason = head.fields.find("Rouse-Reason")) {
    const std::string text = answer.body.value_or("").substr(0, 200);
    return fmt::format("rouse answers {} ({}) in place of the auth service: {}", head.status,
                       reason->substr(0, 32), text.substr(0, text.find('\n')));
  }
  if (head.status / 100 == 2 || is_redirect_answer(head)) {
    return std::nullopt;
  }
  return fmt::format("the auth service answers {}", head.status);
}

// The rest belong to the codecs.
bool may_go_to_backend(const Field& field) {
  using enum FieldKind;
  return field.kind == other || field.kind == authorization || field.kind == forwarding ||
         field.kind == user_agent;
}

bool names_return_url(const config::Template& signin) {
  return std::ranges::any_of(signin.parts, [](const config::Template::Part& part) {
    return part.text.find("?rd=") != std::string::npos ||
           part.text.find("&rd=") != std::string::npos;
  });
}

}  // namespace

ForwardAuth::ForwardAuth(const config::ForwardAuth& settings, const config::Route& route)
    : options_(route.options), settings_(settings) {
  try {
    url_ = config::parse_auth_url(settings_.url, route.host);
  } catch (const std::runtime_error& error) {
    fault_in_url_ = fmt::format("its URL {}", error.what());
  }
}

Filter::Verdict ForwardAuth::on_request(Request& request, Context& context) const {
  if (!url_) {
    return failure(fault_in_url_, request, context);
  }
  if (request.head.fields.find(auth_call_field)) {
    return failure("it is a call to an auth service, whose URL must lead to a route without one",
                   request, context);
  }
  const std::optional<std::string> target = expand_url(url_->target, request);
  if (!target) {
    return url_too_long();
  }
  Head question = auth_question(request, settings_.headers);
  question.target = *target;
  // The service would resolve it, and might answer 200 at the path that the client has chosen.
  if (std::string storage; !normalize_path(question.path(), storage)) {
    return failure("the path of its URL would have a dot segment", request, context);
  }
  return call(std::move(question), request, context);
}

std::unique_ptr<Filter::Wait> ForwardAuth::call(Head question, Request& request,
                                                Context& context) const {
  using enum config::AuthUrl::Scheme;
  const bool tls =
      url_->scheme == https || (url_->scheme == of_request && came_over_https(request));
  const std::string_view service = context.dispatch().service;
  AuthCall::OnDone on_done = [this, &request, &context](AuthCall::Outcome outcome) {
    context.resume(judge(std::move(outcome), request, context));
  };
  if (!url_->server) {
    question.authority = request.authority_as_sent();
    return std::make_unique<AuthSubrequest>(context.worker(), request, service, std::move(question),
                                            tls, settings_.timeout, std::move(on_done));
  }
  question.authority = url_->server->authority;
  AuthServer::Origin origin{.address = url_->server->address,
                            .tls = tls,
                            .verify = settings_.verify,
                            .of_tenant = settings_.of_tenant,
                            .tenant = std::string(settings_.of_tenant ? tenant_of(service) : "")};
  if (origin.address.port == 0) {
    origin.address.port = tls ? 443 : 80;
  }
  return std::make_unique<AuthNetworkCall>(context.worker(), origin, std::move(question),
                                           settings_.timeout, std::move(on_done));
}

std::optional<LocalReply> ForwardAuth::judge(AuthCall::Outcome outcome, Request& request,
                                             Context& context) const {
  if (const auto* failed = std::get_if<AuthCall::Failure>(&outcome)) {
    return failure(failed->cause, request, context);
  }
  auto& answer = std::get<AuthCall::Answer>(outcome);
  if (const std::optional<std::string> fault = fault_in_answer(answer)) {
    return failure(*fault, request, context);
  }
  copy_answer_fields(answer.head, {"Set-Cookie"}, context.response_fields());
  if (answer.head.status / 100 != 2) {
    return refusal(std::move(answer), request);
  }
  admit(answer.head, request, context);
  return std::nullopt;
}

void ForwardAuth::admit(const Head& answer, Request& request, Context& context) const {
  const auto is_named = [this](const Field& field) {
    return may_go_to_backend(field) && reads_as_any(field.name, settings_.headers);
  };
  request.head.fields.remove_if(is_named);
  auto& banned = context.dispatch().banned_trailers;
  banned.insert(banned.end(), settings_.headers.begin(), settings_.headers.end());
  for (const Field field : answer.fields.all()) {
    if (is_named(field)) {
      request.head.fields.add(field);
    }
  }
}

LocalReply ForwardAuth::refusal(AuthCall::Answer answer, const Request& request) const {
  const Head& head = answer.head;
  LocalReply reply{.reason = head.status == 403 ? Reason::forbidden : Reason::unauthorized};
  // Neither can follow a redirect or show a page.
  if (is_grpc(request.head) || !request.head.upgrade.empty()) {
    copy_answer_fields(head, {"WWW-Authenticate"}, reply.fields);
    return reply;
  }
  if (head.status == 401 && settings_.signin) {
    std::optional<std::string> url = signin_url(request);
    if (!url) {
      return url_too_long();
    }
    reply.status = 302;
    reply.location = *std::move(url);
    return reply;
  }
  reply.status = head.status;
  copy_answer_fields(head, {"Location", "WWW-Authenticate"}, reply.fields);
  // A tenant may have named a server that only rouse can reach.
  if (!settings_.of_tenant && answer.body && !answer.body->empty()) {
    reply.body = std::move(answer.body);
    copy_answer_fields(head, {"Content-Type", "Content-Encoding", "Content-Security-Policy"},
                       reply.fields);
  }
  return reply;
}

std::optional<std::string> ForwardAuth::signin_url(const Request& request) const {
  std::optional<std::string> url = expand_url(*settings_.signin, request);
  if (!url || names_return_url(*settings_.signin)) {
    return url;
  }
  const size_t end = std::min(url->find('#'), url->size());
  return url->insert(
      end, fmt::format("{}rd={}://{}{}", url->find('?') < end ? '&' : '?', scheme_of(request),
                       percent_encode(canonical_authority(request), ":"),
                       percent_encode(request.target_as_sent())));
}

LocalReply ForwardAuth::failure(std::string_view cause, const Request& request,
                                Context& context) const {
  if (warnings_.allows(context.loop().now())) {
    Log(std::string(context.dispatch().service))
        .warn("auth.forward could not check {}: {}", request.describe(), cause);
  }
  return {.reason = Reason::forbidden, .status = 500, .detail = "the login could not be checked"};
}

}  // namespace rouse::proxy
