#pragma once

#include <functional>
#include <string_view>

#include "proxy/testing/message.h"

// HTTP/1.1 by the letter of RFC 9112, and with none of the leniency that it allows.
namespace rouse::proxy::test {

// All that follows a request with Upgrade is taken for its tunnel.
Reading read_http1_requests(std::string_view bytes);
Reading read_http1_responses(std::string_view bytes,
                             const std::function<bool(const Message&)>& answers_head);

}  // namespace rouse::proxy::test
