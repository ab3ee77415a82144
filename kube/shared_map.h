#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/backoff.h"
#include "kube/watch.h"

namespace rouse::kube {

// Texts that outlive rouse and that its peers see, in one ConfigMap that the first write makes.
// Each is a key of its own, so writers of different ones cannot undo each other.
class SharedMap final : public Watch {
  using Texts = std::map<std::string, std::string>;
  using Listeners = std::multimap<std::string, std::function<void()>>;

 public:
  // A ConfigMap takes 1 MiB. Above this, texts that have no Section make room.
  static constexpr size_t most_bytes = size_t{900} << 10;

  // The texts about one subject, by field. An empty text is none.
  class Section : rouse::NonCopyable {
   public:
    // `on_change` comes for a text or the map's health, and must only schedule work.
    Section(SharedMap& map, std::string_view subject, std::function<void()> on_change);
    ~Section() { map_.listeners_.erase(entry_); }

    // What has been set shows at once, and is written until it has landed.
    [[nodiscard]] std::string get(std::string_view field) const;
    void set(std::string_view field, const std::string& text);
    // The texts whose fields begin with `stem`, by the rest of the field.
    [[nodiscard]] Texts get_all(std::string_view stem) const;
    // One of its texts has yet to land, and the last attempt has not failed.
    [[nodiscard]] bool writing() const;
    // The server has answered a write of what was last set there, if anything was.
    [[nodiscard]] bool landed(std::string_view field) const {
      return !map_.unwritten_.contains(key(field));
    }
    [[nodiscard]] const SharedMap& map() const { return map_; }

   private:
    [[nodiscard]] std::string key(std::string_view field) const;

    SharedMap& map_;
    Listeners::iterator entry_;
  };

  SharedMap(Client& client, std::string namespace_name, std::string name);

  // Of the last attempt.
  [[nodiscard]] const std::optional<Error>& write_error() const { return write_error_; }

 private:
  void on_list_begin() override { listed_ = {}; }
  void on_list_item(const Json& object) override { listed_ = object; }
  void on_list_end() override;
  void on_put(const Json& object) override;
  void on_erase(const Json& object) override;
  void on_health_change() override;

  void learn(const std::string& version, Texts texts);
  void make_room();
  void write(Request::Verb verb);
  void on_written(Request::Verb verb, const Texts& sent, const Reply& reply);
  void tell(const std::string& key) const;
  void tell_all() const;

  Client& api_;
  std::string home_;
  std::string name_;
  Listeners listeners_;

  Json listed_;
  Texts texts_;
  std::string texts_version_;
  std::string watched_version_;

  Texts unwritten_;
  Client::Call write_call_;
  std::optional<Error> write_error_;
  Backoff outage_pauses_{100ms, 2s};
  Backoff refusal_pauses_{100ms, 30s};
  Timer next_write_{api_.loop(), [this] { write(Request::Verb::patch); }};
};

}  // namespace rouse::kube
