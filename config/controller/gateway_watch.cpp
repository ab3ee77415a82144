#include "config/controller/gateway_watch.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/log/log.h"
#include "config/controller/watch_health.h"

namespace rouse::config {
namespace {

constexpr std::array gateway_cluster_kinds{gateway::Kind::gateway_class};
constexpr std::array gateway_namespaced_kinds{
    gateway::Kind::gateway,           gateway::Kind::http_route, gateway::Kind::grpc_route,
    gateway::Kind::tls_route,         gateway::Kind::tcp_route,  gateway::Kind::reference_grant,
    gateway::Kind::backend_tls_policy};

// The objects of one kind, in one namespace or in all.
class GatewayFeed : NonCopyable {
 public:
  struct Source {
    kube::Client& client;
    kube::Resource resource;
    std::string namespace_name;
    std::function<void()> on_change;
  };

  virtual ~GatewayFeed() = default;

  [[nodiscard]] virtual const kube::Watch& watch() const = 0;
  virtual void add_to(gateway::Objects& objects) const = 0;
};

template <typename Stored, auto List>
class GatewayFeedOf final : public GatewayFeed {
 public:
  explicit GatewayFeedOf(const Source& source)
      : store_(source.client, source.resource, source.namespace_name),
        all_(store_, kube::everything(), source.on_change) {}

  [[nodiscard]] const kube::Watch& watch() const override { return store_; }
  void add_to(gateway::Objects& objects) const override {
    std::ranges::copy(all_.objects(), std::back_inserter(objects.*List));
  }

 private:
  kube::Store<Stored> store_;
  kube::Store<Stored>::Selection all_;
};

template <gateway::Kind RouteKind>
using GatewayRouteFeed = GatewayFeedOf<gateway::RouteOfKind<RouteKind>, &gateway::Objects::routes>;

std::unique_ptr<GatewayFeed> open_gateway_feed(gateway::Kind kind,
                                               const GatewayFeed::Source& source) {
  using gateway::Kind;
  using gateway::Objects;
  switch (kind) {
    case Kind::gateway_class:
      return std::make_unique<GatewayFeedOf<gateway::GatewayClass, &Objects::classes>>(source);
    case Kind::gateway:
      return std::make_unique<GatewayFeedOf<gateway::Gateway, &Objects::gateways>>(source);
    case Kind::http_route:
      return std::make_unique<GatewayRouteFeed<Kind::http_route>>(source);
    case Kind::grpc_route:
      return std::make_unique<GatewayRouteFeed<Kind::grpc_route>>(source);
    case Kind::tls_route:
      return std::make_unique<GatewayRouteFeed<Kind::tls_route>>(source);
    case Kind::tcp_route:
      return std::make_unique<GatewayRouteFeed<Kind::tcp_route>>(source);
    case Kind::reference_grant:
      return std::make_unique<GatewayFeedOf<gateway::ReferenceGrant, &Objects::grants>>(source);
    case Kind::backend_tls_policy:
      break;
  }
  return std::make_unique<GatewayFeedOf<gateway::BackendTlsPolicy, &Objects::tls_policies>>(source);
}

}  // namespace

// It counts only once all of its kinds have been listed. Without its policies a request would go
// to a backend in the clear, and without its routes it could fall to one that has no guards.
struct GatewayWatch::Scope {
  struct Feeds {
    std::unique_ptr<GatewayFeed> listed;
    std::unique_ptr<GatewayFeed> coming;  // Of a new kind or version.
  };

  // Tells whether every watch has listed or been refused.
  bool follow(const GatewayWatch& owner) {
    bool all_answered = true;
    bool all_listed = true;
    std::string first_refusal;
    for (const gateway::Kind kind : kinds) {
      if (const kube::Watch* watch = follow(owner, kind)) {
        all_answered = all_answered && has_answered(*watch);
        all_listed = all_listed && watch->health().listed;
        first_refusal = first_refusal.empty() ? refusal_of(*watch) : first_refusal;
      }
    }
    if (all_answered && is_news(refusal, first_refusal)) {
      Log().error("cannot follow Gateway API: {}", refusal);
    }
    counts = counts || all_listed;
    return all_answered;
  }

