#include "conformance/support/harness/http2.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text/text.h"

namespace rouse::conformance {
namespace {

void require_of_peer(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::runtime_error("the HTTP/2 peer " + otherwise);
  }
}

nghttp2_hd_inflater* new_inflater() {
  nghttp2_hd_inflater* inflater = nullptr;
  if (nghttp2_hd_inflate_new(&inflater) != 0) {
    throw std::bad_alloc();
  }
  return inflater;
}

Fields inflate_fields(nghttp2_hd_inflater* inflater, std::string_view block,
                      std::vector<std::string>& never_indexed) {
  Fields fields;
  for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
    nghttp2_nv field{};
    const auto* bytes = reinterpret_cast<const uint8_t*>(block.data());
    const ssize_t used = nghttp2_hd_inflate_hd2(inflater, &field, &flags, bytes, block.size(), 1);
    require_of_peer(used >= 0, "sent a broken field block");
    block.remove_prefix(static_cast<size_t>(used));
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) {
      fields.push_back(
          {{field.name, field.name + field.namelen}, {field.value, field.value + field.valuelen}});
      if ((field.flags & NGHTTP2_NV_FLAG_NO_INDEX) != 0) {
        never_indexed.emplace_back(field.name, field.name + field.namelen);
      }
    }
  }
  nghttp2_hd_inflate_end_headers(inflater);
  return fields;
}

// RFC 9113, sections 8.2 and 8.3.
void check_fields(const Fields& fields, bool are_trailers) {
  bool past_pseudo_fields = are_trailers;
  for (const auto& [name, value] : fields) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    require_of_peer(
        name == to_lower(name) && nghttp2_check_header_value_rfc9113(bytes, value.size()) == 1,
        "sent a malformed " + name);
    require_of_peer(!name.starts_with(':') || (!past_pseudo_fields && fields.all(name).size() == 1),
                    "misplaced " + name);
    past_pseudo_fields = !name.starts_with(':');
  }
  for (const std::string name :
       {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"}) {
    require_of_peer(!fields.has(name), "sent the field " + name);
  }
  require_of_peer(fields.get("te").value_or("trailers") == "trailers", "sent a coding in te");
}

}  // namespace

Http2::Http2(Connection connection, Role role, Settings settings)
    : connection_(std::move(connection)),
      role_(role),
      settings_(std::move(settings)),
      inflater_(new_inflater(), nghttp2_hd_inflate_del) {
  if (role == Role::client) {
    connection_.send(client_preface);
  } else {
    require_of_peer(connection_.read_bytes(client_preface.size()) == client_preface,
                    "sent no preface");
  }
  settings_.emplace(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE);
  connection_.send(settings_frame(settings_));
  grant(0, NGHTTP2_MAX_WINDOW_SIZE - NGHTTP2_INITIAL_CONNECTION_WINDOW_SIZE);
}

template <typename Message>
void Http2::send_rest(StreamId id, const Message& message) {
  if (!message.body.empty()) {
    send_data(id, message.body, message.trailers.empty());
  }
  if (!message.trailers.empty()) {
    send_fields(id, message.trailers, true);
  }
}

template <typename Message>
Message Http2::read_rest(StreamId id, Message message) {
  for (std::string piece; !(piece = read_piece(id)).empty();) {
    message.body += piece;
  }
  message.trailers = stream(id).trailers;
  message.complete = stream(id).ended;
  return message;
}

StreamId Http2::open(const Fields& fields, bool last) {
  const StreamId id = std::exchange(next_id_, next_id_ + 2);
  send_fields(id, fields, last);
  return id;
}

StreamId Http2::send(const Request& request) {
  const StreamId id = open(to_http2(request), request.body.empty() && request.trailers.empty());
  send_rest(id, request);
  return id;
}

StreamId Http2::accept() {
  require_of_peer(read_until([this] { return !unaccepted_.empty(); }), "closed without a request");
  const StreamId id = unaccepted_.front();
  unaccepted_.pop_front();
  return id;
}

