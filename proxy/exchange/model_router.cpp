#include "proxy/exchange/model_router.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/model/route_options.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/filters/headers/cors.h"
#include "proxy/models/openai.h"
#include "proxy/models/query.h"

namespace rouse::proxy {
namespace {

// One byte more than any route's name has, so that a longer one still matches none.
constexpr size_t most_kept_of_model_name = ModelMentions::max_name_bytes + 1;

// In the words of `rouse status`, as far as they matter to a client.
std::string_view state_behind(const activator::Gate& gate) {
  const activator::EndpointSnapshot& snapshot = gate.snapshot();
  if (!snapshot.backends.empty() && !gate.awaits_wake()) {
    return "awake";
  }
  if (snapshot.waking_since) {
    return "waking";
  }
  if (snapshot.dozing) {
    return "dozing";
  }
  return gate.failing() || !snapshot.scaled ? "failing" : "asleep";
}

ListedModel listed_as(const ModelSet::Model& model, const Router& router) {
  const std::span<const std::string> names = model.route->route.models;
  const activator::Gate* gate = router.gate_of(model.route->service);
  return {.name = names.front(),
          .aliases = names.subspan(1),
          .state = gate != nullptr ? state_behind(*gate) : "failing"};
}

// That is what `curl -d` calls JSON. A backend that believed it could find another model in there.
void correct_form_content_type(Fields& fields) {
  std::string_view type = fields.find("Content-Type").value_or("");
  if (equal_ignoring_case(trim(take_until(type, ';')), "application/x-www-form-urlencoded")) {
    fields.set("Content-Type", "application/json");
  }
}

}  // namespace

ModelRouter::ModelRouter(WorkerContext& context, ModelOffer offer, Request& request,
                         RequestBody& body, Stream& client, Handler& handler)
    : context_(context),
      request_(request),
      body_(body),
      handler_(handler),
      table_(context.router().table),
      offer_(std::move(offer)),
      screening_(request, offer_, context.filter_locals(), *this),
      scan_(context, request, client, *this) {}

void ModelRouter::start() {
  using enum Screening::Until;
  screening_.start(offer_.listing || preflight_method(request_.head) ? all_are_tried
                                                                     : one_is_passed);
}

void ModelRouter::on_screened() {
  const LocalReply* reply = screening_.reply();
  if (!screening_.has_passed_any() || (reply != nullptr && reply->reason == Reason::preflight)) {
    handler_.on_refused(screening_.take_reply());
  } else if (offer_.listing && request_.head.method != "OPTIONS") {
    const std::string_view rest = request_.canonical_path().substr(*offer_.listing);
    list_models(percent_decode(rest.substr(rest.empty() ? 0 : 1)));
  } else if (request_.head.has_body) {
    scan_.start(std::ranges::max(offer_.sets, {}, &ModelSet::max_body)->max_body(),
                screening_.tenant());
  } else {
    route_by_query();
  }
}

void ModelRouter::list_models(std::string_view name) {
  name_ = name.substr(0, most_kept_of_model_name);
  if (!name.empty()) {
    const ModelSet::Model* model = offer_.find(name);
    if (model != nullptr && screening_.has_passed(model->screen)) {
      handler_.on_refused(model_reply(listed_as(*model, context_.router())));
    } else if (model == nullptr) {
      route_by_name();
    } else {
      refuse_unknown();
    }
    return;
  }
  std::vector<ListedModel> listed;
  for (const ModelSet* set : offer_.sets) {
    for (const ModelSet::Model& model : set->models()) {
      if (&model != offer_.fallback && screening_.has_passed(model.screen) &&
          offer_.find(model.route->route.models.front()) == &model) {
        listed.push_back(listed_as(model, context_.router()));
      }
    }
  }
  // A client that only the fallback lets in should hear that it lacks a key.
  handler_.on_refused(listed.empty() ? screening_.take_reply() : model_list_reply(listed));
}

void ModelRouter::on_scanned() {
  using enum ModelScanner::Outcome;
  if (scan_.size() == 0 && scan_.has_ended()) {
    route_by_query();
    return;
  }
  ModelScanner& scanner = scan_.scanner();
  const ModelScanner::Outcome outcome = scanner.finish();
  named_in_body_ = outcome == named;
  name_ = named_in_body_ ? scanner.name() : "";
  const std::optional<std::string> in_query = model_in_query(request_.head.target);
  if (outcome == ambiguous || !in_query ||
      (named_in_body_ && !in_query->empty() && *in_query != name())) {
    refuse_ambiguous();
  } else if (outcome == malformed && !scanner.name().empty()) {
    detail_ = fmt::format("its body cannot be read, as {}", scanner.fault());
    handler_.on_refused({.reason = Reason::bad_request, .detail = detail_});
  } else {
    route_by_name();
  }
}

void ModelRouter::route_by_query() {
  if (const std::optional<std::string> in_query = model_in_query(request_.head.target)) {
    name_ = std::string_view(*in_query).substr(0, most_kept_of_model_name);
    route_by_name();
  } else {
    refuse_ambiguous();
  }
}

// After a reload the model may be another service's, or have another guard.
void ModelRouter::route_by_name() {
  const Router& router = context_.router();
  if (router.table != table_) {
    auto verdict = router.match_again(request_, context_.filter_locals().slow_matches(),
                                      context_.loop().now());
    auto* match = std::get_if<Router::Match>(&verdict);
    if (match == nullptr) {
      handler_.on_refused(std::get<LocalReply>(std::move(verdict)));
      return;
    }
    if (match->models.host == nullptr) {
      follow(*match, nullptr);
      return;
    }
    offer_ = std::move(match->models);
  }
  const ModelSet::Model* model = offer_.find(name_);
  if (model == nullptr && offer_.fallback == nullptr) {
    refuse_unknown();
  } else {
    route_to(model != nullptr ? *model : *offer_.fallback);
  }
}

void ModelRouter::route_to(const ModelSet::Model& model) {
  auto verdict =
      context_.router().match_model(*offer_.host, *model.route, request_,
                                    context_.filter_locals().slow_matches(), context_.loop().now());
  auto* match = std::get_if<Router::Match>(&verdict);
  if (match == nullptr) {
    handler_.on_refused(std::get<LocalReply>(std::move(verdict)));
  } else if (model.past_auth && screening_.has_ended_by_passing(model.screen)) {
    match->route = model.past_auth.get();
    follow(*match, &screening_.keep_effects_of_auth());
  } else {
    follow(*match, nullptr);
  }
}

void ModelRouter::follow(const Router::Match& match, FilterRun* screened) {
  routed_ = true;
  if (named_in_body_) {
    correct_form_content_type(request_.head.fields);
    if (const auto& rewrite = match.route->route.options->rewrite;
        rewrite && rewrite->model && *rewrite->model != name()) {
      scan_.rewrite(*rewrite->model);
    }
  }
  scan_.hand_over(body_);
  handler_.on_routed(match, screened);
}

void ModelRouter::refuse_unknown() {
  const std::string_view fault = scan_.scanner().fault();
  if (!name_.empty()) {
    detail_ = fmt::format("there is no `{}` here", name());
  } else if (preflight_method(request_.head)) {
    detail_ = "a CORS preflight names none, so the routes need `cors`";
  } else if (!fault.empty() && request_.head.has_body) {
    detail_ = fmt::format("none can be read from the body, as {}", fault);
  } else if (scan_.scanner().finish() == ModelScanner::Outcome::too_long) {
    detail_ = fmt::format("its name is longer than {} bytes", ModelMentions::max_name_bytes);
  } else {
    detail_ = "the request has no `model`";
  }
  handler_.on_refused({.reason = Reason::model_not_found, .detail = detail_});
}

void ModelRouter::refuse_ambiguous() {
  handler_.on_refused({.reason = Reason::bad_request, .detail = "it names two different models"});
}

void ModelRouter::filter_response(Head& response) {
  if (!routed_) {
    screening_.filter_response(response);
  }
}

void ModelRouter::end() {
  screening_.end();
  scan_.end();
}

}  // namespace rouse::proxy
