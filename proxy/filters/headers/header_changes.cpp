#include "proxy/filters/headers/header_changes.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include "base/text/text.h"
#include "config/model/route_options.h"
#include "proxy/filters/dispatch/dispatch.h"
#include "proxy/filters/expand.h"

namespace rouse::proxy {
namespace {

// For one request or response. Variables could multiply a client's largest header many times.
constexpr size_t max_added_field_bytes = size_t{128} << 10;

struct AddedResponseFields final : Filter::State {
  explicit AddedResponseFields(Fields added) : fields(std::move(added)) {}

  Fields fields;
};

struct AddedShareFields final : Filter::State {
  AddedShareFields(const config::HeaderChanges& its_changes, Fields added)
      : changes(its_changes), fields(std::move(added)) {}

  const config::HeaderChanges& changes;
  Fields fields;
};

// A second one beside the codec's own would let a message be read in two ways.
bool is_written_by_codec(FieldKind kind) {
  using enum FieldKind;
  return kind == connection || kind == content_length || kind == hop_by_hop || kind == host ||
         kind == te || kind == transfer_encoding || kind == upgrade;
}

bool may_add_field(const Field& field, const Request& request) {
  // RFC 6797, 7.2.
  const bool needs_https = equal_ignoring_case(field.name, "Strict-Transport-Security");
  return !field.value.empty() && !is_written_by_codec(field.kind) &&
         (!needs_https || came_over_https(request));
}

// Those of `set`, and then those of `add`. None if they are too large.
std::optional<Fields> fields_to_add(const config::HeaderChanges& changes, const Request& request) {
  Fields fields;
  for (const auto* values : {&changes.set, &changes.add}) {
    for (const auto& [name, value] : *values) {
      const std::optional<Text> text = expand_field(value, request);
      if (!text) {
        return std::nullopt;
      }
      if (const Field field{name, *text, kind_of(name)}; may_add_field(field, request)) {
        fields.add(field);
      }
      if (fields.bytes() > max_added_field_bytes) {
        return std::nullopt;
      }
    }
  }
  return fields;
}

void apply_changes(const config::HeaderChanges& changes, const Fields& added, Fields& target) {
  target.remove_if([&changes](const Field& field) {
    const auto names_it = [&](std::string_view name) { return reads_as(name, field.name); };
    return std::ranges::any_of(changes.remove, names_it) ||
           std::ranges::any_of(changes.set | std::views::keys, names_it);
  });
  for (const Field field : added.all()) {
    target.add(field);
  }
}

LocalReply added_fields_too_large() {
  return {.reason = Reason::bad_request,
          .status = 431,
          .detail = "the headers that its route makes of it are too large"};
}

Filter::Verdict change_request_fields(const config::HeaderChanges& changes, Request& request,
                                      Filter::Context& context) {
  const std::optional<Fields> added = fields_to_add(changes, request);
  if (!added) {
    return added_fields_too_large();
  }
  apply_changes(changes, *added, request.head.fields);
  if (request.head.has_body) {
    auto& banned = context.dispatch().banned_trailers;
    banned.insert(banned.end(), changes.remove.begin(), changes.remove.end());
    for (const auto& [name, value] : changes.set) {
      banned.emplace_back(name);
    }
  }
  return Filter::Continue{};
}

}  // namespace

Filter::Verdict RequestHeaders::on_request(Request& request, Context& context) const {
  return change_request_fields(*context.route().options->request_headers, request, context);
}

Filter::Verdict ResponseHeaders::on_request(Request& request, Context& context) const {
  std::optional<Fields> added = fields_to_add(*context.route().options->response_headers, request);
  if (!added) {
    return added_fields_too_large();
  }
  context.keep<AddedResponseFields>(*std::move(added));
  return Continue{};
}

void ResponseHeaders::on_response(const Request& /*request*/, Head& response,
                                  Context& context) const {
  if (const auto* added = context.kept<AddedResponseFields>()) {
    apply_changes(*context.route().options->response_headers, added->fields, response.fields);
  }
}

Filter::Verdict ShareHeaders::on_request(Request& request, Context& context) const {
  const auto& all = context.route().options->split->changes;
  const auto chosen = std::ranges::find_if(
      all, [&context](const auto& each) { return each.first == context.dispatch().service; });
  if (chosen == all.end()) {
    return Continue{};
  }
  const auto& [of_request, of_response] = *chosen->second;
  if (of_response) {
    std::optional<Fields> added = fields_to_add(*of_response, request);
    if (!added) {
      return added_fields_too_large();
    }
    context.keep<AddedShareFields>(*of_response, *std::move(added));
  }
  return of_request ? change_request_fields(*of_request, request, context) : Continue{};
}

void ShareHeaders::on_response(const Request& /*request*/, Head& response, Context& context) const {
  if (const auto* added = context.kept<AddedShareFields>()) {
    apply_changes(added->changes, added->fields, response.fields);
  }
}

}  // namespace rouse::proxy
