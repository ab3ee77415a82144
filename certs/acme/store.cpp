#include "certs/acme/store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <optional>
#include <random>
#include <stdexcept>
#include <system_error>

#include "base/files/file.h"
#include "base/files/state_folder.h"
#include "base/log/log.h"
#include "base/text/printable.h"
#include "base/text/text.h"
#include "certs/acme/messages.h"
#include "certs/acme/schedule.h"
#include "certs/acme/signing.h"
#include "certs/issue.h"
#include "certs/pem.h"

namespace rouse::certs::acme {
namespace {

using StorePath = std::filesystem::path;

constexpr const char* stored_certificate = "certificate.pem";
constexpr const char* stored_last_order = "last-order.json";

void require_of_store(bool succeeded, const StorePath& path) {
  if (!succeeded) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot write " + path.string());
  }
}

// As the XDG specification has it, also for those above the store.
void make_private_folders(const StorePath& folder) {
  if (std::error_code ignored;
      !std::filesystem::exists(folder, ignored) && folder.has_relative_path()) {
    make_private_folders(folder.parent_path());
    require_of_store(::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST, folder);
  }
}

std::shared_ptr<Store::Lock> lock_store_folder(const StorePath& folder, int flags) {
  make_private_folders(folder);
  const StorePath path = folder / "lock";
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  require_of_store(static_cast<bool>(file), path);
  if (::flock(file.get(), LOCK_EX | flags) != 0) {
    require_of_store(errno == EWOULDBLOCK, path);
    return nullptr;
  }
  return std::make_shared<Store::Lock>(std::move(file));
}

// The caller has the folder's lock, so the draft can have a fixed name, and a crash leaves no pile.
void replace_stored_file(const StorePath& path, std::string_view content) {
  const std::string draft = path.string() + ".new";
  ::unlink(draft.c_str());
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  require_of_store(static_cast<bool>(file), path);
  while (!content.empty()) {
    const ssize_t written = ::write(file.get(), content.data(), content.size());
    require_of_store(written >= 0, path);
    content.remove_prefix(static_cast<size_t>(written));
  }
  require_of_store(::fsync(file.get()) == 0 && ::rename(draft.c_str(), path.c_str()) == 0, path);
  if (const Descriptor folder{::open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC)}) {
    ::fsync(folder.get());  // Not every file system can.
  }
}

// What `parse` makes of a file, or else what is wrong in it. With neither, there is no such file.
template <typename Value>
struct StoredFile {
  StoredFile(StorePath file, const auto& parse) : path(std::move(file)) {
    try {
      value = parse(Pem{.origin = path.string(), .text = read_file(path, size_t{1} << 20)});
    } catch (const std::system_error& error) {
      if (error.code() == std::errc::file_too_large) {
        damage = error.what();
      } else if (error.code() != std::errc::no_such_file_or_directory) {
        throw;
      }
    } catch (const std::runtime_error& error) {
      damage = error.what();
    }
  }

  void set_aside_if_damaged() const {
    if (!damage.empty()) {
      const std::string aside =
          fmt::format("{}.damaged-{:08x}", path.string(), std::random_device()());
      require_of_store(::rename(path.c_str(), aside.c_str()) == 0, aside);
      Log().warn("{}; it is replaced, and kept as {}", damage, aside);
    }
  }

  StorePath path;
  Value value{};
  std::string damage;
};

auto read_stored_identity(const StorePath& folder, const std::string& host) {
  return StoredFile<std::shared_ptr<const Identity>>(
      folder / stored_certificate, [&host](const Pem& pem) {
        auto identity = std::make_shared<const Identity>(Identity::parse(pem, pem));
        if (!is_for_host(*identity, host)) {
          throw std::runtime_error(fmt::format("{}: is not for {}", pem.origin, host));
        }
        return identity;
      });
}

