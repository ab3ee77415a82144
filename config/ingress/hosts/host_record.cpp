#include "config/ingress/hosts/host_record.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <utility>

#include "base/log/log.h"
#include "base/text/text.h"
#include "kube/json_text.h"

namespace rouse::config::ingress {
namespace {

constexpr std::string_view recorded_hostless = "*";

ObjectName record_name(const Cluster& settings) {
  if (settings.peers) {
    return {.namespace_name = settings.peers->service.namespace_name,
            .name = settings.peers->service.name + "-hosts"};
  }
  return {.namespace_name = "kube-system", .name = "rouse-hosts-" + *settings.ingress_class};
}

std::string lines_of(const std::set<std::string>& hosts) {
  std::vector<std::string_view> lines(hosts.begin(), hosts.end());
  std::ranges::replace(lines, std::string_view(), recorded_hostless);
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

// An administrator may have edited it, so any spaces part the hosts, and case does not matter.
HostRecord::Stored HostRecord::Stored::parse(const kube::Json& json) {
  Stored stored{.name = json["metadata"]["name"].text(),
                .version = json["metadata"]["resourceVersion"].text()};
  for (const auto& [namespace_name, text] : json["data"].text_members()) {
    std::istringstream words(to_lower(text));
    std::set<std::string> hosts;
    for (std::string host; words >> host;) {
      hosts.insert(host == recorded_hostless ? "" : host);
    }
    if (!hosts.empty()) {
      stored.owners[namespace_name] = lines_of(hosts);
    }
  }
  return stored;
}

// The field selector lets a Role name this one ConfigMap.
HostRecord::HostRecord(kube::Client& client, const Cluster& settings,
                       std::function<void()> on_change)
    : client_(client),
      name_(record_name(settings)),
      namespaces_(settings.namespaces),
      on_change_(std::move(on_change)),
      store_(client, kube::resources::config_maps.named(name_.name), name_.namespace_name),
      selection_(store_, kube::everything(), [this] { news_.start_soon(); }) {}

const HostRecord::Stored* HostRecord::stored() const {
  return store_.find(name_.namespace_name, name_.name);
}

HostsByNamespace HostRecord::read() const {
  HostsByNamespace owners;
  if (const Stored* record = stored()) {
    for (const auto& [namespace_name, lines] : record->owners) {
      std::set<std::string>& hosts = owners[namespace_name];
      for (std::string_view rest = lines; !rest.empty();) {
        const std::string_view host = take_until(rest, '\n');
        hosts.emplace_hint(hosts.end(), host == recorded_hostless ? "" : host);
      }
    }
  }
  return owners;
}

// A record that has come to say what the last round found would change nothing in the next.
void HostRecord::on_news() {
  const bool is_echo = stored() != nullptr && !wanted_.empty() && stored()->owners == wanted_;
  if (std::exchange(health_, store_.health()) != store_.health() || !is_echo) {
    on_change_();
  }
}

void HostRecord::update(const HostsByNamespace& owners) {
  wanted_.clear();
  for (const auto& [namespace_name, hosts] : owners) {
    wanted_[namespace_name] = lines_of(hosts);
  }
  if (!call_ && !pause_.running()) {
    write();
  }
}

void HostRecord::stop() {
  wanted_.clear();
  call_.reset();
  pause_.stop();
}

void HostRecord::write() {
  static const Lines none;
  const Stored* record = stored();
  const Lines& recorded = record != nullptr ? record->owners : none;
  nlohmann::json changes;
  for (const auto& [namespace_name, hosts] : recorded) {
    if (!wanted_.contains(namespace_name) &&
        (namespaces_.empty() || std::ranges::count(namespaces_, namespace_name) > 0)) {
      changes[namespace_name] = nullptr;
    }
  }
  for (const auto& [namespace_name, hosts] : wanted_) {
    if (const auto old = recorded.find(namespace_name);
        old == recorded.end() || old->second != hosts) {
      changes[namespace_name] = hosts;
    }
  }
  if (changes.empty()) {
    wanted_.clear();
    return;
  }
  // With the version, a leader that has not seen its predecessor's last write cannot undo that.
  const bool exists = record != nullptr;
  const nlohmann::json body = {
      {"metadata", {{"name", name_.name}, {"resourceVersion", exists ? record->version : ""}}},
      {"data", changes}};
  call_ = client_.send({.verb = exists ? kube::Request::Verb::patch : kube::Request::Verb::create,
                        .resource = store_.resource(),
                        .namespace_name = name_.namespace_name,
                        .name = exists ? name_.name : "",
                        .body = kube::json_text(body)},
                       std::bind_front(&HostRecord::on_reply, this));
}

// After a success, the pause lets the watch catch up and further changes gather.
void HostRecord::on_reply(const kube::Reply& reply) {
  if (!reply.error) {
    waits_.reset();
    warned_of_.reset();
  } else if (reply.error->status != 409 &&
             std::exchange(warned_of_, reply.error->status) != reply.error->status) {
    Log().warn("cannot record the owners of hosts in the ConfigMap {}: {}", name_.text(),
               reply.error->message);
  }
  pause_.start(waits_.next());
  call_.reset();
}

}  // namespace rouse::config::ingress
