#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/process/account.h"
#include "base/process/invocation.h"

// Running a program as another user.
namespace rouse {

// "USER" or "USER:GROUP", each a name or a number. It may ask a directory server, so call it off
// the loop. Throws std::runtime_error.
Account find_account(std::string_view name);

// For a command that names no user. It is rouse's own account if the command would otherwise
// inherit the capability to become any user, and so must give that up.
std::optional<Account> default_account();

// Unset if rouse may start, reach and stop a process of that account.
std::optional<std::string> why_cannot_run_as(const Account& account);

struct ExecFailure {
  enum class Step : uint8_t { user, directory, program };

  Step step{};
  int error = 0;
};

// Takes on the account, gives up all capabilities, enters the directory and becomes the program,
// which it looks for in `environ`'s PATH. It allocates nothing, so it may follow a fork.
ExecFailure exec_as(const Account& account, const char* directory, char* const* arguments);

// libuv's spawn cannot do that, so it runs rouse's own binary with this invocation, and main() must
// call run_as_if_asked().
Invocation through_run_as(const Invocation& invocation);
// Does not return if this process was started in that way.
void run_as_if_asked(int argc, char** argv);

}  // namespace rouse
