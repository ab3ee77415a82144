#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "config/cluster/snapshot.h"
#include "config/model/fwd.h"

namespace rouse::config::ingress {

// "*.b.c" for "a.b.c". A wildcard, and a name of one label, have none and give themselves.
std::string wildcard_over(const std::string& host);

// Kubernetes takes 1 MiB in a ConfigMap, and stores each key a second time beside that.
inline constexpr size_t most_recorded_bytes = size_t{750} << 10;

// Leaves out what does not fit in the record, from the namespaces that take the most, so that no
// tenant can crowd another out. Gives those that lost any.
std::set<std::string> fit_into_record(HostsByNamespace& owners);

// Who may route which host. A host is a name, a wildcard, or empty for all that nothing else takes.
class Hosts {
 public:
  struct Claim {
    std::string host;
    std::string namespace_name;
  };

  // The namespaces that route a host, the oldest first. The file stands as an empty name.
  using Routers = std::unordered_map<std::string, std::vector<std::string>>;

  explicit Hosts(const Config& config) { configure(config); }

  // From the next assign() on.
  void configure(const Config& config);

  // Replaces all claims, which come the oldest first. A namespace keeps a host for as long as it
  // claims it, or an old Ingress could be edited to take any younger one's. What is `recorded` goes
  // before what this peer remembers, so that all peers agree.
  void assign(const std::vector<Claim>& claims, const HostsByNamespace& recorded);
  // Frees all but owners(), until the next assign().
  void end_round() { routers_.clear(); }
  // The hosts that one namespace has to itself, as of the last assign().
  [[nodiscard]] const HostsByNamespace& owners() const { return owners_; }
  // If nobody has claimed the routes without a host, they count as that namespace's until the next
  // assign().
  void lend_hostless(const std::string& namespace_name);

  [[nodiscard]] bool routes(const std::string& namespace_name, const std::string& host) const;
  // Whether a claim of that namespace would be granted.
  [[nodiscard]] bool could_claim(const std::string& namespace_name, const std::string& host) const;
  // Whether requests for `host` go by that namespace's routes, or by nobody's.
  [[nodiscard]] bool is_open_to(const std::string& namespace_name, const std::string& host) const;
  // For someone who cannot have it: "belongs to another namespace".
  [[nodiscard]] std::string why_taken(const std::string& host) const;
  [[nodiscard]] const Routers& routers() const { return routers_; }

 private:
  [[nodiscard]] bool is_shared(const std::string& host) const;
  [[nodiscard]] Routers::const_iterator find_deciding(const std::string& host) const;
  void admit_owners(const std::vector<Claim>& claims, const HostsByNamespace& owners);
  void admit(const Claim& claim);

  std::set<std::string> shared_;
  Routers of_file_;
  Routers routers_;
  HostsByNamespace owners_;
};

}  // namespace rouse::config::ingress
