#pragma once

namespace rouse {

// For the start of the process. Without it, return_freed_heap() misses up to 64 MiB a thread.
void configure_heap();

// Gives the system the pages that any thread has freed, which malloc would keep for good, and this
// thread's spare blocks. It walks every free chunk, so call it after a large job, and not for each
// request.
void return_freed_heap();

}  // namespace rouse
