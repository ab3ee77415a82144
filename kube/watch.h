#pragma once

#include <optional>
#include <random>
#include <string>

#include "kube/client.h"
#include "kube/discovery.h"

namespace rouse::kube {

// Follows the objects of one resource in one namespace, or with an empty name in all, for as long
// as it lives: it lists them, watches from there, and starts again whenever it must.
class Watch : NonCopyable {
 public:
  struct Health {
    // It has been up to date once, or been refused.
    bool synced = false;
    // It has been up to date once.
    bool listed = false;
    // Why it is not up to date now.
    std::optional<Error> error;
    // The error will not pass by itself.
    bool refused = false;

    bool operator==(const Health&) const = default;
  };

  struct Timing {
    Duration lifetime = 5min;  // The server is asked to end each watch at most this late.
    Duration timeout = 15s;    // For a page, for a watch to open, and for it to end when due.
    // A server that is starting refuses what it will soon allow.
    Duration refusal_grace = 10s;
  };

  virtual ~Watch() = default;

  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] bool spans_namespaces() const { return namespace_name_.empty(); }
  [[nodiscard]] bool follows(const std::string& namespace_name) const {
    return spans_namespaces() || namespace_name == namespace_name_;
  }
  [[nodiscard]] const Resource& wanted() const { return wanted_; }
  // With its version, once there are objects.
  [[nodiscard]] const Resource& resource() const { return resource_; }

 protected:
  Watch(Client& client, Resource resource, std::string namespace_name, Timing timing);

 private:
  friend struct WatchFeed;  // The fuzz target, which has no server.

  // A list replaces all objects at its end, and one that is begun again replaces none.
  virtual void on_list_begin() = 0;
  virtual void on_list_item(const Json& object) = 0;
  virtual void on_list_end() = 0;
  virtual void on_put(const Json& object) = 0;
  virtual void on_erase(const Json& object) = 0;
  virtual void on_health_change() = 0;

  void resume();
  void discover();
  void list(const std::string& page, int size);
  void on_page(const Reply& reply);
  void watch();
  void on_data(std::string_view data);
  std::optional<Error> apply(const Json& event);
  void on_watch_end(const Reply& reply);
  void retry(Error error);
  void set_health(Health health);
  [[nodiscard]] Request request(Request::Verb verb) const;
  Duration shortened(Duration span);

  Client& client_;
  const Resource wanted_;
  Resource resource_;
  std::string namespace_name_;
  Timing timing_;

  Health health_;
  std::string version_;  // Where the next watch starts. Empty: list first.
  std::string partial_event_;
  std::optional<Instant> open_since_;
  std::optional<Instant> refused_since_;
  bool ever_open_ = false;
  Duration pause_{};
  std::minstd_rand random_{std::random_device{}()};

  std::optional<Discovery> discovery_;
  Client::Call call_;
  Timer next_try_{client_.loop(), [this] { resume(); }};
  Timer opening_{client_.loop(), [this] { retry({.message = "the API server is not answering"}); }};
};

}  // namespace rouse::kube
