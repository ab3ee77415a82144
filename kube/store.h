#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/labels.h"
#include "kube/selector.h"
#include "kube/watch.h"

namespace rouse::kube {

// The objects of a Watch, indexed by label so that an event costs work only for those whom it
// concerns. An Object has `name`, `==` and `static Object parse(const Json&)`. It may have
// `labels`, and `differs_only_in_status(const Object&)` if rouse writes its status. One whose
// `is_placeholder` is true counts as deleted.
template <typename Object>
class Store final : public Watch {
  // By namespace and name. The namespace is empty unless the Store spans several.
  using Objects = std::map<std::string, Object, std::less<>>;
  using Entry = Objects::value_type;

 public:
  // Each status that rouse writes comes back as an event. It is told of only after this time, so
  // that it does not hold up a change that matters.
  static constexpr Duration status_delay = 250ms;

  // The objects that a selector selects. `on_change` comes when one of them or the health changes,
  // and must only schedule work. It must be destroyed before the Store.
  class Selection : rouse::NonCopyable {
   public:
    Selection(Store& store, const Labels& selector, std::function<void()> on_change)
        : Selection(store, {}, selector, std::move(on_change)) {}
    // Of one namespace, whether or not the Store has others too.
    Selection(Store& store, const std::string& namespace_name, const Labels& selector,
              std::function<void()> on_change)
        : store_(store),
          demanded_(store.within(namespace_name), selector),
          on_change_(std::move(on_change)) {
      const std::string_view scope = demanded_.namespace_name();
      LabelIndex& index = store_.selections_;
      filed_at_ = index.add(scope, index.rarest(scope, demanded_.labels()), this);
    }
    ~Selection() {
      store_.selections_.remove(filed_at_);
      store_.on_unselected();
    }

    [[nodiscard]] Labels selector() const {
      Labels labels;
      for (const auto& [key, value] : demanded_.labels()) {
        labels.emplace(key, value);
      }
      return labels;
    }
    [[nodiscard]] const Watch& watch() const { return store_; }

    // By namespace and name. They are valid until the loop next runs.
    [[nodiscard]] std::vector<const Object*> objects() const {
      const std::vector<LabelView> labels = demanded_.labels();
      std::vector<const Object*> selected;
      for (const Entry* entry : store_.candidates(demanded_.namespace_name(), labels)) {
        if (covers(*entry, labels)) {
          selected.push_back(&entry->second);
        }
      }
      return selected;
    }

   private:
    friend class Store;

    [[nodiscard]] bool covers(const Entry& entry, const std::vector<LabelView>& labels) const {
      const std::string_view scope = demanded_.namespace_name();
      return (scope.empty() || scope == namespace_of(entry)) &&
             selects_object(labels, entry.second.name, labels_of(entry.second));
    }

    Store& store_;
    PackedSelector demanded_;
    std::function<void()> on_change_;
    LabelIndex::Place filed_at_;
  };

  Store(Client& client, Resource resource, std::string namespace_name, Timing timing = {})
      : Watch(client, std::move(resource), std::move(namespace_name), timing),
        status_timer_(client.loop(), [this] { announce_to_all(); }) {}

  [[nodiscard]] bool selected() const { return !selections_.entries().empty(); }
  // Null if there is none. It is valid until the loop next runs.
  [[nodiscard]] const Object* find(const std::string& namespace_name,
                                   const std::string& name) const {
    const auto found = objects_.find(key_of(namespace_name, name));
    return found != objects_.end() && follows(namespace_name) ? &found->second : nullptr;
  }
  // Comes when a Selection has gone, and must only schedule work.
  std::function<void()> on_unselected = [] {};

 private:
  static const Labels& labels_of(const Object& object) {
    if constexpr (requires { object.labels; }) {
      return object.labels;
    } else {
      static const Labels none;
      return none;
    }
  }

  static bool has_only_new_status(const Object& old, const Object& object) {
    if constexpr (requires { old.differs_only_in_status(object); }) {
      return old.differs_only_in_status(object);
    } else {
      return false;
    }
  }

  static bool is_placeholder(const Object& object) {
    if constexpr (requires { object.is_placeholder; }) {
      return object.is_placeholder;
    } else {
      return false;
    }
  }

  static std::string_view namespace_of(const Entry& entry) {
    return std::string_view(entry.first).substr(0, entry.first.find('/'));
  }
  [[nodiscard]] std::string_view within(std::string_view namespace_name) const {
    return spans_namespaces() ? namespace_name : std::string_view();
  }
  [[nodiscard]] std::string key_of(std::string_view namespace_name, std::string_view name) const {
    std::string key = std::string(within(namespace_name)).append("/").append(name);
    key.shrink_to_fit();
    return key;
  }
  [[nodiscard]] std::string key_of(const Json& json) const {
    const Json metadata = json["metadata"];
    return key_of(metadata["namespace"].text(), metadata["name"].text());
  }

