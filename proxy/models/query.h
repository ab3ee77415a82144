#pragma once

#include <optional>
#include <string>
#include <string_view>

// The `model` in a URL's query, by which a request without a body, such as a WebSocket's, names
// one.
namespace rouse::proxy {

// Decoded. Empty if there is none, and unset if there are two different ones.
std::optional<std::string> model_in_query(std::string_view target);

// `target`, with `model` in place of each that it has.
std::string with_model_in_query(std::string_view target, std::string_view model);

}  // namespace rouse::proxy