KeyPtr parse_account_key(const Pem& pem) {
  KeyPtr key = parse_key(pem);
  std::array<char, 64> curve{};
  if (EVP_PKEY_get_group_name(key.get(), curve.data(), curve.size(), nullptr) != 1 ||
      std::string_view(curve.data()) != "prime256v1") {
    throw std::runtime_error(pem.origin + ": is not an ECDSA key on P-256");
  }
  return key;
}

LastOrder parse_last_order(const Pem& file) try {
  const auto json = nlohmann::json::parse(file.text);
  const auto number = [&json](const char* key, int64_t most) {
    return static_cast<int64_t>(
        std::clamp(json.at(key).get<double>(), 0.0, static_cast<double>(most)));
  };
  constexpr int64_t latest = int64_t{1} << 32;
  return {.at = std::chrono::sys_seconds(number("at", latest) * 1s),
          .failures = static_cast<unsigned>(number("failures", 1'000'000)),
          .error = printable(json.at("error").get<std::string>().substr(0, 8192)),
          .wait = number("wait", longest_order_wait.count()) * 1s,
          .retry_after = number("retry_after", longest_order_wait.count()) * 1s,
          .pauses_ca = json.at("pauses_ca").get<bool>()};
} catch (const nlohmann::json::exception&) {
  throw std::runtime_error(file.origin + ": is malformed");
}

// The name is for people, and the hash keeps apart the directories of one server.
std::string store_name_of(std::string_view directory) {
  std::string name(directory.substr(directory.find("//") + 2, 64));
  name.erase(std::ranges::find_if(
                 name, [](char c) { return !is_alphanumeric(c) && c != '.' && c != '-'; }),
             name.end());
  name += '-';
  for (const char byte : sha256(directory).substr(0, 8)) {
    name += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }
  return name;
}

}  // namespace

// Closing would not be enough while a child that was forked meanwhile has the descriptor.
Store::Lock::~Lock() { ::flock(file_.get(), LOCK_UN); }

std::filesystem::path Store::usual_root() {
  if (const auto state = state_folder()) {
    return *state / "acme";
  }
  throw std::runtime_error("tls.acme has no place for its keys: set XDG_STATE_HOME or HOME");
}

Store::Store(const std::filesystem::path& root, std::string_view directory)
    : folder_(root / "v1" / store_name_of(directory)) {}

Store::Contents Store::load(const std::string& host) const {
  const auto identity = read_stored_identity(folder_of(host), host);
  const StoredFile<LastOrder> last_order(folder_of(host) / stored_last_order, parse_last_order);
  for (const std::string& damage : {identity.damage, last_order.damage}) {
    if (!damage.empty()) {
      Log().warn("{}; rouse goes on as if the file were missing", damage);
    }
  }
  return {.identity = identity.value, .last_order = last_order.value};
}

KeyPtr Store::account_key() const {
  const auto held = lock_store_folder(folder_, 0);
  StoredFile<KeyPtr> key(folder_ / "account.pem", parse_account_key);
  if (!key.value) {
    key.set_aside_if_damaged();
    key.value = new_key();
    replace_stored_file(key.path, to_pem(key.value.get()));
  }
  return std::move(key.value);
}

std::shared_ptr<Store::Lock> Store::lock(const std::string& host) const {
  return lock_store_folder(folder_of(host), LOCK_NB);
}

void Store::save(const std::string& host, const Identity& identity) const {
  read_stored_identity(folder_of(host), host).set_aside_if_damaged();
  std::string text = to_pem(identity.key.get());
  for (const X509Ptr& certificate : identity.chain) {
    text += to_pem(certificate.get());
  }
  replace_stored_file(folder_of(host) / stored_certificate, text);
}

void Store::save(const std::string& host, const LastOrder& last_order) const {
  const nlohmann::json json{{"at", last_order.at.time_since_epoch().count()},
                            {"failures", last_order.failures},
                            {"error", last_order.error},
                            {"wait", last_order.wait.count()},
                            {"retry_after", last_order.retry_after.count()},
                            {"pauses_ca", last_order.pauses_ca}};
  replace_stored_file(folder_of(host) / stored_last_order,
                      json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace rouse::certs::acme
