#include "base/process/spawned.h"

#include <unistd.h>

#include <csignal>
#include <utility>
#include <vector>

#include "base/process/limits.h"
#include "base/process/run_as.h"

namespace rouse {
namespace {

// The error of a spawn does not say which of its steps failed.
std::string failed_step(const Invocation& invocation) {
  const std::filesystem::path& directory = invocation.directory;
  return !directory.empty() && ::access((directory / ".").c_str(), X_OK) != 0
             ? "cannot enter the directory " + directory.string()
             : "cannot run " + invocation.program_name();
}

}  // namespace

Spawned::Spawned(Loop& loop, const Invocation& invocation, std::span<const int> descriptors,
                 std::function<void(ExitStatus)> on_exit, const char* file)
    : on_exit_(std::move(on_exit)) {
  const Invocation spawned = invocation.account ? through_run_as(invocation) : invocation;
  if (invocation.account) {
    file = "/proc/self/exe";
  }
  ExecStrings arguments(spawned.arguments);
  ExecStrings environment(spawned.environment());
  std::vector<uv_stdio_container_t> streams;
  for (const int fd : descriptors) {
    streams.push_back({.flags = fd == dev_null ? UV_IGNORE : UV_INHERIT_FD, .data = {.fd = fd}});
  }
  const uv_process_options_t options{
      .exit_cb =
          [](uv_process_t* handle, int64_t code, int signal) {
            const UvHandle<uv_process_t> reaped(handle);
            if (auto* self = static_cast<Spawned*>(handle->data)) {
              self->process_ = nullptr;
              std::exchange(self->on_exit_,
                            nullptr)({.code = static_cast<int>(code), .signal = signal});
            }
          },
      .file = file != nullptr ? file : invocation.arguments.at(0).c_str(),
      .args = arguments.get(),
      .env = environment.get(),
      .cwd = spawned.directory.empty() ? nullptr : spawned.directory.c_str(),
      .flags = UV_PROCESS_DETACHED,
      .stdio_count = static_cast<int>(streams.size()),
      .stdio = streams.data(),
  };
  // The handle needs closing even if the spawn fails.
  UvHandle<uv_process_t> process(new uv_process_t{.data = this});
  if (const int status = uv_spawn(loop.uv(), process.get(), &options); status < 0) {
    check_uv(status, failed_step(invocation).c_str());
  }
  process_ = process.release();
  group_ = process_->pid;
  restore_descriptor_limit(group_);
}

Spawned::~Spawned() {
  if (process_ != nullptr) {
    process_->data = nullptr;
    uv_unref(reinterpret_cast<uv_handle_t*>(process_));
  }
}

void Spawned::signal_group(int signal) const { ::kill(-group_, signal); }

}  // namespace rouse
