#include "proxy/listener/proxy_protocol.h"

#include <algorithm>

#include "base/text/text.h"
#include "fuzz/target.h"

namespace rouse::fuzz {

void proxy_protocol(std::string_view input) {
  using Verdict = proxy::ProxyHeader::Verdict;
  const proxy::ProxyHeader whole = proxy::parse_proxy_header(input);

  size_t arrived = 0;
  for (const std::string_view piece : pieces_of(input)) {
    arrived += piece.size();
    const proxy::ProxyHeader early = proxy::parse_proxy_header(input.substr(0, arrived));
    if (early.verdict == Verdict::incomplete) {
      require(whole.verdict != Verdict::valid || arrived < whole.size,
              "nothing after a header is waited for");
    } else {
      require(early.verdict == whole.verdict && early.size == whole.size &&
                  early.client == whole.client && early.size <= arrived,
              "later bytes change no verdict");
    }
  }

  if (input.starts_with('P') && whole.verdict != Verdict::invalid) {
    require((whole.verdict == Verdict::valid ? whole.size : input.size()) <= 107,
            "a text header has at most 107 bytes");
    if (whole.client) {
      require(std::ranges::all_of(
                  input.substr(0, whole.size - 2),
                  [](char c) { return is_alphanumeric(c) || c == ' ' || c == '.' || c == ':'; }),
              "a text header that names a client has only addresses and ports");
    }
  }
  require(!whole.client || Ip::parse(whole.client->text()) == whole.client,
          "the client's address can be passed on as text");
}

}  // namespace rouse::fuzz
