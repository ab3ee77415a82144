#pragma once

#include <functional>
#include <utility>

#include "activator/callers/shared_directory.h"
#include "kube/watch.h"

namespace rouse::activator::callers {

// Keeps one index of a directory in step with all objects of a kind. Through an outage of the API
// server the index stays as it was, as the rules on the nodes do.
template <typename Index>
class Feed final : public kube::Watch {
 public:
  Feed(kube::Client& client, kube::Resource resource, SharedDirectory& directory,
       Watched<Index> Directory::* part, std::function<void()> on_change)
      : Watch(client, std::move(resource), "", {}),
        directory_(directory),
        part_(part),
        on_change_(std::move(on_change)) {}

 private:
  void on_list_begin() override { listed_ = Index(); }
  void on_list_item(const kube::Json& object) override { listed_.put(object); }
  void on_list_end() override {
    replace({.index = std::exchange(listed_, Index()), .listed = true});
  }
  void on_put(const kube::Json& object) override {
    directory_.change([&](Directory& directory) { (directory.*part_).index.put(object); });
    on_change_();
  }
  void on_erase(const kube::Json& object) override {
    directory_.change([&](Directory& directory) { (directory.*part_).index.erase(object); });
    on_change_();
  }
  void on_health_change() override {
    if (health().refused && health().error) {
      replace({.refusal = health().error->message});
    } else {
      directory_.change(
          [&](Directory& directory) { (directory.*part_).behind = health().error.has_value(); });
    }
  }

  // The old one is freed outside the lock.
  void replace(Watched<Index> next) {
    directory_.change([&](Directory& directory) { std::swap(directory.*part_, next); });
    on_change_();
  }

  SharedDirectory& directory_;
  Watched<Index> Directory::* part_;
  std::function<void()> on_change_;
  Index listed_;
};

}  // namespace rouse::activator::callers
