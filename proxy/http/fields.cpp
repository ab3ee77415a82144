#include "proxy/http/fields.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

struct KnownName {
  std::string_view name;
  FieldKind kind;
};

constexpr std::array known_names{
    KnownName{"authorization", FieldKind::authorization},
    KnownName{"connection", FieldKind::connection},
    KnownName{"content-length", FieldKind::content_length},
    KnownName{"date", FieldKind::date},
    KnownName{"expect", FieldKind::expect},
    KnownName{"forwarded", FieldKind::forwarding},
    KnownName{"grpc-timeout", FieldKind::grpc_timeout},
    KnownName{"host", FieldKind::host},
    KnownName{"http2-settings", FieldKind::hop_by_hop},
    KnownName{"keep-alive", FieldKind::hop_by_hop},
    KnownName{"proxy-authenticate", FieldKind::hop_by_hop},
    KnownName{"proxy-authorization", FieldKind::hop_by_hop},
    KnownName{"proxy-connection", FieldKind::hop_by_hop},
    KnownName{"sec-websocket-accept", FieldKind::websocket_accept},
    KnownName{"sec-websocket-key", FieldKind::websocket_key},
    KnownName{"te", FieldKind::te},
    KnownName{"transfer-encoding", FieldKind::transfer_encoding},
    KnownName{"upgrade", FieldKind::upgrade},
    KnownName{"user-agent", FieldKind::user_agent},
    KnownName{"x-forwarded-for", FieldKind::forwarded_for},
    KnownName{"x-forwarded-host", FieldKind::forwarded_host},
    KnownName{"x-forwarded-proto", FieldKind::forwarded_proto},
};

// By a name's length and initial: the one known name that it could be, counted from 1, or else 0.
constexpr auto candidate_names = [] {
  std::array<std::array<uint8_t, 32>, 32> places{};
  for (size_t place = known_names.size(); place > 0; --place) {
    const std::string_view name = known_names.at(place - 1).name;
    places.at(name.size()).at(static_cast<size_t>(name.front()) % 32) = static_cast<uint8_t>(place);
  }
  return places;
}();

static_assert(std::ranges::count_if(candidate_names | std::views::join, std::identity()) ==
                  known_names.size(),
              "two known names have the same length and initial");

// Eight bytes at a time. Of a known name's bytes only the letters have bit 6, and they take either
// case in bit 5.
bool spells(std::string_view name, std::string_view known) {
  constexpr size_t width = sizeof(uint64_t);
  if (name.size() != known.size() || name.size() < width) {
    return equal_ignoring_case(name, known);
  }
  const auto matches_at = [name, known](size_t start) {
    uint64_t given = 0;
    uint64_t wanted = 0;
    std::memcpy(&given, &name[start], width);
    std::memcpy(&wanted, &known[start], width);
    return (given | ((wanted & 0x4040'4040'4040'4040U) >> 1U)) == wanted;
  };
  for (size_t start = 0; start + width < name.size(); start += width) {
    if (!matches_at(start)) {
      return false;
    }
  }
  return matches_at(name.size() - width);
}

bool tells_of_client(std::string_view name, char initial) {
  const auto begins_as = [name](std::string_view start) {
    return reads_as(name.substr(0, start.size()), start);
  };
  switch (initial) {
    case 'x':
      return begins_as("x-forwarded-") || reads_as(name, "x-real-ip");
    case 's':
      return begins_as("ssl-client-");
    case 'c':
      return reads_as(name, "client-cert") || reads_as(name, "client-cert-chain");
    default:
      return false;
  }
}

}  // namespace

bool reads_as(std::string_view name, std::string_view other) {
  const auto folded = [](char c) { return is_alphanumeric(c) ? to_lower(c) : '-'; };
  return std::ranges::equal(name, other, {}, folded, folded);
}

FieldKind kind_of(std::string_view name) {
  const char initial = name.empty() ? '\0' : to_lower(name.front());
  const size_t place = candidate_names[name.size() % 32][static_cast<uint8_t>(initial) % 32];
  if (place > 0 && spells(name, known_names[place - 1].name)) {
    return known_names[place - 1].kind;
  }
  return tells_of_client(name, initial) ? FieldKind::forwarding : FieldKind::other;
}

Fields Fields::copy() const {
  Fields other;
  for (const Field each : all()) {
    other.add(each);
  }
  return other;
}

void Fields::remove(std::string_view name) {
  remove_if([name](const Field& field) { return equal_ignoring_case(field.name, name); });
}

void Fields::commit_pieces(size_t name_size) {
  std::string_view value = text_.view();
  value.remove_prefix(committed_);
  const std::string_view name = value.substr(0, name_size);
  value.remove_prefix(name_size);
  while (!value.empty() && (value.back() == ' ' || value.back() == '\t')) {
    value.remove_suffix(1);
  }
  commit({name, value, kind_of(name)});
}

void Fields::commit(const Field& field) {
  constexpr size_t usual_count = 16;
  if (entries_.capacity() == 0) {
    entries_.reserve(usual_count);
  }
  entries_.push_back({.start = committed_,
                      .name_size = static_cast<uint32_t>(field.name.size()),
                      .value_size = static_cast<uint32_t>(field.value.size()),
                      .kind = field.kind,
                      .never_indexed = field.never_indexed});
  committed_ = static_cast<uint32_t>(text_.size());
  kinds_added_ |= bit_of(field.kind);
}

std::optional<std::string_view> Fields::search(FieldKind kind) const {
  const auto entry = std::ranges::find(entries_, kind, &Entry::kind);
  return entry == entries_.end() ? std::nullopt : std::optional(field(*entry).value);
}

std::optional<std::string_view> Fields::find(std::string_view name) const {
  for (const Field candidate : all()) {
    if (equal_ignoring_case(candidate.name, name)) {
      return candidate.value;
    }
  }
  return std::nullopt;
}

void remove_unsafe_trailers(Fields& trailers) {
  trailers.remove_if([](const Field& field) { return field.kind != FieldKind::other; });
}

bool lists_token(std::string_view list, std::string_view token) {
  while (!list.empty()) {
    if (equal_ignoring_case(trim(take_until(list, ',')), token)) {
      return true;
    }
  }
  return false;
}

}  // namespace rouse::proxy
