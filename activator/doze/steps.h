#pragma once

#include <functional>
#include <memory>

#include "activator/drivers/doze_steps.h"
#include "base/event/loop.h"
#include "base/net/http_client.h"

namespace rouse::activator {

// As DozeSteps::Start, with real requests and commands.
std::unique_ptr<DozeSteps> start_doze_steps(Loop& loop, HttpClient& http, DozeSteps::Order order,
                                            std::function<void(DozeSteps::Outcome)> on_done);

}  // namespace rouse::activator
