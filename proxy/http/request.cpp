#include "proxy/http/request.h"

#include <fmt/core.h>

#include "base/text/url_path.h"

namespace rouse::proxy {

bool Request::canonicalize_path() {
  std::string storage;
  const auto canonical = normalize_path(head.path(), storage);
  if (canonical && !storage.empty()) {
    paths_ = std::make_unique<Paths>(head.path(), *canonical);
  }
  return canonical && head.target.find('#') == Text::npos;
}

void Request::rewrite_target(Text target) {
  if (!paths_) {
    paths_ = std::make_unique<Paths>(head.path(), head.path());
  }
  head.target = std::move(target);
}

bool Request::is_idempotent() const {
  const std::string_view method = head.method;
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE" ||
         method == "PUT" || method == "DELETE";
}

std::string Request::describe() const {
  if (head.method.empty()) {
    return fmt::format("a {} from {}", is_tunnel() ? "tunnel" : "request", client.text());
  }
  return fmt::format("{} {} from {}", std::string_view(head.method).substr(0, 32),
                     path_as_sent().substr(0, 256), client.text());
}

}  // namespace rouse::proxy
