#include "config/ingress/nginx/locations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/text.h"
#include "config/diagnostics.h"
#include "config/ingress/challenges.h"
#include "config/ingress/nginx/paths.h"

namespace rouse::config::ingress::nginx {
namespace {

std::string start_of(const Route& route) {
  return to_lower(route.regex.empty() ? route.path : literal_start(route.regex));
}

class LocationAdder {
 public:
  LocationAdder(const std::string& host, const Server& server, const Profiles& profiles,
                Ledger& ledger, Problems& problems)
      : host_(host), server_(server), profiles_(profiles), ledger_(ledger), problems_(problems) {}

  void run() {
    gather();
    for (Entry& entry : entries_) {
      if (entry.location->nested && !is_confined(entry)) {
        handle_wider_reach(entry);
      }
    }
    std::erase_if(entries_, [](const Entry& entry) { return entry.is_left_out; });
    for (Entry& entry : entries_) {
      choose_backend(entry);
    }
    // A rewrite may lead to any of the others, so they come before it.
    enter(false);
    for (size_t index = 0; index < entries_.size(); ++index) {
      if (entries_[index].location->options.rewrite) {
        follow_rewrite(index);
      }
    }
    enter(true);
  }

 private:
  struct Entry {
    const Location* location;
    Grant grant;
    std::set<const kube::Ingress*> authors;
    bool is_left_out = false;
  };

  // From the last to the first, which thus wins if two match alike.
  void enter(bool before_paths) {
    for (size_t index = entries_.size(); index-- > 0;) {
      if (const Entry& entry = entries_[index]; entry.location->before_paths == before_paths) {
        if (before_paths) {
          remove_exact_paths_under(entry.grant.route);
        }
        ledger_.replace(entry.grant);
      }
    }
  }

  void gather() {
    for (const kube::Ingress* ingress : server_.ingresses) {
      for (const Location& location : profiles_.of(*ingress).host_wide.locations) {
        // Several Ingresses of a chart often have the same snippet.
        const auto same = std::ranges::find_if(
            entries_, [&location](const Entry& entry) { return *entry.location == location; });
        if (same != entries_.end()) {
          same->authors.insert(ingress);
          continue;
        }
        if (entries_.size() == most_locations_of_a_host) {
          close_paths("TooMany", fmt::format("its snippets have over {} locations and rewrites",
                                             most_locations_of_a_host));
          return;
        }
        entries_.push_back(
            {.location = &location, .grant = grant_for(*ingress, location), .authors = {ingress}});
      }
    }
  }

  [[nodiscard]] Grant grant_for(const kube::Ingress& ingress, const Location& location) const {
    Grant grant{.route = location.match, .ingress = &ingress};
    grant.route.host = host_;
    // In written order, and before the patterns of paths, which have no rank.
    if (!location.match.regex.empty()) {
      grant.route.rank = static_cast<uint16_t>(
          ((location.before_paths ? 3 : 2) * most_locations_of_a_host) - entries_.size());
    } else if (location.before_patterns && server_.has_patterns) {
      grant.route.rank = 1;
    }
    RouteOptions& options = grant.route.options.edit();
    options = location.options;
    inherit_headers(options.response_headers,
                    server_.options_for(profiles_.of(ingress))->response_headers);
    // It lacks the guards of the paths, so a request that a redirect lets pass must end here too.
    options.fixed_status = options.fixed_status.value_or(404);
    return grant;
  }

  // Whether nothing that it matches goes by another Ingress's path.
  bool is_confined(const Entry& entry) {
    const std::string start = start_of(entry.grant.route);
    size_t own = 0;
    size_t foreign = 0;
    for (const Grant* path : ledger_.of_host(host_)) {
      const std::string other = start_of(path->route);
      const bool is_own = entry.authors.contains(path->ingress);
      if (start.starts_with(other)) {
        size_t& longest = is_own ? own : foreign;
        longest = std::max(longest, other.size());
      } else if (!is_own && other.starts_with(start) && !is_challenge(path->route.path)) {
        return false;
      }
    }
    return foreign == 0 || own > foreign;
  }

