#include "config/cluster/secrets/secret_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/formats/formats.h"

namespace rouse::config {
namespace {

constexpr size_t secrets_read_at_once = 64;
constexpr Duration fetch_pause = 1s;

// The API server does not check the name that an Ingress gives.
bool can_name_a_secret(const std::string& name) {
  try {
    return format::KubernetesName::parse(name) == name;
  } catch (const format::BadValue&) {
    return false;
  }
}

bool is_config_map(const SecretUse& use) {
  return use.purpose == SecretUse::Purpose::config_map_authorities;
}

const kube::Resource& resource_for(const SecretUse& use) {
  if (is_config_map(use)) {
    return kube::resources::config_maps;
  }
  return use.purpose == SecretUse::Purpose::key_pair ? kube::resources::tls_secrets
                                                     : kube::resources::secrets_but_releases;
}

}  // namespace

class SecretCache::Feed final : public kube::Watch {
 public:
  Feed(SecretCache& secrets, const kube::Resource& kind, const std::string& namespace_name)
      : Watch(secrets.client_, kind, namespace_name, {}),
        secrets_(secrets),
        kind_(kind),
        namespace_name_(namespace_name) {}

  // Whether a list is yet to begin, which will tell of whatever is selected by then.
  [[nodiscard]] bool fresh() const { return fresh_; }
  [[nodiscard]] bool unused() const { return selected(namespace_name_).empty(); }

 private:
  // An empty namespace or name stands for any.
  [[nodiscard]] std::set<SecretUse> selected(const std::string& namespace_name,
                                             const std::string& name = {}) const {
    const auto is_within = [&](const SecretUse& use) {
      return (namespace_name.empty() || use.namespace_name == namespace_name) &&
             (name.empty() || use.name == name);
    };
    std::set<SecretUse> uses;
    for (auto entry =
             secrets_.states_.lower_bound({.namespace_name = namespace_name, .name = name});
         entry != secrets_.states_.end() && is_within(entry->first); ++entry) {
      if (&resource_for(entry->first) == &kind_) {
        uses.insert(entry->first);
      }
    }
    return uses;
  }
  [[nodiscard]] std::set<SecretUse> uses_of(const kube::Json& secret) const {
    const std::string namespace_name = secret["metadata"]["namespace"].text();
    const std::string name = secret["metadata"]["name"].text();
    return namespace_name.empty() || name.empty() ? std::set<SecretUse>()
                                                  : selected(namespace_name, name);
  }

  void on_list_begin() override {
    fresh_ = false;
    unlisted_ = selected(namespace_name_);
  }
  void on_list_item(const kube::Json& secret) override { on_put(secret); }
  void on_list_end() override {
    for (const SecretUse& use : std::exchange(unlisted_, {})) {
      secrets_.on_absent(use);
    }
  }
  void on_put(const kube::Json& secret) override {
    for (const SecretUse& use : uses_of(secret)) {
      unlisted_.erase(use);
      secrets_.on_seen(use, secret);
    }
  }
  void on_erase(const kube::Json& secret) override {
    for (const SecretUse& use : uses_of(secret)) {
      secrets_.on_absent(use);
    }
  }
  void on_health_change() override {
    if (health().refused) {
      for (const SecretUse& use : selected(namespace_name_)) {
        secrets_.on_refused(use, *health().error);
      }
    }
  }

