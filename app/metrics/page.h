#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "proxy/filters/compression/accept_encoding.h"

namespace rouse::app {

// The body of a scrape. It is in pieces, since it can be many megabytes.
using MetricsPage = std::vector<std::string>;

size_t length_of(const MetricsPage& page);
// Empty if there is no memory for it.
MetricsPage compress_page(const MetricsPage& page, proxy::Coding coding);

}  // namespace rouse::app
