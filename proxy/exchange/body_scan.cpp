#include "proxy/exchange/body_scan.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/text/text.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/filters/compression/digest_fields.h"

namespace rouse::proxy {
namespace {

constexpr size_t scan_room_step = size_t{256} << 10;
constexpr size_t body_worth_a_trim = size_t{4} << 20;
// Other workers give room back too, so a body that waits for it keeps asking.
constexpr Duration scan_room_retry = 20ms;
constexpr Duration longest_wait_for_scan_room = 5min;

}  // namespace

BodyScan::BodyScan(WorkerContext& context, Request& request, Stream& client, Handler& handler)
    : context_(context),
      request_(request),
      client_(client),
      handler_(handler),
      scanner_(request.head.fields.find("Content-Type").value_or("")),
      room_(context.scan_room()),
      reserve_(context.scan_reserve()),
      timer_(context.loop(), [this] { on_timer(); }) {}

void BodyScan::start(uint64_t max_body) {
  limit_ = std::min<uint64_t>(max_body, context_.scan_reserve().limit());
  if (std::optional<LocalReply> reply = fault_in_head()) {
    handler_.on_scan_failed(*std::move(reply));
    return;
  }
  // No backend can ask for the body, since only the body tells which backend it is for.
  if (request_.head.fields.find(FieldKind::expect) && !trailers_) {
    client_.send_head({.status = 100, .reason = "Continue"});
  }
  state_ = State::reading;
  timer_.start(context_.timeouts().client_idle);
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
  if (limit_ < largest_body && limit_ == context_.scan_reserve().limit()) {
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
    size_when_timed_ = size;
    timer_.start(context_.timeouts().client_idle);
    client_.resume();  // That widens an HTTP/2 stream's window.
  }
}

bool BodyScan::take_room() {
  const uint64_t allowed = RequestBody::most_kept + room_.taken() + reserve_.taken();
  const uint64_t most = request_.head.length.value_or(limit_);
  return spool_.size() < allowed || allowed >= most ||
         room_.take(std::min<uint64_t>(spool_.size() + scan_room_step, most) - allowed) ||
         reserve_.take(most - allowed);
}

void BodyScan::on_timer() {
  if (state_ == State::handed_over) {
    handler_.on_rest_due();
  } else if (state_ == State::reading) {
    handler_.on_scan_failed({.reason = Reason::bad_request,
                             .status = 408,
                             .detail = "its body did not arrive in time",
                             .cut = Cut::client_idle});
  } else if (take_room()) {
    state_ = State::reading;
    timer_.start(context_.timeouts().client_idle);
    client_.resume();
  } else if (context_.loop().now() < waiting_since_ + longest_wait_for_scan_room) {
    timer_.start(scan_room_retry);
  } else {
    handler_.on_scan_failed(
        {.reason = Reason::overloaded, .retry_after = 1s, .cut = Cut::buffer_bytes});
  }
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
    give_room_back();
  }
  return piece;
}

void BodyScan::end() {
  state_ = State::handed_over;
  timer_.stop();
  spool_ = {};
  give_room_back();
}

void BodyScan::give_room_back() {
  // Each worker's heap would otherwise stay as large as all the room that it has ever used.
  if (room_.taken() + reserve_.taken() > 0 && request_.record.bytes_in >= body_worth_a_trim) {
    ::malloc_trim(0);
  }
  room_.give_back();
  reserve_.give_back();
}

}  // namespace rouse::proxy
