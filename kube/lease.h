#pragma once

#include <functional>
#include <string>

#include "kube/client.h"
#include "kube/watch.h"

namespace rouse::kube {

// Contends for a Lease. It does not fence, so its holder stops acting well before another may take
// it. All times are by the local clock, from when a change was seen.
class Lease : NonCopyable {
 public:
  struct Timing {
    std::chrono::seconds duration = 15s;
    Duration renew_deadline = 10s;
    Duration retry = 2s;
  };

  // `on_change` comes when held() has changed, and must only schedule work.
  Lease(Client& client, std::string namespace_name, std::string name, std::string identity,
        std::function<void()> on_change, Timing timing);

  [[nodiscard]] bool held() const { return client_.loop().now() < held_until_; }
  // Empty if nobody is known to hold it.
  [[nodiscard]] std::string holder() const;

  // Stops contending, and lets another take it at once.
  void release();
  [[nodiscard]] bool releasing() const { return released_ && call_ != nullptr; }

 private:
  // Brings another holder's renewals, so that they need not be asked for.
  class News final : public Watch {
   public:
    explicit News(Lease& lease);

   private:
    void on_list_begin() override {}
    void on_list_item(const Json& /*object*/) override {}
    void on_list_end() override {}
    void on_put(const Json& object) override { lease_.on_news(object); }
    void on_erase(const Json& /*object*/) override {}
    void on_health_change() override {}

    Lease& lease_;
  };

  void step();
  void on_news(const Json& lease);
  void on_read(const Reply& reply);
  void write(Request::Verb verb);
  void learn(const Json& lease);
  void fail(const Error& error);
  void hold_until(Instant time);
  [[nodiscard]] Request request(Request::Verb verb) const;

  Client& client_;
  std::string namespace_name_;
  std::string name_;
  std::string identity_;
  std::function<void()> on_change_;
  Timing timing_;

  std::string version_;  // Empty if it must be read before it is written.
  std::string holder_;
  std::string renewal_;
  unsigned transitions_ = 0;
  Instant expires_;
  Instant held_until_;
  bool told_held_ = false;
  bool released_ = false;
  std::string last_error_;

  Client::Call call_;
  Timer next_step_{client_.loop(), [this] { step(); }};
  Timer expiry_{client_.loop(), [this] { hold_until({}); }};
  News news_{*this};
};

}  // namespace rouse::kube
