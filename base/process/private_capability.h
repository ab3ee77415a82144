#pragma once

// rouse needs CAP_SYS_NICE to page a backend out, and systemd can give it only as an ambient
// capability, which every command would inherit. With it, a backend could starve the machine.
namespace rouse {

// From now on, what the calling thread and its later threads start does not inherit it.
void keep_nice_capability_private();

// Undoes that, for the rouse that takes over. It allocates nothing, so it may follow a fork.
void pass_on_nice_capability();

}  // namespace rouse
