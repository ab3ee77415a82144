#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

#include "base/memory/buffer.h"

namespace rouse::proxy {

// The names that rouse acts on, told apart once when a field arrives.
enum class FieldKind : uint8_t {
  other,
  authorization,
  connection,
  content_length,
  date,
  expect,
  forwarded_for,
  forwarded_host,
  forwarded_proto,
  forwarding,  // Any other field by which a proxy tells of the client.
  grpc_timeout,
  hop_by_hop,  // Keep-Alive and its like.
  host,
  te,
  transfer_encoding,
  upgrade,
  user_agent,
  websocket_accept,
  websocket_key,
};

// In a head or in trailers.
inline constexpr size_t max_fields = 1000;

FieldKind kind_of(std::string_view name);
// CGI and its heirs read "X_Real_IP", "X.Real.IP" and "x-real-ip" as the same name.
bool reads_as(std::string_view name, std::string_view other);

struct Field {
  std::string_view name;
  std::string_view value;
  FieldKind kind;
  // HTTP/2 must keep it out of its compression tables at every hop (RFC 7541, 7.1.3).
  bool never_indexed = false;
};

// Headers or trailers, in their order and with their letter case. A change ends the life of every
// view into them.
class Fields {
 public:
  void add(std::string_view name, std::string_view value) { add({name, value, kind_of(name)}); }
  void add(const Field& field) {
    text_.append(field.name, field.value);
    commit(field);
  }

  [[nodiscard]] Fields copy() const;

  // For a parser: a name and then a value in any number of pieces, and then a commit.
  void append_piece(std::string_view piece) { text_.append(piece); }
  void commit_pieces(size_t name_size);

  [[nodiscard]] auto all() const {
    return entries_ | std::views::transform([this](const Entry& entry) { return field(entry); });
  }
  // The first value.
  [[nodiscard]] std::optional<std::string_view> find(FieldKind kind) const {
    if (!may_have(kind)) {
      return std::nullopt;
    }
    return search(kind);
  }
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const;

  // False only if none has one of these kinds, which spares most searches.
  [[nodiscard]] bool may_have(std::same_as<FieldKind> auto... kinds) const {
    return (kinds_added_ & (bit_of(kinds) | ...)) != 0;
  }

  template <typename Predicate>
  void remove_if(Predicate unwanted) {
    std::erase_if(entries_, [&](const Entry& entry) { return unwanted(field(entry)); });
  }
  void remove(FieldKind kind) {
    if (may_have(kind)) {
      remove_if([kind](const Field& field) { return field.kind == kind; });
    }
  }
  void remove(std::string_view name);
  // In place of all of that name. `value` must not be a view into them.
  void set(std::string_view name, std::string_view value) {
    remove(name);
    add(name, value);
  }

  [[nodiscard]] size_t count() const { return entries_.size(); }
  [[nodiscard]] size_t bytes() const { return text_.size() + (entries_.size() * sizeof(Entry)); }

 private:
  struct Entry {
    uint32_t start;
    uint32_t name_size;
    uint32_t value_size;
    FieldKind kind;
    bool never_indexed;
  };

  static constexpr uint32_t bit_of(FieldKind kind) { return 1U << static_cast<unsigned>(kind); }

  void commit(const Field& field);
  [[nodiscard]] std::optional<std::string_view> search(FieldKind kind) const;

  [[nodiscard]] Field field(const Entry& entry) const {
    const char* name = text_.view().data() + entry.start;
    return {.name = {name, entry.name_size},
            .value = {name + entry.name_size, entry.value_size},
            .kind = entry.kind,
            .never_indexed = entry.never_indexed};
  }

  Buffer text_;
  std::vector<Entry, PoolAllocator<Entry>> entries_;
  uint32_t committed_ = 0;
  uint32_t kinds_added_ = 0;
};

// A trailer must not pass for a field that was checked or removed in the head.
void remove_unsafe_trailers(Fields& trailers);

// Whether a comma-separated list has `token`, in any letter case.
bool lists_token(std::string_view list, std::string_view token);

}  // namespace rouse::proxy
