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
#include "kube/watch.h"

namespace rouse::kube {

// The objects of a Watch, indexed by label so that an event costs work only for those whom it
// concerns. An Object has `name`, `labels`, `==` and `static Object parse(const Json&)`.
template <typename Object>
class Store final : public Watch {
  using Label = Labels::value_type;
  template <typename Value>
  using Index = std::map<Label, std::set<Value>>;

 public:
  // The objects that a selector selects. `on_change` comes when one of them or the health changes,
  // and must only schedule work. It must be destroyed before the Store.
  class Selection : rouse::NonCopyable {
   public:
    Selection(Store& store, Labels selector, std::function<void()> on_change)
        : Selection(store, {}, std::move(selector), std::move(on_change)) {}
    // Of one namespace, whether or not the Store has others too.
    Selection(Store& store, const std::string& namespace_name, Labels selector,
              std::function<void()> on_change)
        : store_(store),
          demanded_(store.within(namespace_name, std::move(selector))),
          on_change_(std::move(on_change)),
          filed_under_(
              store_.selections_.try_emplace(rarest(store_.selections_, demanded_)).first) {
      filed_under_->second.insert(this);
    }
    ~Selection() {
      remove(store_.selections_, filed_under_, this);
      store_.on_unselected();
    }

    [[nodiscard]] Labels selector() const {
      Labels labels = demanded_;
      labels.erase(namespace_key);
      return labels;
    }
    [[nodiscard]] const Watch& watch() const { return store_; }

    // By namespace and name. They are valid until the loop next runs.
    [[nodiscard]] std::vector<const Object*> objects() const {
      std::vector<const Object*> selected;
      const auto candidates = store_.names_.find(rarest(store_.names_, demanded_));
      if (candidates != store_.names_.end()) {
        for (const std::string_view name : candidates->second) {
          if (const Object& object = store_.objects_.find(name)->second;
              selects(demanded_, object.labels)) {
            selected.push_back(&object);
          }
        }
      }
      return selected;
    }

   private:
    friend class Store;
    Store& store_;
    Labels demanded_;
    std::function<void()> on_change_;
    Index<Selection*>::iterator filed_under_;
  };

  Store(Client& client, Resource resource, std::string namespace_name, Timing timing = {})
      : Watch(client, std::move(resource), std::move(namespace_name), timing) {}

  [[nodiscard]] bool selected() const { return !selections_.empty(); }
  // Null if there is none. It is valid until the loop next runs.
  [[nodiscard]] const Object* find(const std::string& namespace_name,
                                   const std::string& name) const {
    const auto found = objects_.find(key_of(namespace_name, name));
    return found == objects_.end() ? nullptr : &found->second;
  }
  // Comes when a Selection has gone, and must only schedule work.
  std::function<void()> on_unselected = [] {};

 private:
  static constexpr const char* namespace_key = "/";  // No label has it.

  template <typename Value>
  static Label rarest(const Index<Value>& index, const Labels& labels) {
    const auto found = std::ranges::min_element(labels, {}, [&index](const Label& label) {
      const auto entry = index.find(label);
      return entry == index.end() ? 0 : entry->second.size();
    });
    return found == labels.end() ? Label() : *found;
  }

  template <typename Value>
  static void remove(Index<Value>& index, Index<Value>::iterator entry, Value value) {
    entry->second.erase(value);
    if (entry->second.empty()) {
      index.erase(entry);
    }
  }

  // Objects are filed under their namespace too.
  [[nodiscard]] Labels within(const std::string& namespace_name, Labels labels) const {
    if (spans_namespaces() && !namespace_name.empty() && !labels.empty()) {
      labels[namespace_key] = namespace_name;
    }
    return labels;
  }

  static std::string key_of(const std::string& namespace_name, const std::string& name) {
    return namespace_name + "/" + name;
  }
  static std::string key_of(const Json& json) {
    const Json metadata = json["metadata"];
    return key_of(metadata["namespace"].text(), metadata["name"].text());
  }

  [[nodiscard]] Object parse(const Json& json) const {
    Object object = Object::parse(json);
    // These win, since nothing checks the labels in a custom kind's template.
    Labels labels = within(json["metadata"]["namespace"].text(), named(object.name));
    labels.merge(everything());
    labels.merge(object.labels);
    object.labels = std::move(labels);
    return object;
  }

  void on_list_begin() override { listed_.clear(); }
  void on_list_item(const Json& json) override { listed_.emplace(key_of(json), parse(json)); }
  void on_list_end() override {
    for (auto entry = objects_.begin(); entry != objects_.end();) {
      entry = listed_.contains(entry->first) ? std::next(entry) : erase(entry);
    }
    for (auto& [key, object] : std::exchange(listed_, {})) {
      put(key, std::move(object));
    }
  }
  void on_put(const Json& json) override { put(key_of(json), parse(json)); }
  void on_erase(const Json& json) override {
    if (const auto old = objects_.find(key_of(json)); old != objects_.end()) {
      erase(old);
    }
  }
  void on_health_change() override {
    for (const auto& [label, selections] : selections_) {
      for (const Selection* selection : selections) {
        selection->on_change_();
      }
    }
  }

  using Objects = std::map<std::string, Object, std::less<>>;

  void put(const std::string& key, Object object) {
    if (const auto old = objects_.find(key); old != objects_.end()) {
      if (old->second == object) {
        return;
      }
      erase(old);
    }
    const auto& [kept_key, kept] = *objects_.emplace(key, std::move(object)).first;
    for (const Label& label : kept.labels) {
      names_[label].insert(kept_key);
    }
    announce(kept);
  }

  Objects::iterator erase(Objects::iterator entry) {
    for (const Label& label : entry->second.labels) {
      remove<std::string_view>(names_, names_.find(label), entry->first);
    }
    announce(entry->second);
    return objects_.erase(entry);
  }

  void announce(const Object& object) const {
    for (const Label& label : object.labels) {
      if (const auto entry = selections_.find(label); entry != selections_.end()) {
        for (const Selection* selection : entry->second) {
          if (selects(selection->demanded_, object.labels)) {
            selection->on_change_();
          }
        }
      }
    }
  }

  Objects objects_;
  Objects listed_;
  Index<std::string_view> names_;  // The keys of `objects_`.
  Index<Selection*> selections_;   // Each under one label of its selector.
};

}  // namespace rouse::kube
