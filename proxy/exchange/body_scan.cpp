#include "proxy/exchange/body_scan.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text/text.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/filters/compression/digest_fields.h"

namespace rouse::proxy {
namespace {

// Other workers give room back too, so a body that waits for it keeps asking.
constexpr Duration scan_room_retry = 50ms;
constexpr Duration longest_wait_for_scan_room = 5min;
constexpr Duration scan_pace_check = 1s;

}  // namespace

BodyScan::BodyScan(WorkerContext& context, Request& request, Stream& client, Handler& handler)
    : context_(context),
      request_(request),
      client_(client),
      handler_(handler),
      scanner_(request.head.fields.find("Content-Type").value_or("")),
      room_(context.scan_room()),
      timer_(context.loop(), [this] { on_timer(); }) {}

void BodyScan::start(uint64_t max_body, std::string_view tenant) {
  room_.set_tenant(tenant);
  limit_ = std::min<uint64_t>(max_body, context_.scan_room().body_limit());
  if (std::optional<LocalReply> reply = fault_in_head()) {
    handler_.on_scan_failed(*std::move(reply));
    return;
  }
  // No backend can ask for the body, since only the body tells which backend it is for.
  if (request_.head.fields.find(FieldKind::expect) && !trailers_) {
    client_.send_head({.status = 100, .reason = "Continue"});
  }
  read_on();
  if (spool_.size() >= RequestBody::most_kept) {
    client_.resume();
  }
  advance();
}

std::optional<LocalReply> BodyScan::fault_in_head() {
  if (request_.head.length > limit_) {
    return too_large();
  }
  size_t types = 0;
  for (const Field field : request_.head.fields.all()) {
    if (reads_as(field.name, "Content-Type") && ++types > 1) {
      return LocalReply{.reason = Reason::bad_request, .detail = "it has two content types"};
    }
    if (reads_as(field.name, "Content-Encoding") && !field.value.empty() &&
        !equal_ignoring_case(field.value, "identity")) {
      LocalReply reply{.reason = Reason::bad_request,
                       .status = 415,
                       .detail = "the model cannot be read from a compressed body"};
      reply.fields.add("Accept-Encoding", "identity");
      return reply;
    }
  }
  return std::nullopt;
}

LocalReply BodyScan::too_large() {
  detail_ = fmt::format("the limit is {} bytes", limit_);
  LocalReply reply{.reason = Reason::too_large, .detail = detail_};
  if (limit_ < ScanRoom::largest_body && limit_ == context_.scan_room().body_limit()) {
    reply.cut = Cut::buffer_bytes;
  }
  return reply;
}

void BodyScan::on_data(std::string_view data) {
  request_.record.bytes_in += data.size();
  spool_.append(data);
  scannable_ = scannable_ && scanner_.scan(data);
  advance();
}

void BodyScan::on_end(Fields&& trailers) {
  trailers_ = std::move(trailers);
  advance();
}

void BodyScan::advance() {
  const size_t size = spool_.size();
  if (state_ == State::unstarted) {
    if (size >= RequestBody::most_kept) {
      client_.pause();
    }
    return;
  }
  // One that is no JSON or form may be a stream for the fallback, and never end.
  const bool is_decided = !scannable_ && size <= 2 * RequestBody::most_kept;
  if (size > limit_) {
    handler_.on_scan_failed(too_large());
  } else if (trailers_ || is_decided) {
    state_ = State::scanned;
    timer_.stop();
    handler_.on_scanned();
  } else if (state_ == State::reading && !take_room()) {
    state_ = State::awaiting_room;
    waiting_since_ = context_.loop().now();
    client_.pause();
    timer_.start(scan_room_retry);
  } else if (state_ == State::reading && size >= size_when_timed_ + Spool::piece_bytes) {
    read_on();
    client_.resume();  // That widens an HTTP/2 stream's window.
  }
}

void BodyScan::read_on() {
  state_ = State::reading;
  size_when_timed_ = spool_.size();
  waiting_since_ = context_.loop().now();
  timer_.start(std::min(context_.timeouts().request_head, context_.timeouts().client_idle));
}

bool BodyScan::take_room() {
  constexpr size_t unclaimed = RequestBody::most_kept;
  const size_t allowed = unclaimed + room_.size();
  const size_t most = request_.head.length.value_or(limit_);
  return spool_.size() < allowed || allowed >= most ||
         room_.grow_to(std::min(spool_.size() + Spool::piece_bytes, most) - unclaimed,
                       most - unclaimed, context_.loop().now());
}

void BodyScan::on_timer() {
  if (state_ == State::handed_over) {
    handler_.on_rest_due();
  } else if (state_ == State::reading) {
    check_pace();
  } else if (take_room()) {
    read_on();
    client_.resume();
  } else if (context_.loop().now() < waiting_since_ + longest_wait_for_scan_room) {
    timer_.start(scan_room_retry);
  } else {
    handler_.on_scan_failed(
        {.reason = Reason::overloaded, .retry_after = 1s, .cut = Cut::buffer_bytes});
  }
}

// The next piece is late. A client has less time for it while others wait for the room that it has.
void BodyScan::check_pace() {
  const Instant now = context_.loop().now();
  const Duration left = context_.timeouts().client_idle - (now - waiting_since_);
  const bool is_in_the_way =
      room_.size() > 0 && context_.scan_room().last_refusal() > now - scan_pace_check;
  if (left > 0s && !is_in_the_way) {
    timer_.start(std::min(left, scan_pace_check));
    return;
  }
  handler_.on_scan_failed({.reason = Reason::bad_request,
                           .status = 408,
                           .detail = "its body did not arrive in time",
                           .cut = left > 0s ? Cut::buffer_bytes : Cut::client_idle});
}

void BodyScan::rewrite(std::string_view model) {
  const std::string value = scanner_.encode(model);
  for (const ByteRange& range : scanner_.values() | std::views::reverse) {
    spool_.replace(range, value);
  }
  const auto is_digest = [](const Field& field) { return is_digest_field(field.name); };
  request_.head.fields.remove_if(is_digest);
  trailers_->remove_if(is_digest);
}

void BodyScan::hand_over(RequestBody& body) {
  Head& head = request_.head;
  if (std::exchange(state_, State::handed_over) == State::scanned) {
    head.fields.remove(FieldKind::expect);
  }
  // Trailers need chunks.
  if (trailers_ && head.has_body && (head.length || trailers_->count() == 0)) {
    head.length = spool_.size();
  }
  while (!spool_.empty() && !(trailers_ && body.full())) {
    body.hold(take_piece().view());
  }
  if (trailers_ && spool_.empty()) {
    body.end(take_trailers());
  }
}

Buffer BodyScan::take_piece() {
  Buffer piece = spool_.take_piece();
  if (spool_.empty()) {
    room_.give_back();
  }
  return piece;
}

void BodyScan::end() {
  state_ = State::handed_over;
  timer_.stop();
  spool_ = {};
  room_.give_back();
}

}  // namespace rouse::proxy
