#include "proxy/http/request.h"

#include <fmt/core.h>

#include "base/text/url_path.h"
#include "config/model/listener.h"

namespace rouse::proxy {

bool Request::canonicalize_path() {
  std::string storage;
  const auto canonical = normalize_path(head.path(), storage);
  if (canonical && !storage.empty()) {
    original_ = std::make_unique<Original>(head, *canonical);
  }
  return canonical && head.target.find('#') == Text::npos;
}

void Request::rewrite_target(Text target) {
  keep_original();
  head.target = std::move(target);
}

void Request::rewrite_authority(Text authority) {
  keep_original();
  head.authority = std::move(authority);
}

void Request::set_captures(std::span<const std::string_view> captures) {
  const char* path = path_as_sent().data();
  keep_original();
  for (size_t place = 0; const std::string_view text : captures) {
    original_->captures.at(place++) = {
        .start = static_cast<uint32_t>(text.empty() ? 0 : text.data() - path),
        .size = static_cast<uint32_t>(text.size())};
  }
}

std::string_view Request::capture(size_t number) const {
  if (!original_ || number < 1 || number > original_->captures.size()) {
    return {};
  }
  const auto [start, size] = original_->captures.at(number - 1);
  return target_as_sent().substr(start, size);
}

void Request::keep_original() {
  if (!original_) {
    original_ = std::make_unique<Original>(head, head.path());
  }
}

bool Request::came_to_gateway() const {
  return connection.listener != nullptr && !connection.listener->gateway_port.empty();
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
