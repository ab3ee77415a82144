#include "proxy/http1/parser.h"

#include "base/text/text.h"

namespace rouse::proxy::http1 {
namespace {

constexpr size_t max_nominated_bytes = 512;

// Rewrites "http://host/path" as "/path". False if it is no such URL, or names another host.
bool take_authority_from_target(Head& head) {
  std::string_view rest = head.target;
  const std::string_view scheme = take_until(rest, ':');
  const bool secure = equal_ignoring_case(scheme, "https");
  if ((!secure && !equal_ignoring_case(scheme, "http")) || !rest.starts_with("//")) {
    return false;
  }
  rest.remove_prefix(2);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?"));
  rest.remove_prefix(authority.size());
  if (head.authority.empty()) {
    head.authority = authority;
  }
  if (!is_authority(authority) || !same_authority(authority, head.authority, secure)) {
    return false;
  }
  const char* missing_path = rest.empty() && head.method == "OPTIONS" ? "*" : "/";
  Text target(rest.starts_with('/') ? "" : missing_path);
  head.target = std::move(target.append(rest));
  return true;
}

}  // namespace

Parser::Parser(llhttp_type type, size_t limit, BodySink& sink)
    : state_{.sink = sink, .limit = limit},
      reader_(type == HTTP_REQUEST ? Reader(std::in_place_type<RequestReader>, state_)
                                   : Reader(std::in_place_type<ResponseReader>, state_)) {}

Parser::Event Parser::parse(std::string_view& input) {
  if (!state_.fault.cause.empty()) {
    return Event::invalid;
  }
  const Event event = std::visit([&input](auto& reader) { return reader.read(input); }, reader_);
  if (event == Event::head) {
    return finish_head();
  }
  return event == Event::end ? finish_message() : event;
}

uint64_t Parser::plain_body_left() const {
  return std::visit([](const auto& reader) { return reader.plain_body_left(); }, reader_);
}

Parser::Event Parser::skip_body(size_t bytes) {
  const uint64_t left =
      std::visit([bytes](auto& reader) { return reader.skip_body(bytes); }, reader_);
  return left == 0 ? finish_message() : Event::need_more;
}

bool Parser::ends_at_eof() const {
  const auto* responses = std::get_if<ResponseReader>(&reader_);
  return responses != nullptr && responses->ends_at_eof();
}

bool Parser::in_message() const {
  return std::visit([](const auto& reader) { return reader.in_message(); }, reader_);
}

// A backend that is careless with the syntax may also be wrong about where its response ends.
bool Parser::keep_alive() const {
  const auto* responses = std::get_if<ResponseReader>(&reader_);
  return keep_alive_ && (responses == nullptr || !responses->sloppy());
}

size_t Parser::buffered_bytes() const {
  const auto* responses = std::get_if<ResponseReader>(&reader_);
  return state_.head.bytes() + state_.head.reason.size() +
         (responses != nullptr ? responses->buffered_bytes() : 0);
}

Parser::Event Parser::finish_head() {
  state_.overhead = 0;
  Head& head = state_.head;
  const ConnectionFields found = read_connection_fields();
  if (found.codings > 0 && head.length) {
    return state_.reject("there is both a length and a transfer coding");
  }
  const auto* requests = std::get_if<RequestReader>(&reader_);
  const bool chunked = found.chunked && (requests == nullptr || requests->chunked());
  if (found.codings > 1 || (found.codings == 1 && (!chunked || head.version != Version::http11))) {
    return state_.reject("the transfer coding is not HTTP/1.1's chunked");
  }
  if (!remove_connection_fields()) {
    return state_.reject("Connection names too many fields");
  }
  if (!is_nominated("upgrade")) {
    head.upgrade.clear();
  }
  return requests != nullptr ? finish_request_head(*requests, found)
                             : finish_response_head(std::get<ResponseReader>(reader_), found);
}

Parser::ConnectionFields Parser::read_connection_fields() {
  ConnectionFields found;
  for (const auto [name, value, kind, never_indexed] : state_.head.fields.all()) {
    if (kind == FieldKind::host) {
      if (std::holds_alternative<RequestReader>(reader_)) {
        state_.head.authority = value;
      }
      ++found.hosts;
    } else if (kind == FieldKind::transfer_encoding) {
      found.chunked = equal_ignoring_case(value, "chunked");
      ++found.codings;
    } else if (kind == FieldKind::connection && equal_ignoring_case(value, "keep-alive")) {
      found.keep_alive = true;
    } else if (kind == FieldKind::connection) {
      nominated_.append(value).push_back(',');
    } else if (kind == FieldKind::hop_by_hop && equal_ignoring_case(name, "proxy-connection")) {
      found.close = found.close || lists_token(value, "close");
    } else if (kind == FieldKind::upgrade && state_.head.upgrade.empty()) {
      state_.head.upgrade = tunnel_protocols(value);
    }
  }
  found.keep_alive = found.keep_alive || is_nominated("keep-alive");
  found.close = found.close || is_nominated("close");
  return found;
}

bool Parser::remove_connection_fields() {
  if (nominated_.size() > max_nominated_bytes) {
    return false;
  }
  bool takes_trailers = false;
  state_.head.fields.remove_if([&](const Field& field) {
    switch (field.kind) {
      case FieldKind::te:
        takes_trailers = takes_trailers || lists_token(field.value, "trailers");
        return true;
      case FieldKind::connection:
      case FieldKind::content_length:
      case FieldKind::hop_by_hop:
      case FieldKind::host:
      case FieldKind::transfer_encoding:
      case FieldKind::upgrade:
        return true;
      // A proxy that passes its client's Connection on would let that client hide behind it.
      case FieldKind::forwarded_for:
      case FieldKind::forwarded_host:
      case FieldKind::forwarded_proto:
      case FieldKind::forwarding:
        return false;
      default:
        return is_nominated(field.name);
    }
  });
  if (takes_trailers && std::holds_alternative<RequestReader>(reader_)) {
    state_.head.fields.add("TE", "trailers");
  }
  return true;
}

Parser::Event Parser::finish_request_head(const RequestReader& reader,
                                          const ConnectionFields& found) {
  Head& head = state_.head;
  head.has_body = found.chunked || head.length.value_or(0) > 0;
  keep_alive_ = reader.keep_alive() && !found.close;
  if (std::string_view(head.method) == "CONNECT") {
    return state_.reject("rouse is not a forward proxy");
  }
  const bool may_be_nameless = head.version == Version::http10 && head.authority.empty();
  if (found.hosts > 1 || (!may_be_nameless && !is_authority(head.authority))) {
    return state_.reject("there must be one valid Host");
  }
  if (!head.target.starts_with('/') && !(head.target == "*" && head.method == "OPTIONS") &&
      !take_authority_from_target(head)) {
    return state_.reject("the target is neither a path nor a URL that agrees with Host");
  }
  if (head.version == Version::http10) {
    head.fields.remove(FieldKind::expect);
  }
  if (head.version == Version::http10 || head.has_body) {
    head.upgrade.clear();
  }
  return Event::head;
}

Parser::Event Parser::finish_response_head(ResponseReader& reader, const ConnectionFields& found) {
  Head& head = state_.head;
  if (head.status != 101) {
    head.upgrade.clear();
  }
  if (head.status < 200 || head.status == 204) {
    head.length.reset();
  }
  head.has_body = !expect_no_body_ && status_allows_body(head.status) && head.length != 0U;
  reader.expect_body(found.chunked);
  keep_alive_ = (head.version == Version::http11 || found.keep_alive) && !found.close &&
                !reader.ends_at_eof();
  return Event::head;
}

Parser::Event Parser::finish_message() {
  state_.overhead = 0;
  Fields& trailers = state_.head.fields;
  if (trailers.count() > 0) {
    remove_unsafe_trailers(trailers);
    trailers.remove_if([this](const Field& field) { return is_nominated(field.name); });
  }
  nominated_.clear();
  std::visit([](auto& reader) { reader.next_message(); }, reader_);
  return Event::end;
}

}  // namespace rouse::proxy::http1