bool Http2::has_stream_to_accept() {
  read_until([this] { return connection_.silent_for(0s); });
  return !unaccepted_.empty();
}

void Http2::send(StreamId id, const Response& response) {
  send_fields(id, to_http2(response),
              response.status >= 200 && response.body.empty() && response.trailers.empty());
  send_rest(id, response);
}

void Http2::send_fields(StreamId id, const Fields& fields, bool last) {
  connection_.send(field_frames(id, fields, last));
}

bool Http2::send_data(StreamId id, std::string_view data, bool last) {
  while (read_until([&] { return data.empty() || room(id) > 0 || stream(id).reset; }) &&
         !stream(id).reset) {
    const std::string_view piece = data.substr(0, std::min(room(id), largest_frame));
    data.remove_prefix(piece.size());
    streams_[0].may_send -= std::ssize(piece);
    streams_[id].may_send -= std::ssize(piece);
    const bool sent = connection_.send(data_frame(id, piece, last && data.empty()));
    if (!sent || data.empty()) {
      return sent;
    }
  }
  return false;
}

size_t Http2::room(StreamId id) {
  const int64_t shared = NGHTTP2_INITIAL_CONNECTION_WINDOW_SIZE + stream(0).may_send;
  const int64_t own = peer_settings_[NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE] + stream(id).may_send;
  return static_cast<size_t>(std::max<int64_t>(std::min(shared, own), 0));
}

void Http2::grant(StreamId id, uint32_t size) {
  streams_[id].may_receive += size;
  connection_.send(frame(NGHTTP2_WINDOW_UPDATE, 0, id, big_endian(size)));
}

void Http2::reset(StreamId id, uint32_t error) {
  connection_.send(frame(NGHTTP2_RST_STREAM, 0, id, big_endian(error)));
}

void Http2::go_away(StreamId last) {
  connection_.send(frame(NGHTTP2_GOAWAY, 0, 0, big_endian(last) + big_endian(NGHTTP2_NO_ERROR)));
}

Fields Http2::read_head(StreamId id) {
  Stream& from = streams_[id];
  read_until([&] { return !from.heads.empty() || from.reset; });
  if (from.heads.empty()) {
    return {};
  }
  Fields head = std::move(from.heads.front());
  from.heads.pop_front();
  return head;
}

Request Http2::read_request_head(StreamId id) {
  Fields head = read_head(id);
  if (const auto authority = head.get(":authority"); authority && !head.has("host")) {
    head.push_back({"host", *authority});
  }
  return {.method = head.get(":method").value_or(""),
          .target = head.get(":path").value_or(""),
          .headers = head};
}

Request Http2::read_request(StreamId id) { return read_rest(id, read_request_head(id)); }

Response Http2::read_response_head(StreamId id) {
  const Fields head = read_head(id);
  return {.status = std::stoi(head.get(":status").value_or("0")), .headers = head};
}

Response Http2::read_response(StreamId id) {
  Response response = read_response_head(id);
  response.complete = response.status / 100 == 1;
  return response.complete ? response : read_rest(id, response);
}

std::string Http2::read_piece(StreamId id) {
  Stream& from = streams_[id];
  read_until([&] { return !from.body.empty() || from.ended || from.reset; });
  return std::exchange(from.body, {});
}

bool Http2::read_until(const std::function<bool()>& holds) {
  while (!holds()) {
    if (!read_frame()) {
      return false;
    }
  }
  return true;
}

bool Http2::ping() {
  ++unanswered_pings_;
  connection_.send(frame(NGHTTP2_PING, 0, 0, "8 bytes."));
  return read_until([this] { return unanswered_pings_ == 0; });
}

std::optional<uint32_t> Http2::await_error(StreamId id) {
  read_until([&] { return stream(id).reset || goaway_; });
  return goaway_ && !stream(id).reset ? goaway_->error : stream(id).reset;
}

