#pragma once

#include <functional>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/model/service.h"

namespace rouse::config {

// Keeps of a Service only the members in which it differs from the usual one. A Service takes
// nearly 2 KiB, of which annotations seldom change more than a tenth.
class SparseService {
 public:
  SparseService(const Service& service, SharedValue<Service> usual);

  [[nodiscard]] Service whole() const;

 private:
  SharedValue<Service> usual_;
  std::vector<std::function<void(Service&)>> changes_;
};

}  // namespace rouse::config
