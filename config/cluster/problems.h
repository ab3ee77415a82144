#pragma once

#include <compare>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "kube/events.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

kube::Reference reference_to(const kube::Ingress& ingress);
kube::Reference reference_to(const kube::Service& service);

struct Problem {
  std::string_view reason;  // Of its Event; a literal.
  std::string message;

  auto operator<=>(const Problem&) const = default;
};

// What is wrong with tenants' objects, each thing once.
class Problems {
 public:
  struct OfObject {
    kube::Reference object;
    std::set<Problem> problems;
  };

  Problems() = default;
  explicit Problems(size_t most_of_an_object) : most_of_an_object_(most_of_an_object) {}

  // Past the limit, an object still gets the first problem of each reason.
  void add(const kube::Reference& object, std::string_view reason, std::string message);
  void add(const kube::Ingress& ingress, std::string_view reason, std::string message);

  void forget_namespace(std::string_view name);

  // Those that `other` has too.
  [[nodiscard]] Problems shared_with(const Problems& other) const;
  [[nodiscard]] size_t size() const;
  [[nodiscard]] bool has(const std::string& uid, const Problem& problem) const;
  [[nodiscard]] bool has_reason(const std::string& uid, std::string_view reason) const;
  [[nodiscard]] const std::map<std::string, OfObject>& by_uid() const { return by_uid_; }

 private:
  size_t most_of_an_object_ = 10;
  std::map<std::string, OfObject> by_uid_;
};

}  // namespace rouse::config
