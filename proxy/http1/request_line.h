#pragma once

#include <cstdint>
#include <string_view>

#include "proxy/http/head.h"

namespace rouse::proxy::http1 {

// Reads a request line that arrives in any pieces. llhttp would take only the methods on its list
// and only ASCII in a target, where HTTP/2 takes any token and any byte above a space but DEL.
class RequestLine {
 public:
  // Consumes `input` up to the line's end, and sets the method, the target and the version. Returns
  // the fault as soon as a byte cannot belong to a request line, and else nothing.
  [[nodiscard]] std::string_view read(std::string_view& input, Head& head);

  // Empty lines before the method do not count.
  [[nodiscard]] bool begun() const { return part_ != Part::empty_lines; }
  [[nodiscard]] bool complete() const { return part_ == Part::complete; }

 private:
  enum class Part : uint8_t { empty_lines, method, target, version, complete };

  bool read_method(std::string_view& input, Head& head);
  bool read_target(std::string_view& input, Head& head);
  bool read_version(std::string_view& input, Head& head);

  Part part_ = Part::empty_lines;
  uint8_t version_bytes_ = 0;
};

}  // namespace rouse::proxy::http1
