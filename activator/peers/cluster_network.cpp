#include "activator/peers/cluster_network.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "activator/peers/signing_client.h"
#include "activator/peers/wire.h"
#include "base/files/file.h"
#include "base/net/host_name.h"
#include "config/model/config.h"
#include "kube/cluster.h"
#include "kube/lease.h"
#include "kube/objects.h"

namespace rouse::activator {
namespace {

// A restarted container has the same name, and must not be taken for the holder that it was.
std::string new_identity() {
  std::random_device random;
  return fmt::format("{}_{:08x}{:08x}", host_name(), random(), random());
}

std::optional<uint16_t> admin_port_of(const kube::EndpointSlice& slice) {
  const auto port = slice.ports.size() == 1
                        ? slice.ports.begin()
                        : std::ranges::find(slice.ports, "admin", &kube::Port::name);
  return port == slice.ports.end() ? std::nullopt : std::optional(port->number);
}

PeerNetwork::Reply reply_in(HttpResponse response, bool authentic) {
  if (response.error != HttpResponse::Error::none) {
    return {.error = std::move(response.error_text)};
  }
  if (response.status == 401) {
    return {.error = "it has another admin token, or is an older version of rouse"};
  }
  if (!authentic) {
    return {.error =
                fmt::format("it answers {} without asking for the admin token", response.status)};
  }
  if (response.status != 200) {
    return {.error = fmt::format("it answers {}: {}", response.status,
                                 kube::Json::parse(response.body)["error"].text())};
  }
  return {.body = std::move(response.body)};
}

class ClusterNetwork final : public PeerNetwork {
 public:
  ClusterNetwork(kube::Cluster& cluster, HttpClient& http, const config::Config& config)
      : client_(cluster.client.loop(), http, read_token_file(*config.admin.token_file)),
        service_(config.cluster.peers->service),
        identity_(new_identity()),
        slices_(cluster.watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                           service_.namespace_name),
                service_.namespace_name, {{kube::EndpointSlice::service_label, service_.name}},
                [this] { callbacks().on_members_change(); }),
        lease_(cluster.client, service_.namespace_name, service_.name, identity_,
               [this] { callbacks().on_lease_change(); }, {}) {}

  [[nodiscard]] const std::string& identity() const override { return identity_; }
  [[nodiscard]] std::string directory() const override { return "Service " + service_.text(); }

  // Every endpoint counts: one that is not ready yet, or is terminating, may still have requests.
  [[nodiscard]] std::set<SocketAddress> members() const override {
    std::set<SocketAddress> members;
    for (const kube::EndpointSlice* slice : slices_.objects()) {
      const std::optional<uint16_t> port = admin_port_of(*slice);
      for (const auto& endpoint : slice->endpoints) {
        if (port) {
          members.insert({.ip = endpoint.ip, .port = *port});
        }
      }
    }
    return members;
  }

  [[nodiscard]] std::string doubt_of_members() const override {
    const kube::Watch::Health& health = slices_.watch().health();
    if (health.synced && !health.error) {
      return {};
    }
    return "the other replicas are not known" +
           (health.error ? ": " + health.error->message : " yet");
  }

  Call send(const SocketAddress& member, std::string body, Duration limit,
            OnReply on_reply) override {
    return client_.send(
        {.authority = member.text(),
         .target = std::string(wire::exchange_path),
         .only_there = true},
        {.method = "POST",
         .headers = {"Content-Type: application/json", "User-Agent: rouse", "Expect:"},
         .body = std::move(body),
         .connect_timeout = timeout,
         .timeout = limit,
         .response_limit = wire::longest_message},
        [on_reply = std::move(on_reply)](HttpResponse response, bool authentic) {
          on_reply(reply_in(std::move(response), authentic));
        });
  }
  void set_token(std::string token) override { client_.set_token(std::move(token)); }

  [[nodiscard]] bool holds_lease() const override { return lease_.held(); }
  [[nodiscard]] std::string lease_holder() const override {
    const std::string holder = lease_.holder();
    return holder.substr(0, holder.rfind('_'));
  }
  void release_lease() override { lease_.release(); }
  [[nodiscard]] bool releasing_lease() const override { return lease_.releasing(); }

 private:
  SigningClient client_;
  config::ObjectName service_;
  std::string identity_;
  kube::Store<kube::EndpointSlice>::Selection slices_;
  kube::Lease lease_;
};

}  // namespace

std::unique_ptr<PeerNetwork> make_cluster_network(kube::Cluster& cluster, HttpClient& http,
                                                  const config::Config& config) {
  return std::make_unique<ClusterNetwork>(cluster, http, config);
}

}  // namespace rouse::activator
