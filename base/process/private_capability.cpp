#include "base/process/private_capability.h"

#include <linux/capability.h>
#include <sys/prctl.h>

namespace rouse {

void keep_nice_capability_private() {
  ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_LOWER, CAP_SYS_NICE, 0, 0);
}

// The kernel refuses unless it is inheritable, which it is if it was ambient, and not for root.
void pass_on_nice_capability() {
  ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SYS_NICE, 0, 0);
}

}  // namespace rouse
