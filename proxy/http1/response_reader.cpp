#include "proxy/http1/response_reader.h"

#include <endian.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "proxy/http1/syntax.h"

namespace rouse::proxy::http1 {
namespace {

constexpr std::string_view protocol_prefix = "HTTP/";

// How many bytes at the start are neither below a space nor DEL. It reads eight at a time, and so
// may stop short of the last few of the text.
size_t count_printable(std::string_view text) {
  constexpr uint64_t ones = 0x0101'0101'0101'0101;
  const auto mark_below = [](uint64_t bytes, uint64_t bound) {
    return (bytes - (ones * bound)) & ~bytes & (ones * 0x80);
  };
  size_t count = 0;
  for (uint64_t word = 0; count + sizeof(word) <= text.size(); count += sizeof(word)) {
    std::memcpy(&word, &text[count], sizeof(word));
    word = le64toh(word);
    if (const uint64_t marks = mark_below(word, ' ') | mark_below(word ^ (ones * 0x7f), 1)) {
      return count + static_cast<size_t>(std::countr_zero(marks) / 8);
    }
  }
  return count;
}

bool has_control(std::string_view text) {
  return std::ranges::any_of(text.substr(count_printable(text)),
                             [](char c) { return is_control(c); });
}

bool is_hex_digit(char c) { return is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'f'); }

std::string_view take_blanks(std::string_view& text) {
  return take_while(text, [](char c) { return is_blank(c); });
}

std::string_view take_field_name(std::string_view& line) {
  return take_while(line, [](char c) { return is_tchar(c); });
}

}  // namespace

ParseEvent ResponseReader::read(std::string_view& input) {
  ParseEvent event = ParseEvent::need_more;
  while (event == ParseEvent::need_more && part_ != Part::ended && !input.empty()) {
    if (part_ == Part::sized_body || part_ == Part::body_until_eof || part_ == Part::chunk_data) {
      read_data(input);
    } else {
      event = read_line(input);
    }
  }
  return part_ == Part::ended ? ParseEvent::end : event;
}

void ResponseReader::expect_body(bool chunked) {
  const Head& head = state_.head;
  left_ = head.length.value_or(0);
  if (!head.has_body) {
    part_ = Part::ended;
  } else if (chunked) {
    part_ = Part::chunk_size;
  } else {
    part_ = head.length ? Part::sized_body : Part::body_until_eof;
  }
}

void ResponseReader::read_data(std::string_view& input) {
  std::string_view data = input;
  if (part_ != Part::body_until_eof) {
    data = input.substr(0, left_);
    left_ -= data.size();
    if (left_ == 0) {
      part_ = part_ == Part::chunk_data ? Part::chunk_end : Part::ended;
    }
  }
  input.remove_prefix(data.size());
  state_.overhead = 0;
  state_.sink.on_body(data);
}

ParseEvent ResponseReader::read_line(std::string_view& input) {
  // One scan finds the end of the usual line, and shows that it has no control byte.
  const size_t printable = count_printable(input);
  const bool plain = partial_.empty() && input.substr(printable).starts_with("\r\n");
  const size_t end = plain ? printable + 1 : input.find('\n', printable);
  const bool whole = end != std::string_view::npos;
  std::string_view line = input.substr(0, end);
  const size_t consumed = whole ? end + 1 : input.size();
  input.remove_prefix(consumed);
  state_.overhead += consumed;
  if (state_.over_limit()) {
    return state_.reject_oversized();
  }
  if (!whole || !partial_.empty()) {
    partial_.append(line);
    line = partial_.view();
  }
  // Another protocol may never send a line's end, so what cannot become right is judged at once.
  if (!whole && may_begin_line(line)) {
    return ParseEvent::need_more;
  }
  if (line.ends_with('\r')) {
    line.remove_suffix(1);
  } else {
    sloppy_ = true;
  }
  const ParseEvent event = take_line(line, plain || !has_control(line));
  partial_.clear();
  return event;
}

bool ResponseReader::may_begin_line(std::string_view start) const {
  switch (part_) {
    case Part::status_line:
      return start == "\r" || protocol_prefix.starts_with(start.substr(0, protocol_prefix.size()));
    case Part::chunk_size:
      return is_hex_digit(start.front());
    case Part::chunk_end:
      return start == "\r";
    default:
      return true;
  }
}

ParseEvent ResponseReader::take_line(std::string_view line, bool clean) {
  switch (part_) {
    case Part::status_line:
      return take_status_line(line, clean);
    case Part::fields:
      return line.empty() ? ParseEvent::head : take_field(line, clean);
    case Part::chunk_size:
      return take_chunk_size(line);
    case Part::chunk_end:
      part_ = Part::chunk_size;
      return line.empty() ? ParseEvent::need_more
                          : state_.reject("a chunk is longer than its size");
    default:
      return take_trailer(line);
  }
}

