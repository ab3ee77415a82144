#pragma once

#include <algorithm>
#include <string_view>

#include "base/text/text.h"
#include "kube/ingress_objects.h"

// ACME's HTTP-01 challenges. For each, cert-manager routes one path to a solver for a minute or so,
// by an Ingress of its own or by editing the app's. That must change nothing else.
namespace rouse::config::ingress {

// Whether it is the path of one token.
inline bool is_challenge(std::string_view path) {
  constexpr std::string_view folder = "/.well-known/acme-challenge/";
  return path.starts_with(folder) && path.size() > folder.size() &&
         std::ranges::all_of(path.substr(folder.size()),
                             [](char c) { return is_alphanumeric(c) || c == '-' || c == '_'; });
}

// Such a rule claims no host, and its host's other requests go where they went before.
inline bool has_only_challenges(const kube::Ingress::Rule& rule) {
  return !rule.host.empty() && !rule.host.starts_with('*') && !rule.paths.empty() &&
         std::ranges::all_of(rule.paths, is_challenge, &kube::Ingress::Path::path);
}

// Whether it surely leads to a solver, and not to the app, which its Ingress may be guarding.
inline bool is_for_a_solver(std::string_view path, std::string_view service) {
  return is_challenge(path) && service.starts_with("cm-acme-http-solver-");
}

inline bool leads_to_cert_manager(const kube::Ingress::Path& path) {
  return is_for_a_solver(path.path, path.backend.service);
}

inline bool leads_only_to_solvers(const kube::Ingress& ingress) {
  return !ingress.default_backend &&
         std::ranges::all_of(ingress.rules, [](const kube::Ingress::Rule& rule) {
           return std::ranges::all_of(rule.paths, leads_to_cert_manager);
         });
}

}  // namespace rouse::config::ingress
