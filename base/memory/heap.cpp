#include "base/memory/heap.h"

#include <malloc.h>

#include "base/memory/block_pool.h"

namespace rouse {

// Only free() shrinks the top of a thread's heap. It does so past a threshold that would rise with
// each large allocation, and never for a chunk that goes to a fast bin.
void configure_heap() {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread yet.
  ::mallopt(M_MXFAST, 0);
  ::mallopt(M_TRIM_THRESHOLD, 2 << 20);
  ::mallopt(M_MMAP_THRESHOLD, 2 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
}

void return_freed_heap() {
  free_spare_blocks();
  ::malloc_trim(0);
}

}  // namespace rouse
