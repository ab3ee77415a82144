#include "kube/request.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "base/text/url_path.h"
#include "kube/json_text.h"

namespace rouse::kube {

std::string Request::target() const {
  if (kubelet) {
    return '/' + subresource + path;
  }
  std::string target = resource.group.empty() ? "/api" : "/apis";
  const std::string scope = namespace_name.empty() ? "" : "namespaces";
  for (const std::string& segment : {resource.group, resource.version, scope, namespace_name,
                                     resource.plural, name, subresource}) {
    if (!segment.empty()) {
      target += '/' + percent_encode(segment);
    }
  }
  target += path;
  char separator = '?';
  for (const auto& [key, value] : query) {
    if (!value.empty()) {
      target += std::exchange(separator, '&') + key + '=' + percent_encode(value);
    }
  }
  return target;
}

std::string Request::text() const {
  constexpr std::array verbs{"get", "list", "watch", "patch", "create", "delete", "patch"};
  if (resource.plural.empty()) {
    return "get " + target();
  }
  return fmt::format(R"({} {}{}{} in API group "{}" {})", verbs.at(static_cast<size_t>(verb)),
                     resource.plural, subresource.empty() ? "" : "/", subresource, resource.group,
                     namespace_name.empty() ? "at the cluster scope"
                                            : fmt::format(R"(in namespace "{}")", namespace_name));
}

std::string annotation_patch(const std::string& uid,
                             const std::map<std::string, std::string>& annotations) {
  nlohmann::json metadata;
  if (!uid.empty()) {
    metadata["uid"] = uid;
  }
  for (const auto& [key, value] : annotations) {
    metadata["annotations"][key] = value.empty() ? nlohmann::json() : nlohmann::json(value);
  }
  return json_text({{"metadata", metadata}});
}

Error explain(const Request& request, int status, const std::string& message) {
  if (request.kubelet) {
    return {.status = status,
            .message = status == 403 ? "rouse lacks the RBAC right to " + request.text()
                                     : fmt::format("the kubelet at {} answered {}",
                                                   request.kubelet->text(), status)};
  }
  if (status == 401) {
    return {.status = status, .message = "the API server does not accept rouse's credentials"};
  }
  // Admission control says 403 too, with a reason of its own that no Role would cure.
  const size_t lacks = message.find(" cannot ");
  const size_t user = message.find("User \"");
  if (status == 403 && user < lacks && lacks != std::string::npos) {
    const size_t name = user + std::string_view("User ").size();
    return {.status = status,
            .message = fmt::format("rouse (user {}) lacks the RBAC right to {}",
                                   message.substr(name, lacks - name), request.text())};
  }
  return {.status = status,
          .message = fmt::format("cannot {}: the API server answered {}{}{}", request.text(),
                                 status, message.empty() ? "" : ": ", message)};
}

}  // namespace rouse::kube
