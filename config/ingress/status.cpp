#include "config/ingress/status.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/log/log.h"
#include "kube/json_text.h"

namespace rouse::config::ingress {
namespace {

// An Ingress that needed no write for this long is not being fought over.
constexpr Duration status_truce = 2min;

std::string status_patch(const std::string& version, std::span<const std::string> addresses) {
  nlohmann::json entries = nlohmann::json::array();
  for (const std::string& address : addresses) {
    entries.push_back({{Ip::parse(address) ? "ip" : "hostname", address}});
  }
  return kube::json_text({{"metadata", {{"resourceVersion", version}}},
                          {"status", {{"loadBalancer", {{"ingress", entries}}}}}});
}

}  // namespace

void StatusWriter::update(std::vector<std::string> addresses, const Standings& own,
                          std::span<const kube::Ingress* const> all) {
  addresses_ = std::move(addresses);
  writes_.clear();
  const std::hash<std::string> hash;
  const std::vector<size_t> earlier = std::exchange(claimed_, {});
  for (const auto& [ingress, standing] : own) {
    claimed_.push_back(hash(ingress->uid));
    if (standing == Standing::served && ingress->addresses != addresses_) {
      plan(*ingress, false);
    } else if (standing == Standing::not_served &&
               std::ranges::find_first_of(ingress->addresses, addresses_) !=
                   ingress->addresses.end()) {
      plan(*ingress, true);
    }
  }
  for (const kube::Ingress* ingress : all) {
    if (!own.contains(ingress) && !addresses_.empty() && ingress->addresses == addresses_ &&
        std::ranges::binary_search(earlier, hash(ingress->uid))) {
      claimed_.push_back(hash(ingress->uid));
      plan(*ingress, true);
    }
  }
  std::ranges::sort(claimed_);
  const Instant calm_since = client_.loop().now() - status_truce;
  std::erase_if(paces_, [&](const auto& entry) {
    return entry.second.not_before < calm_since && !writes_.contains(entry.first);
  });
  write_next();
}

void StatusWriter::stop() {
  writes_.clear();
  claimed_.clear();
  paces_.clear();
  call_.reset();
  timer_.stop();
}

void StatusWriter::plan(const kube::Ingress& ingress, bool clears) {
  if (paces_[ingress.uid].overtaken != ingress.version) {
    writes_[ingress.uid] = {
        .ingress = {.namespace_name = ingress.namespace_name, .name = ingress.name},
        .version = ingress.version,
        .clears = clears};
  }
}

Instant StatusWriter::due_at(const std::string& uid, const Write& write) const {
  Instant due = paces_.at(uid).not_before;
  for (const std::string& scope : {std::string(), write.ingress.namespace_name}) {
    if (const auto failure = failures_.find(scope); failure != failures_.end()) {
      due = std::max(due, failure->second.not_before);
    }
  }
  return due;
}

void StatusWriter::write_next() {
  if (call_ || writes_.empty()) {
    return;
  }
  const auto due = [this](const auto& write) { return due_at(write.first, write.second); };
  const Instant now = client_.loop().now();
  const auto next =
      std::ranges::find_if(writes_, [&](const auto& write) { return due(write) <= now; });
  if (next == writes_.end()) {
    timer_.start_at(due(*std::ranges::min_element(writes_, {}, due)));
    return;
  }
  const auto& [uid, write] = *next;
  Pace& pace = paces_.at(uid);
  if (now > pace.not_before + status_truce) {
    pace.waits.reset();
  }
  pace.not_before = now + pace.waits.next();
  call_ = client_.send(
      {.verb = kube::Request::Verb::patch,
       .resource = kube::resources::ingresses,
       .namespace_name = write.ingress.namespace_name,
       .name = write.ingress.name,
       .subresource = "status",
       .body = status_patch(write.version,
                            std::span(addresses_).first(write.clears ? 0 : addresses_.size()))},
      [this, sent = *next](const kube::Reply& reply) { on_reply(sent.first, sent.second, reply); });
}

void StatusWriter::on_reply(const std::string& uid, const Write& sent, const kube::Reply& reply) {
  const std::string& namespace_name = sent.ingress.namespace_name;
  if (!reply.error || reply.error->status == 404 || reply.error->status == 409) {
    // The watch will bring what has become of it.
    if (const auto write = writes_.find(uid);
        write != writes_.end() && write->second.version == sent.version) {
      paces_.at(uid).overtaken = sent.version;
      writes_.erase(write);
    }
    failures_.erase("");
    failures_.erase(namespace_name);
  } else {
    if (std::exchange(warned_of_, reply.error->status) != reply.error->status) {
      Log().warn("cannot write the status of Ingresses: {}", reply.error->message);
    }
    Pace& failure = failures_[reply.error->refusal() ? namespace_name : ""];
    failure.not_before = client_.loop().now() +
                         std::max(failure.waits.next(), reply.error->retry_after.value_or(0s));
  }
  call_.reset();
  write_next();
}

}  // namespace rouse::config::ingress