  // In order. All that the labels select are among them.
  [[nodiscard]] std::vector<const Entry*> candidates(std::string_view scope,
                                                     const std::vector<LabelView>& labels) const {
    std::vector<const Entry*> found;
    if (labels.empty()) {
      return found;
    }
    const auto& [key, value] = labels.front();
    if (const bool everywhere = scope.empty() && spans_namespaces();
        everywhere || key == everything_key) {
      const std::string prefix = everywhere ? "" : key_of(scope, "");
      for (auto each = objects_.lower_bound(prefix);
           each != objects_.end() && each->first.starts_with(prefix); ++each) {
        found.push_back(&*each);
      }
    } else if (key != name_key) {
      for (const void* each : by_label_.find(scope, by_label_.rarest(scope, labels))) {
        found.push_back(static_cast<const Entry*>(each));
      }
      std::ranges::sort(found, {}, &Entry::first);
    } else if (const auto one = objects_.find(key_of(scope, value)); one != objects_.end()) {
      found.push_back(&*one);
    }
    return found;
  }

  void on_list_begin() override {
    listed_.clear();
    unchanged_.clear();
  }
  void on_list_item(const Json& json) override {
    std::string key = key_of(json);
    Object object = Object::parse(json);
    if (const auto old = objects_.find(key); old != objects_.end() && old->second == object) {
      unchanged_.insert(&*old);
    } else if (!is_placeholder(object)) {
      listed_.emplace(std::move(key), std::move(object));
    }
  }
  void on_list_end() override {
    for (auto entry = objects_.begin(); entry != objects_.end();) {
      const bool stays = unchanged_.erase(&*entry) > 0 || listed_.contains(entry->first);
      entry = stays ? std::next(entry) : erase(entry);
    }
    while (!listed_.empty()) {
      auto node = listed_.extract(listed_.begin());
      put(std::move(node.key()), std::move(node.mapped()));
    }
  }
  void on_put(const Json& json) override { put(key_of(json), Object::parse(json)); }
  void on_erase(const Json& json) override {
    if (const auto old = objects_.find(key_of(json)); old != objects_.end()) {
      erase(old);
    }
  }
  void on_health_change() override { announce_to_all(); }

  void put(std::string key, Object object) {
    if (const auto old = objects_.find(key); old != objects_.end()) {
      if (old->second == object) {
        return;
      }
      if (has_only_new_status(old->second, object)) {
        old->second = std::move(object);
        if (!status_timer_.running()) {
          status_timer_.start(status_delay);
        }
        return;
      }
      erase(old);
    }
    if (is_placeholder(object)) {
      return;
    }
    const Entry& kept = *objects_.emplace(std::move(key), std::move(object)).first;
    for (const auto& [label, value] : labels_of(kept.second)) {
      by_label_.add(namespace_of(kept), {label, value}, &kept);
    }
    announce(kept);
  }

  Objects::iterator erase(Objects::iterator entry) {
    for (const auto& [label, value] : labels_of(entry->second)) {
      by_label_.remove(namespace_of(*entry), {label, value}, &*entry);
    }
    announce(*entry);
    return objects_.erase(entry);
  }

  void announce(const Entry& entry) const {
    announce_within("", entry);
    if (const std::string_view own = namespace_of(entry); !own.empty()) {
      announce_within(own, entry);
    }
  }

  void announce_within(std::string_view scope, const Entry& entry) const {
    const auto tell_those_under = [&](LabelView label) {
      for (const void* each : selections_.find(scope, label)) {
        const auto* selection = static_cast<const Selection*>(each);
        if (selection->covers(entry, selection->demanded_.labels())) {
          selection->on_change_();
        }
      }
    };
    tell_those_under({name_key, entry.second.name});
    tell_those_under({everything_key, ""});
    for (const auto& [label, value] : labels_of(entry.second)) {
      tell_those_under({label, value});
    }
  }

  void announce_to_all() const {
    for (const auto& [hash, each] : selections_.entries()) {
      static_cast<const Selection*>(each)->on_change_();
    }
  }

  Objects objects_;
  // Of the list that is being read. It does not hold a second copy of what has not changed.
  Objects listed_;
  std::set<const Entry*> unchanged_;
  LabelIndex by_label_;    // Of Entries.
  LabelIndex selections_;  // Each under one label of its selector.
  Timer status_timer_;
};

}  // namespace rouse::kube
