#include "base/memory/heap.h"

#include <malloc.h>

namespace rouse {

void return_freed_heap() { ::malloc_trim(0); }

}  // namespace rouse
