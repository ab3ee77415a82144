#pragma once

#include <nghttp2/nghttp2.h>

namespace rouse::proxy::http2 {

// The block pool as nghttp2's allocator, which it calls several times for each stream. It keeps
// `count` at what it has of the pool.
nghttp2_mem pooled_memory(size_t& count);

}  // namespace rouse::proxy::http2
