#include "base/child.h"

#include <array>
#include <csignal>
#include <utility>

#include "base/limits.h"

namespace rouse {
namespace {

auto collect_into(std::string& text) {
  return
      [&text](std::string_view data) { text += data.substr(0, Child::output_limit - text.size()); };
}

}  // namespace

Child::Child(Loop& loop, const Invocation& invocation, std::function<void(Result)> on_exit)
    : on_exit_(std::move(on_exit)),
      output_(loop, collect_into(result_.output)),
      errors_(loop, collect_into(result_.errors)) {
  const std::string& program = invocation.arguments.at(0);
  ExecStrings arguments(invocation.arguments);
  ExecStrings environment(invocation.environment());
  const Descriptor output = output_.take_write_end();
  const Descriptor errors = errors_.take_write_end();
  std::array<uv_stdio_container_t, 3> streams{{
      {.flags = UV_IGNORE},
      {.flags = UV_INHERIT_FD, .data = {.fd = output.get()}},
      {.flags = UV_INHERIT_FD, .data = {.fd = errors.get()}},
  }};
  const uv_process_options_t options{
      .exit_cb =
          [](uv_process_t* handle, int64_t code, int signal) {
            const UvHandle<uv_process_t> reaped(handle);
            if (auto* self = static_cast<Child*>(handle->data)) {
              self->finish({.code = static_cast<int>(code), .signal = signal});
            }
          },
      .file = program.c_str(),
      .args = arguments.get(),
      .env = environment.get(),
      .cwd = invocation.directory.empty() ? nullptr : invocation.directory.c_str(),
      .flags = UV_PROCESS_DETACHED,
      .stdio_count = streams.size(),
      .stdio = streams.data(),
  };
  // The handle needs closing even if the spawn fails.
  UvHandle<uv_process_t> process(new uv_process_t{.data = this});
  check_uv(uv_spawn(loop.uv(), process.get(), &options), ("cannot run " + program).c_str());
  process_ = process.release();
  restore_descriptor_limit(process_->pid);
}

Child::~Child() {
  if (process_ != nullptr) {
    process_->data = nullptr;
    ::kill(-process_->pid, SIGKILL);
  }
}

void Child::finish(ExitStatus status) {
  process_ = nullptr;
  output_.catch_up();
  errors_.catch_up();
  result_.status = status;
  std::exchange(on_exit_, nullptr)(std::exchange(result_, {}));
}

}  // namespace rouse
