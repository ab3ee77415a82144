#include "base/process/run_as.h"

#include <fmt/format.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <span>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text/text.h"

namespace rouse {
namespace {

constexpr std::string_view run_as_name = "backend-starter";
// The command's variables travel under it, so that LD_PRELOAD and its like do not act on a process
// that still has rouse's rights.
constexpr std::string_view carried_variable = "ROUSE_CARRIED_";

// Calls one of getpwnam_r() and its kin. The entry's strings lie in `space`.
template <typename Entry, typename Key>
bool look_up_entry(int (*get)(Key, Entry*, char*, size_t, Entry**), Key key, Entry& entry,
                   std::vector<char>& space) {
  Entry* found = nullptr;
  int error = ERANGE;
  for (size_t size = 4096; error == ERANGE && size <= size_t{16} << 20; size *= 4) {
    space.resize(size);
    error = get(key, &entry, space.data(), space.size(), &found);
  }
  if (error != 0 && error != ENOENT) {
    throw std::system_error(error, std::generic_category(), "cannot read the list of users");
  }
  return found != nullptr;
}

// To the kernel, the highest number means "leave it as it is".
std::optional<uint32_t> account_number(std::string_view text) {
  const auto number = parse_number<uint32_t>(text);
  return number == UINT32_MAX ? std::nullopt : number;
}

gid_t find_group(const std::string& name) {
  if (const auto number = account_number(name)) {
    return *number;
  }
  std::vector<char> space;
  if (group entry{}; look_up_entry(::getgrnam_r, name.c_str(), entry, space)) {
    return entry.gr_gid;
  }
  throw std::runtime_error(fmt::format("this machine has no group \"{}\"", name));
}

std::vector<gid_t> groups_of_user(const char* user, gid_t primary) {
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  ::getgrouplist(user, primary, groups.data(), &count);
  std::vector<gid_t> found(groups.begin(), groups.begin() + std::min(count, NGROUPS_MAX));
  std::ranges::sort(found);
  return found;
}

// glibc has no wrappers for capget(2) and capset(2).
struct CapabilitySets {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> data{};
};

bool is_own_account(const Account& account) {
  return account.uid == ::geteuid() && account.gid == ::getegid();
}

bool take_on_account(const Account& account) {
  if (!is_own_account(account)) {
    // Or it could not open /dev/stdout, as nginx does.
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (struct stat file{}; ::fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) &&
                              ::fchown(fd, account.uid, account.gid) != 0) {
        return false;
      }
    }
    if (::setgroups(account.groups.size(), account.groups.data()) != 0 ||
        ::setresgid(account.gid, account.gid, account.gid) != 0 ||
        ::setresuid(account.uid, account.uid, account.uid) != 0) {
      return false;
    }
  }
  CapabilitySets none;  // This empties the ambient set too.
  return ::syscall(SYS_capset, &none.header, none.data.data()) == 0;
}

// "UID:GID:GROUP:GROUP..."
std::optional<Account> account_from_numbers(std::string_view text) {
  std::vector<uint32_t> numbers;
  while (!text.empty()) {
    const auto number = account_number(take_until(text, ':'));
    if (!number) {
      return std::nullopt;
    }
    numbers.push_back(*number);
  }
  if (numbers.size() < 2) {
    return std::nullopt;
  }
  return Account{
      .uid = numbers[0], .gid = numbers[1], .groups = {numbers.begin() + 2, numbers.end()}};
}

}  // namespace

Account find_account(std::string_view name) {
  const std::string user(trim(take_until(name, ':')));
  const std::string group(trim(name));
  const auto number = account_number(user);
  passwd entry{};
  std::vector<char> space;
  if (number ? look_up_entry(::getpwuid_r, *number, entry, space)
             : look_up_entry(::getpwnam_r, user.c_str(), entry, space)) {
    const gid_t gid = name.empty() ? entry.pw_gid : find_group(group);
    return {.name = entry.pw_name,
            .uid = entry.pw_uid,
            .gid = gid,
            .groups = groups_of_user(entry.pw_name, gid),
            .home = entry.pw_dir};
  }
  if (!number) {
    throw std::runtime_error(fmt::format("this machine has no user \"{}\"", user));
  }
  if (name.empty()) {
    throw std::runtime_error(fmt::format(
        R"(this machine does not list user {0}, so give a group too, as in "{0}:{0}")", user));
  }
  return {.name = user, .uid = *number, .gid = find_group(group), .home = "/"};
}

