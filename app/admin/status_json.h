#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "activator/drivers/local/output_history.h"
#include "activator/status/sight.h"
#include "app/admin/inbound_routes.h"
#include "certs/acme/status.h"
#include "proxy/http/local_response.h"

// The bodies of the admin API.
namespace rouse::app {

using Reply = std::function<void(proxy::LocalResponse)>;

// What a backend has printed may hold anything, so not everyone may read it.
enum class BackendOutput : uint8_t { shown, withheld };

enum class Detail : uint8_t { full, brief };

proxy::LocalResponse json_service(const activator::Status& status, BackendOutput output);
// For the list: on one line, and without the recent wakes.
std::string json_list_entry(const activator::Status& status, BackendOutput output, Detail detail);
std::string json_replicas(const std::vector<activator::PeerStatus>& peers, BackendOutput output);
// `span` is a place in history_spans.
proxy::LocalResponse json_history(const activator::Status& status,
                                  const activator::History& history, size_t span,
                                  BackendOutput output);
proxy::LocalResponse json_routes(const std::vector<InboundRoute>& routes);
proxy::LocalResponse json_certificates(const std::vector<certs::acme::Status>& certificates);
proxy::LocalResponse json_gateways(const std::set<std::string>& services);

proxy::LocalResponse json_output(const activator::OutputHistory::Excerpt& excerpt);
proxy::LocalResponse json_reloaded(std::string_view summary,
                                   const std::vector<std::string>& warnings);
proxy::LocalResponse json_upgraded(int pid, std::string_view version);

proxy::LocalResponse json_error(unsigned status, std::string_view message);
proxy::LocalResponse json_refusal(std::string_view message, bool needs_force);
proxy::LocalResponse json_wrong_method(std::string_view allowed);

}  // namespace rouse::app
