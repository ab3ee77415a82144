#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// HTTP messages as data, apart from any protocol's framing.
namespace rouse::conformance {

struct Field {
  std::string name;
  std::string value;

  bool operator==(const Field&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Field& field);

// Headers or trailers, in order. Names are looked up in any case.
class Fields : public std::vector<Field> {
 public:
  Fields() = default;
  Fields(std::initializer_list<Field> fields) : vector(fields) {}

  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  // Every value of that name, joined by ", ".
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return !all(name).empty(); }
};

struct Request {
  std::string method = "GET";
  std::string target = "/";
  Fields headers;
  std::string body;
  Fields trailers;

  // Set only in one that was read.
  std::string head;       // Its bytes up to and including the empty line.
  bool complete = false;  // Whether the body ended as its framing promised.
};

struct Response {
  int status = 200;
  Fields headers;
  std::string body;
  Fields trailers;

  // Set only in one that was read.
  std::string head;
  bool complete = false;
};

// As HTTP/1.1. The body is chunked if there are trailers or a Transfer-Encoding. Host, and a
// Content-Length where one is needed, are added unless they are given.
std::string to_http1(const Request& request);
std::string to_http1(const Response& response);

// One chunk of a chunked body; the empty one ends it.
std::string chunk(std::string_view data);

// Part of an endless, fixed text in which a lost, doubled or moved piece shows.
std::string pattern(size_t size, size_t offset = 0);

// The size and the FNV-1a hash of a body that may be too large to keep.
struct Digest {
  uint64_t size = 0;
  uint64_t hash = 0xcbf29ce484222325;

  static Digest of(std::string_view data);
  void add(std::string_view data);
  bool operator==(const Digest&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Digest& digest);

}  // namespace rouse::conformance
