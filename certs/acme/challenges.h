#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/non_copyable.h"
#include "certs/identity.h"

namespace rouse::certs::acme {

// The answers that a CA may come for just now. Orders write them, and all workers read them.
class Challenges : NonCopyable {
 public:
  static constexpr std::string_view http_folder = "/.well-known/acme-challenge/";
  static constexpr std::string_view tls_protocols = "\012acme-tls/1";  // As ALPN writes a list.

  // Whether a ClientHello's ALPN extension is that of a CA.
  static bool is_tls_offer(std::string_view extension) {
    return extension.size() == 2 + tls_protocols.size() && extension.ends_with(tls_protocols);
  }

  struct Answer {
    std::string host;
    std::string token;
    std::string key_authorization;
    std::shared_ptr<const Identity> identity;  // Set for TLS-ALPN-01, and null for HTTP-01.
  };

  // The answer is given for as long as this lives.
  class Posted : NonCopyable {
   public:
    Posted(Challenges& challenges, Answer answer);
    ~Posted();

   private:
    Challenges& challenges_;
    std::multimap<std::string, Answer, std::less<>>::iterator place_;
  };

  // Unset unless `path` is that of a token. Empty if its answer was withdrawn a short while ago: a
  // CA dials from several places, and does not wait for the slowest.
  [[nodiscard]] std::optional<std::string> body_for(std::string_view path) const {
    return path.starts_with(http_folder) ? key_authorization_of(path.substr(http_folder.size()))
                                         : std::nullopt;
  }
  [[nodiscard]] std::shared_ptr<const Identity> identity_for(std::string_view host) const;

  // For an upgrade: what body_for() gives for each token. The CA may come before the new process
  // has resumed the order.
  [[nodiscard]] std::map<std::string, std::string> hand_over() const;
  void take_over(const std::map<std::string, std::string>& bodies);

 private:
  void remember(const std::string& token, const std::string& body);
  [[nodiscard]] std::optional<std::string> key_authorization_of(std::string_view token) const;

  mutable std::mutex mutex_;
  std::multimap<std::string, Answer, std::less<>> answers_;  // By what the CA asks with.
  // The tokens that no order here has now, each with its body. The latest is first.
  std::deque<std::pair<std::string, std::string>> former_;
};

}  // namespace rouse::certs::acme
