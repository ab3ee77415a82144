#include "proxy/http1/parser.h"

#include "base/text/text.h"

namespace rouse::proxy::http1 {
namespace {

constexpr size_t max_nominated_bytes = 512;

bool is_control(char c) { return (static_cast<unsigned char>(c) < ' ' && c != '\t') || c == 0x7f; }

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

Parser::Parser(llhttp_type type, size_t limit, BodySink& sink) : sink_(sink), limit_(limit) {
  llhttp_init(&llhttp_, type, &callbacks());
  llhttp_.data = this;
}

const llhttp_settings_t& Parser::callbacks() {
  static constexpr auto self = [](llhttp_t* parser) -> Parser& {
    return *static_cast<Parser*>(parser->data);
  };
  static constexpr llhttp_settings_t settings{
      .on_message_begin =
          [](llhttp_t* parser) {
            self(parser).stage_ = Stage::target;
            return 0;
          },
      .on_url =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).head_.target.append(at, size);
            self(parser).protocol_from_ = at + size;
            return 0;
          },
      .on_status =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).head_.reason.append(at, size);
            return 0;
          },
      .on_version =
          [](llhttp_t* parser, const char* at, size_t /*size*/) {
            if (self(parser).stage_ == Stage::protocol) {
              self(parser).check_protocol(at);
              self(parser).stage_ = Stage::head;
            }
            return 0;
          },
      .on_header_field =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).head_.fields.append_piece({at, size});
            self(parser).name_size_ += size;
            return 0;
          },
      .on_header_value =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).head_.fields.append_piece({at, size});
            return 0;
          },
      .on_headers_complete = [](llhttp_t*) -> int { return HPE_PAUSED; },
      .on_body =
          [](llhttp_t* parser, const char* at, size_t size) {
            self(parser).overhead_ = 0;
            self(parser).counted_to_ = at + size;
            if (size > 0) {
              self(parser).sink_.on_body({at, size});
            }
            return 0;
          },
      .on_message_complete = [](llhttp_t* parser) -> int {
        self(parser).stage_ = Stage::ended;
        return HPE_PAUSED;
      },
      .on_url_complete =
          [](llhttp_t* parser) {
            self(parser).stage_ = Stage::protocol;
            return 0;
          },
      .on_header_value_complete =
          [](llhttp_t* parser) {
            self(parser).head_.fields.commit_pieces(std::exchange(self(parser).name_size_, 0));
            return 0;
          },
  };
  return settings;
}

Parser::Event Parser::parse(std::string_view& input) {
  counted_to_ = input.data();
  protocol_from_ = input.data();
  const llhttp_errno result = llhttp_execute(&llhttp_, input.data(), input.size());
  if (result != HPE_OK && result != HPE_PAUSED) {
    return reject(400, llhttp_get_error_reason(&llhttp_));
  }
  const char* stop = result == HPE_OK ? input.end() : llhttp_get_error_pos(&llhttp_);
  if (stage_ == Stage::protocol) {
    check_protocol(stop);
  }
  overhead_ += static_cast<size_t>(stop - counted_to_);
  input.remove_prefix(static_cast<size_t>(stop - input.data()));

  if (overhead_ > limit_ || head_.fields.count() > max_fields) {
    const bool target_at_fault =
        llhttp_.type == HTTP_REQUEST && (stage_ == Stage::target || head_.target.size() > limit_);
    return target_at_fault ? reject(414, "the target is too long")
                           : reject(431, "the header fields are too large or too many");
  }
  if (result == HPE_OK) {
    return Event::need_more;
  }
  overhead_ = 0;
  llhttp_resume(&llhttp_);
  return stage_ == Stage::ended ? finish_message() : finish_head();
}

uint64_t Parser::plain_body_left() const {
  const bool plain = (llhttp_.flags & (F_CONTENT_LENGTH | F_SKIPBODY)) == F_CONTENT_LENGTH;
  return stage_ == Stage::body && plain ? llhttp_.content_length : 0;
}

Parser::Event Parser::skip_body(size_t bytes) {
  llhttp_.content_length -= bytes;  // llhttp counts a body down in this field.
  return llhttp_.content_length == 0 ? finish_message() : Event::need_more;
}

Parser::Event Parser::reject(unsigned status, std::string_view cause) {
  fault_ = {.status = status, .cause = cause};
  return Event::invalid;
}

// llhttp also takes "RTSP/" and "ICE/" before the version, and does not tell which it found.
void Parser::check_protocol(const char* end) {
  const std::string_view piece(protocol_from_, end);
  other_protocol_ = other_protocol_ || piece.find_first_not_of(" HTP/") != std::string_view::npos;
}

