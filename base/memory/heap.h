#pragma once

namespace rouse {

// Gives the system the pages that any thread has freed, which malloc would keep for good. It walks
// every free chunk, so call it after a large job, and not for each request.
void return_freed_heap();

}  // namespace rouse