bool Http2::read_frame() {
  constexpr size_t header_size = 9;
  const std::string header = connection_.read_bytes(header_size);
  if (header.size() < header_size) {
    return false;
  }
  const size_t size = from_big_endian(header.substr(0, 3));
  require_of_peer(size <= largest_frame, "sent too large a frame: " + header);
  const std::string payload = connection_.read_bytes(size);
  if (payload.size() < size) {
    return false;
  }
  on_frame(static_cast<uint8_t>(header[3]), static_cast<uint8_t>(header[4]),
           from_big_endian(header.substr(5)), payload);
  return true;
}

void Http2::on_frame(uint8_t type, uint8_t flags, StreamId id, const std::string& payload) {
  require_of_peer((flags & (NGHTTP2_FLAG_PADDED | NGHTTP2_FLAG_PRIORITY)) == 0,
                  "sent padding or a priority");
  const bool last = (flags & NGHTTP2_FLAG_END_STREAM) != 0;
  const bool acknowledges = (flags & NGHTTP2_FLAG_ACK) != 0;
  switch (type) {
    case NGHTTP2_DATA:
      on_data(id, payload, last);
      break;
    case NGHTTP2_HEADERS:
      block_is_last_ = last;
      [[fallthrough]];
    case NGHTTP2_CONTINUATION:
      block_ += payload;
      if ((flags & NGHTTP2_FLAG_END_HEADERS) != 0) {
        on_fields(id);
      }
      break;
    case NGHTTP2_RST_STREAM:
      streams_[id].reset = stream(id).reset.value_or(from_big_endian(payload));
      break;
    case NGHTTP2_SETTINGS:
      if (!acknowledges) {
        on_settings(payload);
      }
      break;
    case NGHTTP2_PING:
      if (acknowledges) {
        --unanswered_pings_;
      } else {
        connection_.send(frame(NGHTTP2_PING, NGHTTP2_FLAG_ACK, 0, payload));
      }
      break;
    case NGHTTP2_GOAWAY:
      goaway_ = {.last = from_big_endian(payload.substr(0, 4)),
                 .error = from_big_endian(payload.substr(4, 4))};
      break;
    case NGHTTP2_WINDOW_UPDATE:
      streams_[id].may_send += from_big_endian(payload);
      break;
    default:
      require_of_peer(false, "sent a frame of type " + std::to_string(type));
  }
}

void Http2::on_data(StreamId id, const std::string& data, bool last) {
  Stream& to = streams_[id];
  require_of_peer(to.past_heads && !to.ended && !to.reset, "sent DATA outside a body");
  to.may_receive -= std::ssize(data);
  require_of_peer(settings_[NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE] + to.may_receive >= 0,
                  "overran a window");
  to.body += data;
  to.ended = last;
}

void Http2::on_fields(StreamId id) {
  Stream& to = streams_[id];
  const Fields fields =
      inflate_fields(inflater_.get(), std::exchange(block_, {}), to.never_indexed);
  check_fields(fields, to.past_heads);
  require_of_peer(!to.ended && (block_is_last_ || !to.past_heads), "misplaced a field block");
  to.ended = block_is_last_;
  if (to.past_heads) {
    to.trailers = fields;
    return;
  }
  to.heads.push_back(fields);
  to.past_heads = !fields.get(":status").value_or("").starts_with('1');
  if (role_ == Role::server) {
    unaccepted_.push_back(id);
  }
}

void Http2::on_settings(std::string_view payload) {
  constexpr size_t entry_size = 6;
  for (; payload.size() >= entry_size; payload.remove_prefix(entry_size)) {
    peer_settings_[static_cast<uint16_t>(from_big_endian(payload.substr(0, 2)))] =
        from_big_endian(payload.substr(2, 4));
  }
  connection_.send(frame(NGHTTP2_SETTINGS, NGHTTP2_FLAG_ACK, 0));
}

}  // namespace rouse::conformance
