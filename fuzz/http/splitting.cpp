#include "fuzz/http/splitting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "fuzz/target.h"
#include "proxy/http1/parser.h"
#include "proxy/http1/syntax.h"

namespace rouse::fuzz {
namespace {

void require_no_control_byte(std::string_view text) {
  require(std::ranges::none_of(text, proxy::http1::is_control),
          "no control byte gets into a head or trailers", text);
}

class Minutes final : proxy::http1::Parser::BodySink {
 public:
  Minutes(llhttp_type type, const std::vector<std::string_view>& pieces)
      : parser_(type, std::numeric_limits<uint32_t>::max(), *this) {
    for (std::string_view piece : pieces) {
      while (take_event(piece)) {
      }
    }
  }

  std::string text;

 private:
  bool take_event(std::string_view& piece) {
    using enum proxy::http1::ParseEvent;
    const auto event = refused_ ? need_more : parser_.parse(piece);
    if (event == head) {
      const proxy::Head taken = parser_.take_head();
      text += fmt::format("[{} {} {} {} {} {} {} {} {}]\n", taken.method, taken.authority,
                          taken.target, taken.status, taken.reason, taken.upgrade,
                          taken.length.value_or(0), taken.has_body, parser_.keep_alive());
      for (const auto* part :
           {&taken.method, &taken.authority, &taken.target, &taken.reason, &taken.upgrade}) {
        require_no_control_byte(*part);
      }
      note(taken.fields);
    } else if (event == end) {
      text += fmt::format("[end {}]\n", parser_.keep_alive());
      note(parser_.take_trailers());
    } else if (event == invalid) {
      text += "[invalid]";
      refused_ = true;
    }
    return event != need_more;
  }

  void note(const proxy::Fields& fields) {
    for (const proxy::Field field : fields.all()) {
      require_no_control_byte(field.name);
      require_no_control_byte(field.value);
      text += fmt::format("[{}: {}]\n", field.name, field.value);
    }
  }

  void on_body(std::string_view data) override { text += data; }

  proxy::http1::Parser parser_;
  bool refused_ = false;
};

}  // namespace

void check_splitting(llhttp_type type, std::string_view bytes) {
  bytes = bytes.substr(0, 2000);
  if (bytes.empty()) {
    return;
  }
  const std::string at_once = Minutes(type, {bytes}).text;
  const std::string in_pieces = Minutes(type, pieces_of(bytes)).text;
  require(at_once == in_pieces, "a message does not depend on how its bytes arrive",
          at_once + "\nbut in pieces:\n" + in_pieces);
}

}  // namespace rouse::fuzz
