#pragma once

#include <llhttp.h>

#include <string_view>

namespace rouse::fuzz {

// That the HTTP/1.1 parser finds the same in `bytes` at once as in pieces.
void check_splitting(llhttp_type type, std::string_view bytes);

}  // namespace rouse::fuzz
