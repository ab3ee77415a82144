#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "app/cli/admin_client.h"
#include "app/cli/remote_commands.h"

// A shell's script only passes the command line to rouse, so it never goes out of date.
namespace rouse::app {

// The first argument of such a call.
inline constexpr std::string_view completion_request = "__complete";

// For one of `shell_names`.
std::string_view completion_script(std::string_view shell);

// What the last of `words` could become: on each line a word, and after a tab what it means. The
// line ":files" leaves it to the shell. `list` gets the --admin and --token-file among them.
std::string completions_of(
    std::span<const std::string> words,
    const std::function<std::vector<ServiceView>(const RemoteCommand&)>& list);

}  // namespace rouse::app