ParseEvent ResponseReader::take_status_line(std::string_view line, bool clean) {
  if (line.empty()) {  // Usually left over from the body before.
    sloppy_ = true;
    return ParseEvent::need_more;
  }
  const std::string_view version = take_while(line, [](char c) { return !is_blank(c); });
  // A later minor version reads as 1.1 (RFC 9110, 2.5), and so does "2.0" in front of 1.1's syntax.
  const bool http1 = version.size() == 8 && version.starts_with("HTTP/1.") && is_digit(version[7]);
  if (!http1 && version != "HTTP/2.0") {
    return state_.reject("it does not begin with HTTP/1.x");
  }
  const std::string_view gap = take_blanks(line);
  const std::string_view code = take_while(line, [](char c) { return is_digit(c); });
  if (code.size() != 3 || code.front() == '0' || (!line.empty() && !is_blank(line.front()))) {
    return state_.reject("the status is not a number from 100 to 999");
  }
  const std::string_view reason = trim(line);
  if (!clean && line.find('\r') != std::string_view::npos) {
    return state_.reject("the status line has a CR without LF");
  }
  Head& head = state_.head;
  head.version = version == "HTTP/1.0" ? Version::http10 : Version::http11;
  head.status = parse_number<unsigned>(code).value_or(0);
  if (clean) {
    head.reason = reason;
  }
  sloppy_ =
      sloppy_ || version != name_of(head.version) || gap != " " || !line.starts_with(' ') || !clean;
  part_ = Part::fields;
  return ParseEvent::need_more;
}

ParseEvent ResponseReader::take_field(std::string_view line, bool clean) {
  const std::string_view name = take_field_name(line);
  if (name.empty() || !line.starts_with(':')) {
    return state_.reject("a header line does not begin with a name and a colon");
  }
  line.remove_prefix(1);
  const FieldKind kind = kind_of(name);
  Fields& fields = state_.head.fields;
  if (clean) {
    const std::string_view value = trim(line);
    fields.add({.name = name, .value = value, .kind = kind});
    return kind == FieldKind::content_length ? take_length(value) : ParseEvent::need_more;
  }
  // Some parsers skip such a byte, and others no longer know the value.
  if (kind == FieldKind::content_length || kind == FieldKind::transfer_encoding) {
    return state_.reject("the length or the transfer coding has a control byte");
  }
  fields.append_piece(name);
  const ParseEvent event = append_value(line);
  fields.commit_pieces(name.size());
  return event;
}

// The same length may be repeated, in a list or in another field (RFC 9110, 8.6).
ParseEvent ResponseReader::take_length(std::string_view list) {
  std::optional<uint64_t>& known = state_.head.length;
  for (bool more = true; more;) {
    more = list.find(',') != std::string_view::npos;
    const auto length = parse_number<uint64_t>(trim(take_until(list, ',')));
    if (!length || (known && known != length)) {
      return state_.reject("Content-Length is not one number");
    }
    sloppy_ = sloppy_ || known.has_value();
    known = length;
  }
  return ParseEvent::need_more;
}

// Extensions are not forwarded, so it is enough to know where they end.
ParseEvent ResponseReader::take_chunk_size(std::string_view line) {
  const auto size =
      parse_number<uint64_t>(take_while(line, [](char c) { return is_hex_digit(c); }), 16);
  const bool padded = !take_blanks(line).empty();
  if (!size || (!line.empty() && (line.front() != ';' || has_control(line)))) {
    return state_.reject("a chunk does not begin with its size");
  }
  sloppy_ = sloppy_ || (padded && line.empty());
  left_ = *size;
  part_ = left_ == 0 ? Part::trailers : Part::chunk_data;
  return ParseEvent::need_more;
}

// A trailer cannot change the framing, so unlike a header it has one reading even if it is folded
// or has a space before its colon.
ParseEvent ResponseReader::take_trailer(std::string_view line) {
  Fields& trailers = state_.head.fields;
  if (trailer_name_size_ > 0) {
    if (!line.empty() && is_blank(line.front())) {
      sloppy_ = true;
      if (trailer_has_value_) {
        trailers.append_piece(" ");
      }
      return append_value(line);
    }
    trailers.commit_pieces(std::exchange(trailer_name_size_, 0));
  }
  if (line.empty()) {
    if (state_.over_limit()) {
      return state_.reject_oversized();
    }
    part_ = Part::ended;
    return ParseEvent::end;
  }
  const std::string_view name = take_field_name(line);
  const bool padded = !take_blanks(line).empty();
  if (name.empty() || !line.starts_with(':')) {
    return state_.reject("a trailer line does not begin with a name and a colon");
  }
  const FieldKind kind = kind_of(name);
  sloppy_ = sloppy_ || padded || kind == FieldKind::content_length ||
            kind == FieldKind::transfer_encoding;
  trailers.append_piece(name);
  trailer_name_size_ = name.size();
  trailer_has_value_ = false;
  return append_value(line.substr(1));
}

// A control byte becomes a space, since HTTP/2 and strict clients refuse it. To some parsers CR
// ends a line and NUL a value, so those two have no single reading.
ParseEvent ResponseReader::append_value(std::string_view value) {
  if (value.find_first_of(std::string_view("\r\0", 2)) != std::string_view::npos) {
    return state_.reject("a field has a NUL, or a CR without LF");
  }
  sloppy_ = sloppy_ || has_control(value);
  Text clean(value);
  std::ranges::replace_if(clean, is_control, ' ');
  state_.head.fields.append_piece(trim(clean));
  trailer_has_value_ = trailer_has_value_ || !trim(clean).empty();
  return ParseEvent::need_more;
}

}  // namespace rouse::proxy::http1
