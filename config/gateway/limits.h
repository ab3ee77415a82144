#pragma once

#include <cstddef>

// What one namespace may ask of a translation. Its oldest objects are served first.
namespace rouse::config::gateway {

inline constexpr size_t most_listeners_of_a_namespace = 1000;
inline constexpr size_t most_certificate_refs_of_a_namespace = 2000;
inline constexpr size_t most_selector_requirements = 32;
// Each pair of a `from` and a `to` is one.
inline constexpr size_t most_grants_of_a_namespace = 20'000;

// Of a route's hostnames with its Gateways' listeners.
inline constexpr size_t most_comparisons_of_a_namespace = 500'000;
// Each match makes one for each hostname on each listener, and one more for so many bytes.
inline constexpr size_t most_entries_of_a_namespace = 20'000;
inline constexpr size_t bytes_of_an_entry = 512;

}  // namespace rouse::config::gateway
