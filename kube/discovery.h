#pragma once

#include <deque>
#include <functional>
#include <string>
#include <variant>

#include "kube/client.h"

namespace rouse::kube {

// Finds the version and the plural of a resource, which may be named as kubectl allows: by its
// plural, its singular, its kind or a short name. It calls back once, and the callback may destroy
// it.
class Discovery : NonCopyable {
 public:
  using Result = std::variant<Resource, Error>;

  Discovery(Client& client, Resource wanted, std::function<void(Result)> on_done);

 private:
  void on_group(const Reply& reply);
  void try_next_version();
  void on_version(const Reply& reply);
  void finish(Result result);

  Client& client_;
  Resource wanted_;
  std::function<void(Result)> on_done_;
  std::deque<std::string> versions_;
  Client::Call call_;
};

}  // namespace rouse::kube