std::optional<Account> default_account() {
  if (::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_SETUID, 0, 0) != 1) {
    return std::nullopt;
  }
  return Account{.uid = ::geteuid(), .gid = ::getegid()};
}

std::optional<std::string> why_cannot_run_as(const Account& account) {
  if (is_own_account(account)) {
    return std::nullopt;
  }
  // Capabilities on the binary would let whoever can run it become anybody.
  CapabilitySets own;
  if (::getauxval(AT_SECURE) == 0) {
    ::syscall(SYS_capget, &own.header, own.data.data());
  }
  std::vector<std::string_view> lacking;
  for (const auto& [capability, name] :
       {std::pair{CAP_SETUID, "CAP_SETUID"}, std::pair{CAP_SETGID, "CAP_SETGID"},
        std::pair{CAP_KILL, "CAP_KILL"}, std::pair{CAP_CHOWN, "CAP_CHOWN"},
        std::pair{CAP_DAC_OVERRIDE, "CAP_DAC_OVERRIDE"}}) {
    if ((own.data[0].effective & (1U << static_cast<unsigned>(capability))) == 0) {
      lacking.emplace_back(name);
    }
  }
  if (lacking.empty()) {
    return std::nullopt;
  }
  return fmt::format(
      "to run commands as {}, rouse must run as root, or have the ambient capabilities {}; under "
      "systemd, add them as AmbientCapabilities= with \"systemctl edit rouse\", and restart it",
      account.name, fmt::join(lacking, " "));
}

ExecFailure exec_as(const Account& account, const char* directory, char* const* arguments) {
  if (!take_on_account(account)) {
    return {.step = ExecFailure::Step::user, .error = errno};
  }
  if (::chdir(directory) != 0) {
    return {.step = ExecFailure::Step::directory, .error = errno};
  }
  ::execvp(*arguments, arguments);
  return {.step = ExecFailure::Step::program, .error = errno};
}

Invocation through_run_as(const Invocation& invocation) {
  const Account& account = invocation.account.value();
  Invocation starter{
      .arguments = {
          std::string(run_as_name),
          fmt::format("{}:{}:{}", account.uid, account.gid, fmt::join(account.groups, ":")),
          invocation.directory.empty() ? "." : invocation.directory.string(),
          invocation.program_name()}};
  starter.arguments.insert(starter.arguments.end(), invocation.arguments.begin(),
                           invocation.arguments.end());
  for (std::string_view entry : invocation.environment()) {
    const std::string_view name = take_until(entry, '=');
    starter.env.emplace(fmt::format("{}{}", carried_variable, name), entry);
  }
  return starter;
}

void run_as_if_asked(int argc, char** argv) {
  const std::span arguments(argv, static_cast<size_t>(argc));
  if (arguments.size() < 5 || arguments[0] != run_as_name) {
    return;
  }
  const std::optional<Account> account = account_from_numbers(arguments[1]);
  ExecFailure failure{.step = ExecFailure::Step::user, .error = EPERM};
  if (account && !why_cannot_run_as(*account)) {
    std::vector<std::string> carried;
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      if (const std::string_view text = *entry; text.starts_with(carried_variable)) {
        carried.emplace_back(text.substr(carried_variable.size()));
      }
    }
    ExecStrings environment(std::move(carried));
    char** const own_environment = std::exchange(environ, environment.get());
    failure = exec_as(*account, arguments[2], &arguments[4]);
    environ = own_environment;
  }
  const std::array steps{fmt::format("cannot run {} as its user", arguments[3]),
                         fmt::format("cannot enter the directory {}", arguments[2]),
                         fmt::format("cannot run {}", arguments[3])};
  fmt::print(stderr, "{}: {}\n", steps.at(static_cast<size_t>(failure.step)),
             std::generic_category().message(failure.error));
  ::_exit(failure.error == ENOENT ? 127 : 126);  // As a shell would.
}

}  // namespace rouse
