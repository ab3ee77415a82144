#include "certs/local_ca.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/x509v3.h>

#include <cstdio>
#include <cstdlib>
#include <random>
#include <system_error>
#include <utility>

#include "base/descriptor.h"
#include "base/files/state_folder.h"
#include "certs/issue.h"
#include "certs/pem.h"
#include "certs/wall_clock.h"

namespace rouse::certs {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days ca_lifetime{3650};
// For clients whose clocks are behind.
constexpr std::chrono::days backdating{1};

config::Certificate ca_files_in(const fs::path& folder) {
  return {.cert = folder / "ca.pem", .key = folder / "ca.key"};
}

void write_new_file(const fs::path& path, std::string_view content, mode_t mode) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  while (file && !content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    if (written < 0) {
      break;
    }
    content.remove_prefix(static_cast<size_t>(written));
  }
  if (!file || !content.empty() || ::fsync(file.get()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

// Both files appear in one rename, so nobody finds half a CA, and of two rivals the first wins.
void create_ca(const fs::path& folder) {
  const WallTime now = wall_time();
  // Browsers mix up trusted authorities that have the same name.
  const Identity ca =
      issue({.common_name = fmt::format("rouse local CA {:08x}", std::random_device()()),
             .from = now - backdating,
             .until = now + ca_lifetime},
            new_key(), nullptr);
  fs::create_directories(folder.parent_path());
  std::string draft = folder.string() + ".XXXXXX";
  if (::mkdtemp(draft.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category());
  }
  try {
    write_new_file(ca_files_in(draft).key, to_pem(ca.key.get()), 0600);
    write_new_file(ca_files_in(draft).cert, to_pem(ca.chain.front().get()), 0644);
    fs::rename(draft, folder);
  } catch (const std::system_error&) {
    fs::remove_all(draft);
    if (!LocalCa::exists(folder)) {
      throw;
    }
  }
}

Identity load_ca(const config::Certificate& files) {
  Identity ca = Identity::load(files);
  if (X509_check_ca(ca.chain.front().get()) != 1) {
    throw std::runtime_error(files.cert.string() + ": is not the certificate of an authority");
  }
  if (const auto fault = fault_in_dates(ca.chain.front().get(), wall_time())) {
    throw std::runtime_error(fmt::format("{}: {}", files.cert.string(), *fault));
  }
  return ca;
}

}  // namespace

fs::path LocalCa::usual_folder() {
  if (const auto state = state_folder()) {
    return *state / "ca";
  }
  throw std::runtime_error(
      "the local CA has no place: set XDG_STATE_HOME or HOME, or give the listener certificates");
}

bool LocalCa::exists(const fs::path& folder) {
  std::error_code error;
  return fs::exists(folder, error) && !fs::is_empty(folder, error);
}

LocalCa::LocalCa(const fs::path& folder) : files_(ca_files_in(folder)), leaf_key_(new_key()) {
  try {
    if (!exists(folder)) {
      create_ca(folder);
    }
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot create the local CA in {}: {}; set XDG_STATE_HOME to another folder",
                    folder.string(), error.code().message()));
  }
  try {
    identity_ = load_ca(files_);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}; restore the local CA, or remove {} to get a new one",
                                         error.what(), folder.string()));
  }
}

Identity LocalCa::issue_for(std::vector<std::string> hosts, WallTime now) const {
  return issue({.common_name = "rouse local certificate",
                .hosts = std::move(hosts),
                .from = now - backdating,
                .until = now + leaf_lifetime},
               leaf_key_, &identity_);
}

}  // namespace rouse::certs
