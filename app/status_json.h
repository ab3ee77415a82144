#pragma once

#include <span>
#include <string_view>

#include "activator/status.h"
#include "proxy/local_response.h"

// The bodies of the admin API.
namespace rouse::app {

proxy::LocalResponse json_service(const activator::Status& status);
proxy::LocalResponse json_services(std::span<const activator::Status> statuses);
proxy::LocalResponse json_error(unsigned status, std::string_view message);

}  // namespace rouse::app