Parser::Event Parser::finish_head() {
  stage_ = Stage::body;
  if (other_protocol_ || llhttp_.http_major != 1) {
    return reject(400, "the HTTP version is not 1.0 or 1.1");
  }
  head_.version = llhttp_.http_minor == 0 ? Version::http10 : Version::http11;
  if ((llhttp_.flags & F_CONTENT_LENGTH) != 0) {
    head_.length = llhttp_.content_length;
  }

  Text host;
  size_t hosts = 0;
  size_t codings = 0;
  bool only_chunked = (llhttp_.flags & F_CHUNKED) != 0 && head_.version == Version::http11;
  for (const auto [name, value, kind, never_indexed] : head_.fields.all()) {
    if (kind == FieldKind::host) {
      host = value;
      ++hosts;
    } else if (kind == FieldKind::transfer_encoding) {
      only_chunked = only_chunked && ++codings == 1 && equal_ignoring_case(value, "chunked");
      head_.has_body = true;
    } else if (kind == FieldKind::connection && !equal_ignoring_case(value, "keep-alive")) {
      nominated_.append(value).push_back(',');
    } else if (kind == FieldKind::upgrade && head_.upgrade.empty()) {
      head_.upgrade = tunnel_protocols(value);
    }
  }
  if (head_.has_body && !only_chunked) {
    return reject(400, "the transfer coding is not HTTP/1.1's chunked");
  }
  if (!remove_connection_fields()) {
    return reject(400, "Connection names too many fields");
  }
  if (!lists_token(nominated_, "upgrade")) {
    head_.upgrade.clear();
  }
  // Whether the protocol changes is for the connection to say, once it has seen the answer.
  llhttp_.upgrade = 0;
  const Event event = llhttp_.type == HTTP_REQUEST ? finish_request_head(std::move(host), hosts)
                                                   : finish_response_head();
  keep_alive_ = llhttp_should_keep_alive(&llhttp_) != 0 && !lists_token(nominated_, "close");
  return event;
}

bool Parser::remove_connection_fields() {
  if (nominated_.size() > max_nominated_bytes) {
    return false;
  }
  bool takes_trailers = false;
  head_.fields.remove_if([&](const Field& field) {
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
      default:
        return lists_token(nominated_, field.name);
    }
  });
  if (takes_trailers && llhttp_.type == HTTP_REQUEST) {
    head_.fields.add("TE", "trailers");
  }
  return true;
}

Parser::Event Parser::finish_request_head(Text host, size_t hosts) {
  head_.method = llhttp_method_name(static_cast<llhttp_method>(llhttp_.method));
  head_.authority = std::move(host);
  head_.has_body = head_.has_body || head_.length.value_or(0) > 0;
  if (llhttp_.method == HTTP_CONNECT) {
    return reject(400, "rouse is not a forward proxy");
  }
  const bool may_be_nameless = head_.version == Version::http10 && head_.authority.empty();
  if (hosts > 1 || (!may_be_nameless && !is_authority(head_.authority))) {
    return reject(400, "there must be one valid Host");
  }
  const bool whole_server = head_.target == "*" && llhttp_.method == HTTP_OPTIONS;
  if (!head_.target.starts_with('/') && !whole_server && !take_authority_from_target(head_)) {
    return reject(400, "the target is neither a path nor a URL that agrees with Host");
  }
  if (head_.version == Version::http10) {
    head_.fields.remove(FieldKind::expect);
  }
  if (head_.version == Version::http10 || head_.has_body) {
    head_.upgrade.clear();
  }
  return Event::head;
}

Parser::Event Parser::finish_response_head() {
  head_.status = llhttp_.status_code;
  if (head_.status < 100) {
    return reject(400, "the status is below 100");
  }
  if (std::ranges::any_of(head_.reason, is_control)) {
    head_.reason.clear();
  }
  if (head_.status != 101) {
    head_.upgrade.clear();
  }
  if (head_.status < 200 || head_.status == 204) {
    head_.length.reset();
  }
  if (expect_no_body_ || !status_allows_body(head_.status)) {
    llhttp_.flags |= F_SKIPBODY;
    head_.has_body = false;
  } else {
    head_.has_body = head_.length != 0U;
  }
  ends_at_eof_ = llhttp_message_needs_eof(&llhttp_) != 0;
  return Event::head;
}

Parser::Event Parser::finish_message() {
  remove_unsafe_trailers(head_.fields);
  head_.fields.remove_if([this](const Field& f) { return lists_token(nominated_, f.name); });
  nominated_.clear();
  llhttp_reset(&llhttp_);
  stage_ = Stage::between;
  return Event::end;
}

}  // namespace rouse::proxy::http1
