#include "config/formats/auth_url.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/text/text.h"
#include "config/formats/options.h"
#include "fuzz/target.h"
#include "proxy/filters/expand.h"

namespace rouse::fuzz {

// The first line is the URL, and the rest is what a client sends in a header.
void auth_url(std::string_view input) {
  const std::string_view text = trim(take_until(input, '\n'));
  config::AuthUrl url;
  try {
    url = config::parse_auth_url(config::format::AuthUrl::parse(text), "*.a.test");
  } catch (const std::runtime_error&) {
    return;
  }
  require(!url.server || (text.find("://" + url.server->authority) != std::string_view::npos &&
                          proxy::is_authority(url.server->authority)),
          "the server is written out in the URL", text);

  proxy::ClientInfo client;
  proxy::Request request(client, {});
  request.head = {.method = "GET", .authority = "b.a.test", .target = "/a?b"};
  request.head.fields.add("x", input);
  const std::string target = proxy::expand_url(url.target, request).value_or("/");
  require(target.starts_with('/') &&
              std::ranges::all_of(target, [](char c) { return c > ' ' && c <= '~' && c != '#'; }),
          "the target is a path that stays within its request line", target);
}

}  // namespace rouse::fuzz
