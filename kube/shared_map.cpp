#include "kube/shared_map.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/log/log.h"
#include "kube/json_text.h"
#include "kube/values.h"

namespace rouse::kube {
namespace {

// A key has no slash, and at most 253 characters with its field.
std::string key_prefix_of(std::string_view subject) {
  constexpr size_t longest = 200;
  std::string prefix(subject.substr(0, longest));
  std::ranges::replace(prefix, '/', '_');
  if (subject.size() > longest) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256(reinterpret_cast<const unsigned char*>(subject.data()), subject.size(), digest.data());
    prefix += fmt::format("_{:02x}", fmt::join(digest.begin(), digest.begin() + 16, ""));
  }
  return prefix;
}

std::string prefix_of_key(const std::string& key) { return key.substr(0, key.rfind('.')); }

}  // namespace

SharedMap::Section::Section(SharedMap& map, std::string_view subject,
                            std::function<void()> on_change)
    : map_(map), entry_(map.listeners_.emplace(key_prefix_of(subject), std::move(on_change))) {}

std::string SharedMap::Section::key(std::string_view field) const {
  return fmt::format("{}.{}", entry_->first, field);
}

std::string SharedMap::Section::get(std::string_view field) const {
  for (const Texts* texts : {&map_.unwritten_, &map_.texts_}) {
    if (const auto found = texts->find(key(field)); found != texts->end()) {
      return found->second;
    }
  }
  return {};
}

SharedMap::Texts SharedMap::Section::get_all(std::string_view stem) const {
  const std::string start = key(stem);
  Texts found;
  for (const Texts* texts : {&map_.unwritten_, &map_.texts_}) {
    for (auto entry = texts->lower_bound(start);
         entry != texts->end() && entry->first.starts_with(start); ++entry) {
      // Another subject's name may begin like this one's keys.
      if (prefix_of_key(entry->first) == entry_->first) {
        found.try_emplace(entry->first.substr(start.size()), entry->second);
      }
    }
  }
  std::erase_if(found, [](const auto& entry) { return entry.second.empty(); });
  return found;
}

void SharedMap::Section::set(std::string_view field, const std::string& text) {
  if (get(field) == text) {
    return;
  }
  map_.unwritten_[key(field)] = text;
  map_.tell(key(field));
  if (!map_.write_call_ && !map_.next_write_.running()) {
    map_.next_write_.start_soon();
  }
}

bool SharedMap::Section::writing() const {
  const auto first = map_.unwritten_.lower_bound(key(""));
  return !map_.write_error_ && first != map_.unwritten_.end() && first->first.starts_with(key(""));
}

// With the name as a field selector, RBAC can limit the list and the watch to this one object.
SharedMap::SharedMap(Client& client, std::string namespace_name, std::string name)
    : Watch(client, resources::config_maps.named(name), namespace_name, {}),
      api_(client),
      home_(std::move(namespace_name)),
      name_(std::move(name)) {}

void SharedMap::on_list_end() {
  if (const Json object = std::exchange(listed_, {})) {
    on_put(object);
  } else if (!watched_version_.empty()) {
    texts_version_.clear();
    learn(std::exchange(watched_version_, {}), {});
  }
}

void SharedMap::on_put(const Json& object) {
  const std::string version = object["metadata"]["resourceVersion"].text();
  // A watch goes back only when etcd has been restored from a backup.
  if (is_newer(std::exchange(watched_version_, version), version)) {
    texts_version_.clear();
  }
  learn(version, object["data"].text_members());
}

void SharedMap::on_erase(const Json& object) {
  learn(object["metadata"]["resourceVersion"].text(), {});
}

void SharedMap::on_health_change() {
  if (!health().error && next_write_.running()) {
    next_write_.start_soon();
  }
  tell_all();
}

// The answer to a write may be ahead of the watch, or behind it.
void SharedMap::learn(const std::string& version, Texts texts) {
  if (!is_newer(version, texts_version_)) {
    return;
  }
  texts_version_ = version;
  Texts changed;
  std::ranges::set_symmetric_difference(texts, texts_, std::inserter(changed, changed.end()));
  texts_ = std::move(texts);
  for (const auto& [key, text] : changed) {
    tell(key);
  }
}

// A subject that ends while no rouse runs is never heard of again, so its texts would pile up.
void SharedMap::make_room() {
  Texts all = unwritten_;
  all.insert(texts_.begin(), texts_.end());
  std::erase_if(all, [](const auto& entry) { return entry.second.empty(); });
  size_t bytes = 0;
  for (const auto& [key, text] : all) {
    bytes += key.size() + text.size();
  }
  for (const auto& [key, text] : all) {
    if (bytes > most_bytes && !listeners_.contains(prefix_of_key(key))) {
      unwritten_[key].clear();
      bytes -= key.size() + text.size();
    }
  }
}

void SharedMap::write(Request::Verb verb) {
  make_room();
  const bool creates = verb == Request::Verb::create;
  nlohmann::json body{{"metadata", {{"name", name_}}}};
  for (const auto& [key, text] : unwritten_) {
    if (!text.empty()) {
      body["data"][key] = text;
    } else if (!creates) {
      body["data"][key] = nullptr;
    }
  }
  write_call_ = api_.send(
      {.verb = verb,
       .resource = resource(),
       .namespace_name = home_,
       .name = creates ? "" : name_,
       .body = json_text(body),
       .timeout = 5s},
      [this, verb, sent = unwritten_](const Reply& reply) { on_written(verb, sent, reply); });
}

void SharedMap::on_written(Request::Verb verb, const Texts& sent, const Reply& reply) {
  const auto& error = reply.error;
  if (error && error->status == (verb == Request::Verb::patch ? 404 : 409)) {
    // There is none yet, or a peer has just made it.
    write(verb == Request::Verb::patch ? Request::Verb::create : Request::Verb::patch);
    return;
  }
  if (error) {
    if (error->refusal() && write_error_ != error) {
      Log().warn("a restart would lose what belongs in the ConfigMap {}/{}: {}", home_, name_,
                 error->message);
    }
    Backoff& pauses = error->refusal() ? refusal_pauses_ : outage_pauses_;
    next_write_.start(std::max(pauses.next(), error->pause_asked_for()));
  } else {
    learn(reply.body["metadata"]["resourceVersion"].text(), reply.body["data"].text_members());
    outage_pauses_.reset();
    refusal_pauses_.reset();
  }
  for (const auto& [key, text] : sent) {
    if (!error && unwritten_[key] == text) {
      unwritten_.erase(key);
    }
  }
  for (const auto& [key, text] : error ? unwritten_ : sent) {
    tell(key);
  }
  if (!error && !unwritten_.empty()) {
    next_write_.start_soon();
  }
  write_error_ = error;
  write_call_.reset();
}

void SharedMap::tell(const std::string& key) const {
  for (auto [entry, end] = listeners_.equal_range(prefix_of_key(key)); entry != end; ++entry) {
    entry->second();
  }
}

void SharedMap::tell_all() const {
  for (const auto& [prefix, on_change] : listeners_) {
    on_change();
  }
}

}  // namespace rouse::kube