  // Returns the kind's newest watch, or null if the cluster lacks the kind.
  const kube::Watch* follow(const GatewayWatch& owner, gateway::Kind kind) {
    kube::Resource resource = gateway::resource_of(kind);
    resource.version = owner.version_of(kind);
    if (resource.version.empty()) {
      feeds.erase(kind);
      return nullptr;
    }
    const auto fits = [&resource](const std::unique_ptr<GatewayFeed>& feed) {
      return feed && feed->watch().wanted().version == resource.version;
    };
    auto& [listed, coming] = feeds[kind];
    if (fits(listed)) {
      coming.reset();
    } else if (!fits(coming)) {
      coming = open_gateway_feed(kind, {owner.client_, resource, namespace_name, owner.on_change_});
    } else if (coming->watch().health().listed) {
      listed = std::exchange(coming, nullptr);
    }
    return &(coming ? coming : listed)->watch();
  }

  void add_to(gateway::Objects& objects) const {
    for (const auto& [kind, each] : feeds) {
      if (counts && each.listed) {
        each.listed->add_to(objects);
      }
    }
  }

  void close() {
    feeds.clear();
    counts = false;
  }

  std::string namespace_name;
  std::span<const gateway::Kind> kinds;
  std::map<gateway::Kind, Feeds> feeds;
  bool counts = false;
  std::string refusal;  // As last logged.
};

GatewayWatch::GatewayWatch(kube::Cluster& cluster, const std::set<std::string>& scopes,
                           std::function<void()> on_change)
    : client_(cluster.client),
      on_change_(std::move(on_change)),
      writer_(cluster.client, cluster.events) {
  scopes_.push_back({.kinds = gateway_cluster_kinds});
  for (const std::string& name : scopes) {
    scopes_.push_back({.namespace_name = name, .kinds = gateway_namespaced_kinds});
  }
  follow_definitions();
}

GatewayWatch::~GatewayWatch() = default;

bool GatewayWatch::fill(Snapshot& snapshot, const NamespaceWatch& namespaces) {
  objects_ = {};
  bool all_answered = follow_definitions();
  if (!is_installed()) {
    if (std::exchange(serving_, false)) {
      Log().warn("the cluster no longer has Gateway API");
    }
    std::ranges::for_each(scopes_, &Scope::close);
    return all_answered;
  }
  for (Scope& scope : scopes_) {
    all_answered = scope.follow(*this) && all_answered;
  }
  // From a part of the objects, rouse would write wrong statuses.
  if (!serving_ && !all_answered) {
    return false;
  }
  if (!std::exchange(serving_, true)) {
    Log().info("the cluster has Gateway API");
  }
  for (const Scope& scope : scopes_) {
    scope.add_to(objects_);
  }
  objects_.namespace_labels = namespaces.labels();
  snapshot.gateway_api = &objects_;
  return true;
}

// Tells whether every watch has listed or been refused.
bool GatewayWatch::follow_definitions() {
  const auto follow = [this](gateway::Kind kind) {
    definitions_.try_emplace(kind, client_, gateway::resource_of(kind), on_change_);
  };
  follow(gateway::Kind::gateway_class);
  if (version_of(gateway::Kind::gateway_class).empty()) {
    definitions_.erase(definitions_.upper_bound(gateway::Kind::gateway_class), definitions_.end());
  } else {
    std::ranges::for_each(gateway_namespaced_kinds, follow);
  }
  std::string refusal;
  for (const auto& [kind, definition] : definitions_) {
    if (!has_answered(definition.watch())) {
      return false;
    }
    refusal = refusal.empty() ? refusal_of(definition.watch()) : refusal;
  }
  if (is_news(refusal_, refusal)) {
    Log().warn("cannot tell whether the cluster has Gateway API: {}", refusal_);
  }
  return true;
}

// And it is known which of its kinds the cluster has.
bool GatewayWatch::is_installed() const {
  return !version_of(gateway::Kind::gateway_class).empty() &&
         std::ranges::all_of(
             definitions_, [](const auto& entry) { return entry.second.watch().health().listed; });
}

// Empty if the cluster has none that rouse reads.
std::string GatewayWatch::version_of(gateway::Kind kind) const {
  const kube::DefinitionWatch& definition = definitions_.at(kind);
  if (definition.serves("v1")) {
    return "v1";
  }
  // Older releases have the same fields under this name.
  return kind == gateway::Kind::reference_grant && definition.serves("v1beta1") ? "v1beta1" : "";
}

}  // namespace rouse::config
