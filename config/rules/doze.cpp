// The rules for dozing.

#include "config/model/doze.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/text/url_path.h"
#include "config/model/devices.h"
#include "config/model/service.h"
#include "config/rules/parts.h"

namespace rouse::config {

void Rules::check_doze(const Subject& subject) {
  Service& service = subject.service;
  if (std::holds_alternative<Static>(service.driver) && service.doze) {
    if (is_sound(subject.node)) {
      warn_of_no_effect(subject, "doze",
                        "on a static service, which is never woken or probed; use commands");
    }
    service.doze.reset();
  }
  if (!service.doze || !is_sound(subject.node)) {
    return;
  }
  const Doze& doze = *service.doze;
  check_steps(subject, "doze.pause", doze.pause);
  check_steps(subject, "doze.resume", doze.resume);
  if (doze.pause.empty() != doze.resume.empty()) {
    fail(subject.node, doze.pause.empty() ? "doze.resume" : "doze.pause",
         doze.pause.empty() ? "needs doze.pause beside it" : "needs doze.resume to undo it");
    return;
  }
  if (!check_means_of_dozing(subject)) {
    service.doze.reset();
    return;
  }
  if (service.scale.min > 0) {
    warn_of_no_effect(subject, "doze", "while scale.min keeps it up");
    return;
  }
  if (!service.pool) {
    warn_of_no_effect(subject, "doze.resources", "without a pool");
  } else if (doze.resources) {
    check_remainder(subject, *doze.resources);
    return;  // Its pool may have it doze at any time.
  }
  const Duration retention =
      std::max(service.scale.retention, service.scale.last_retention.value_or(0s));
  if (doze.after >= retention && doze.after != never) {
    warn_of_no_effect(subject, "doze",
                      fmt::format("while doze.after ({}) is not below scale.retention ({}), "
                                  "since the backend is stopped first",
                                  rouse::describe(doze.after), rouse::describe(retention)));
  }
}

void Rules::check_steps(const Subject& subject, const std::string& path,
                        const std::vector<Doze::Step>& steps) {
  const Node& written = subject.node.closest(path);
  for (size_t i = 0; i < steps.size(); ++i) {
    const Node& node = written.kind == Node::Kind::list ? *written.items[i] : written;
    const auto* post = std::get_if<Doze::Post>(&steps[i]);
    if ((node.find("post") != nullptr) == (node.find("command") != nullptr)) {
      report_.error(node.position, path,
                    R"(a step takes either "post" or "command"; for several, write a list)");
    } else if (post == nullptr) {
      check_script(subject, path, std::get<Command>(steps[i]));
    } else if (std::string storage;
               !normalize_path(post->target.substr(0, post->target.find('?')), storage)) {
      report_.error(node.position, path, R"(post must not have a "." or ".." segment)");
    } else if (tunnelled_.contains(subject.service.name) ||
               std::ranges::any_of(subject.service.routes, &Route::passthrough)) {
      report_.warn(node.position, path,
                   "clients can send this request too, since rouse cannot look into a tunnel");
    }
  }
}

// `defaults` is for all kinds of service, so those that cannot doze by it just do not.
bool Rules::check_means_of_dozing(const Subject& subject) {
  const Service& service = subject.service;
  const auto runs_a_command = [](const std::vector<Doze::Step>& steps) {
    return std::ranges::any_of(
        steps, [](const Doze::Step& step) { return std::holds_alternative<Command>(step); });
  };
  std::string_view fault;
  if (service.doze->pause.empty() && !std::holds_alternative<Process>(service.driver)) {
    fault = "needs doze.pause and doze.resume, since rouse can freeze only a process";
  } else if (std::holds_alternative<Kubernetes>(service.driver) &&
             (runs_a_command(service.doze->pause) || runs_a_command(service.doze->resume))) {
    fault = R"(a command runs only beside a process or commands; for pods, use "post")";
  }
  if (!fault.empty() && subject.own.find("doze") != nullptr) {
    fail(subject.own, "doze", fault);
  }
  return fault.empty();
}

void Rules::check_remainder(const Subject& subject, const Resources& remainder) {
  const Service& service = subject.service;
  Resources awake = service.resources;
  awake[backends_resource] = 1;
  if (std::holds_alternative<Kubernetes>(service.driver)) {
    awake.insert(remainder.begin(), remainder.end());  // The pod's requests are not known here.
  }
  for (const auto& [name, amount] : remainder) {
    if (!fits_within(amount, awake[name])) {
      fail(subject.node, "doze.resources",
           fmt::format("{} is {}, but the backend uses only {} while it is awake; see resources",
                       name, amount, awake[name]));
    }
  }
  const auto kept = remainder.find(gpu_resource);
  if (service.doze->pause.empty() &&
      !fits_within(awake[gpu_resource], kept == remainder.end() ? 0 : kept->second)) {
    fail(subject.node, "doze.resources",
         fmt::format("must keep all of {}, since a frozen process keeps its GPU memory; to free "
                     "that, give it doze.pause and doze.resume",
                     gpu_resource));
  }
}

}  // namespace rouse::config
