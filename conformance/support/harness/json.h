#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rouse::conformance {

// Every leaf of a document by its dotted path: "services.0.name". A string is given as its content
// and anything else as JSON; an empty list or object reads "null".
using Json = std::map<std::string, std::string>;

// Throws if it is not JSON.
Json parse_json(std::string_view text);

}  // namespace rouse::conformance