  SecretCache& secrets_;
  const kube::Resource& kind_;
  std::string namespace_name_;
  std::set<SecretUse> unlisted_;
  bool fresh_ = true;
};

SecretCache::SecretCache(kube::Client& client, bool cluster_wide, SecretReaders readers,
                         std::function<void()> on_change)
    : client_(client),
      cluster_wide_(cluster_wide),
      readers_(readers),
      on_change_(std::move(on_change)) {}

SecretCache::~SecretCache() = default;

void SecretCache::select(const std::set<SecretUse>& uses) {
  if (std::ranges::equal(uses, states_, {}, {}, &SecretStates::value_type::first)) {
    return;
  }
  const auto unwanted = [&uses](const auto& entry) { return !uses.contains(entry.first); };
  if (std::erase_if(states_, unwanted) > 0) {
    std::erase_if(versions_, unwanted);
    std::erase_if(to_read_, unwanted);
    std::erase_if(to_fetch_, [&uses](const SecretUse& use) { return !uses.contains(use); });
  }
  for (const SecretUse& use : uses) {
    if (!states_.try_emplace(use).second) {
      continue;
    }
    if (!can_name_a_secret(use.name)) {
      on_absent(use);
    } else if (!feed_for(use).fresh()) {
      to_fetch_.insert(use);
    }
  }
  // Namespaces come and go, and each of these has a connection.
  std::erase_if(feeds_, [](const auto& entry) {
    return entry.first.second == &kube::resources::config_maps && entry.second->unused();
  });
  fetch_soon();
}

bool SecretCache::settled() const {
  return std::ranges::all_of(states_, &SecretState::is_known, &SecretStates::value_type::second);
}

SecretCache::Feed& SecretCache::feed_for(const SecretUse& use) {
  // No selector tells a CA from the dashboards and the like that fill a cluster's ConfigMaps.
  const std::string watched = cluster_wide_ && !is_config_map(use) ? "" : use.namespace_name;
  std::unique_ptr<Feed>& feed = feeds_[{watched, &resource_for(use)}];
  if (!feed) {
    feed = std::make_unique<Feed>(*this, resource_for(use), watched);
  }
  return *feed;
}

void SecretCache::on_seen(const SecretUse& use, const kube::Json& secret) {
  to_fetch_.erase(use);
  const std::string version = secret["metadata"]["resourceVersion"].text();
  if (std::exchange(versions_[use], version) != version) {
    to_read_[use] = is_config_map(use) ? secret["data"].text_members() : kube::secret_data(secret);
    read_timer_.start_soon();
  }
}

void SecretCache::on_absent(const SecretUse& use) {
  if (const auto found = states_.find(use); found != states_.end()) {
    to_fetch_.erase(use);
    to_read_.erase(use);
    versions_.erase(use);
    found->second = {.fault = use.purpose == SecretUse::Purpose::key_pair
                                  ? "does not exist, or is not of the type kubernetes.io/tls"
                                  : "does not exist"};
    on_change_();
  }
}

void SecretCache::on_refused(const SecretUse& use, const kube::Error& error) {
  to_fetch_.erase(use);
  const std::string fault = fmt::format("cannot be read: {}", error.message);
  if (!versions_.contains(use) && std::exchange(states_.at(use).fault, fault) != fault) {
    states_.at(use).refused = true;
    on_change_();
  }
}

void SecretCache::fetch_soon() {
  if (!to_fetch_.empty() && !fetch_ && !fetch_timer_.running()) {
    fetch_next();
  }
}

// By a list, which needs no further right and brings no Secret of another type.
void SecretCache::fetch_next() {
  fetch_.reset();
  if (to_fetch_.empty()) {
    if (to_retry_.empty()) {
      retry_pauses_.reset();
    }
    return;
  }
  const auto later = to_fetch_.lower_bound({.namespace_name = last_turn_ + '\0'});
  const SecretUse use = later != to_fetch_.end() ? *later : *to_fetch_.begin();
  last_turn_ = use.namespace_name;
  const kube::Resource& resource = resource_for(use);
  kube::Request request{
      .verb = kube::Request::Verb::list,
      .resource = resource,
      .namespace_name = use.namespace_name,
      .query = {{"fieldSelector", fmt::format("{}{}metadata.name={}", resource.fields,
                                              resource.fields.empty() ? "" : ",", use.name)}}};
  fetch_ = client_.send(std::move(request), [this, use](const kube::Reply& reply) {
    Duration pause = 0s;
    if (!to_fetch_.contains(use)) {
      // The watch has told of it meanwhile, and perhaps of a later version.
    } else if (reply.error && reply.error->refusal()) {
      on_fetch_refused(use, *reply.error);
    } else if (reply.error) {
      pause = std::max(fetch_pause, reply.error->retry_after.value_or(0s));
    } else if (const auto items = reply.body["items"].items(); items.empty()) {
      on_absent(use);
    } else {
      on_seen(use, items.front());
    }
    fetch_timer_.start(pause);
  });
}

void SecretCache::on_fetch_refused(const SecretUse& use, const kube::Error& error) {
  on_refused(use, error);
  // A feed that is refused lists again by itself, and then tells of this one too.
  if (feed_for(use).health().refused) {
    return;
  }
  to_retry_.insert(use);
  if (!retry_timer_.running()) {
    retry_timer_.start(retry_pauses_.next());
  }
}

void SecretCache::retry_refused() {
  for (const SecretUse& use : std::exchange(to_retry_, {})) {
    if (states_.contains(use) && !versions_.contains(use)) {
      to_fetch_.insert(use);
    }
  }
  fetch_soon();
}

void SecretCache::read_next() {
  if (reading_ || to_read_.empty()) {
    return;
  }
  std::vector<std::pair<Reading, kube::SecretData>> batch;
  while (!to_read_.empty() && batch.size() < secrets_read_at_once) {
    auto next = to_read_.extract(to_read_.begin());
    batch.emplace_back(Reading{.use = next.key(), .version = versions_.at(next.key())},
                       std::move(next.mapped()));
  }
  reading_.emplace(
      client_.loop(),
      [batch = std::move(batch), readers = readers_] {
        std::vector<Reading> readings;
        readings.reserve(batch.size());
        for (const auto& [reading, secret] : batch) {
          readings.emplace_back(reading).state = read_secret(reading.use.purpose, secret, readers);
        }
        return readings;
      },
      [this](std::vector<Reading> readings) { on_read(std::move(readings)); });
}

void SecretCache::on_read(std::vector<Reading> readings) {
  reading_.reset();
  for (Reading& reading : readings) {
    const auto latest = versions_.find(reading.use);
    if (latest == versions_.end() || latest->second != reading.version) {
      continue;
    }
    SecretState& state = states_.at(reading.use);
    // An old certificate is better than none, but an old list may let in someone who was removed.
    if (!reading.state.key_pair) {
      reading.state.key_pair = std::move(state.key_pair);
    }
    state = std::move(reading.state);
  }
  on_change_();
  read_next();
}

}  // namespace rouse::config
