#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/event/background.h"
#include "base/event/loop.h"
#include "base/process/child.h"
#include "kube/access.h"

namespace rouse::kube {

// Keeps an identity up to date, from files or an exec plugin. It is renewed when it is used, so it
// needs no timer, and ahead of its end, so that a wake seldom waits for it.
class Credentials : NonCopyable {
 public:
  // `on_renewed` comes from the loop after each attempt, with an error if that failed. Blocks, and
  // throws std::runtime_error if the files cannot be read.
  Credentials(Loop& loop, const Access& access, std::function<void(const std::string&)> on_renewed);

  // Null if there is none until `on_renewed`.
  const Identity* current();
  // Names the identity that current() gives.
  [[nodiscard]] unsigned serial() const { return serial_; }
  // The server did not accept that identity. Tells whether another may be had.
  bool rejected(unsigned serial);

 private:
  struct Renewal {
    Identity identity;
    Duration lifetime = never;
    std::string error;
  };

  void read_files();
  void run_plugin();
  [[nodiscard]] Renewal read_plugin_result(const Child::Result& result) const;
  void finish(Renewal renewal);

  Loop& loop_;
  IdentityFiles files_;
  std::optional<ExecPlugin> plugin_;
  std::function<void(const std::string&)> on_renewed_;

  Identity identity_;
  unsigned serial_ = 0;
  Instant renew_at_;
  Instant expires_at_;

  std::optional<Background<Renewal>> reading_;
  std::optional<Child> child_;
  std::string plugin_error_;  // What to report when `plugin_deadline_` comes.
  Timer plugin_deadline_{loop_, [this] { finish({.error = plugin_error_}); }};
};

}  // namespace rouse::kube