  // A refusal may reach too far. Any other answer would take the place of a neighbour's.
  void handle_wider_reach(Entry& entry) {
    entry.is_left_out = entry.location->options.fixed_status.value_or(0) < 400;
    for (const kube::Ingress* author : entry.authors) {
      problems_.add(*author, entry.is_left_out ? "NotServed" : "NoEffect",
                    fmt::format("{}configuration-snippet: a location or rewrite also covers other "
                                "Ingresses' paths of {}, {}",
                                kube::nginx_annotation_prefix, quote(host_),
                                entry.is_left_out ? "so its own paths there are not served"
                                                  : "and refuses those requests too"));
    }
    for (Grant* path : ledger_.of_host(host_)) {
      if (entry.is_left_out && entry.authors.contains(path->ingress)) {
        path->close();
      }
    }
  }

  // No request gets there, but the Service's guards apply. If all paths of its Ingress are closed,
  // so is the entry.
  void choose_backend(Entry& entry) {
    const kube::Ingress& author = *entry.grant.ingress;
    const Profile& profile = profiles_.of(author);
    bool is_closed = !profile.faults.empty() || !server_.why_closed(author, profile).empty();
    for (const Grant* path : ledger_.of_host(host_)) {
      if (!entry.authors.contains(path->ingress) || is_challenge(path->route.path)) {
        continue;
      }
      if (path->backend != nullptr) {
        entry.grant.ingress = path->ingress;
        entry.grant.backend = path->backend;
        return;
      }
      is_closed = true;
    }
    entry.grant.backend = &no_service;
    if (is_closed) {
      entry.grant.close();
    }
  }

  // The request goes on by the route of its new path, with that route's guards.
  void follow_rewrite(size_t index) {
    Grant& grant = entries_[index].grant;
    const Template& target = *entries_[index].location->options.rewrite->path;
    const std::string_view written = target.parts.front().text;
    const std::string_view path = written.substr(0, written.find('?'));
    const Grant* next = ledger_.route_of(host_, path);
    const bool is_rewritten_again = std::any_of(
        entries_.begin() + static_cast<std::ptrdiff_t>(index) + 1, entries_.end(),
        [&](const Entry& later) {
          return later.location->before_paths && ledger_.matches(later.grant.route, path);
        });
    if (next == nullptr || next->backend == nullptr || grant.backend == nullptr) {
      grant.close();
      return;
    }
    const std::optional<Rewrite>& further = next->route.options->rewrite;
    if (is_rewritten_again || (further && further->path) || !next->route.methods.empty() ||
        !next->route.query.empty() || !next->route.models.empty()) {
      problems_.add(*grant.ingress, "NoEffect",
                    fmt::format("{}server-snippet: what is rewritten to {} gets 404, since rouse "
                                "rewrites and routes a request only once",
                                kube::nginx_annotation_prefix, quote(path)));
      grant.close();
      return;
    }
    Grant followed = *next;
    followed.route = grant.route;
    followed.route.options = next->route.options;
    followed.route.options.edit().rewrite = {.path = target,
                                             .host = further ? further->host : std::nullopt};
    grant = std::move(followed);
  }

  // The route table would prefer them to any pattern.
  void remove_exact_paths_under(const Route& rule) {
    for (const Grant* each : ledger_.of_host(host_)) {
      const Route& route = each->route;
      if (route.exact && !is_challenge(route.path) && ledger_.matches(rule, route.path)) {
        ledger_.remove(route);
      }
    }
  }

  void close_paths(std::string_view reason, std::string_view why) {
    for (Grant* path : ledger_.of_host(host_)) {
      path->close();
    }
    for (const kube::Ingress* ingress : server_.ingresses) {
      problems_.add(*ingress, reason, fmt::format("{} is not served: {}", quote(host_), why));
    }
  }

  const std::string& host_;
  const Server& server_;
  const Profiles& profiles_;
  Ledger& ledger_;
  Problems& problems_;
  std::vector<Entry> entries_;
};

}  // namespace

void add_locations(const std::string& host, const Server& server, const Profiles& profiles,
                   Ledger& ledger, Problems& problems) {
  if (server.has_locations) {
    LocationAdder(host, server, profiles, ledger, problems).run();
  }
}

}  // namespace rouse::config::ingress::nginx
