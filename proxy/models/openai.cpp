#include "proxy/models/openai.h"

#include <fmt/core.h>

#include <utility>

#include "base/log/log.h"
#include "base/text/text.h"

namespace rouse::proxy {
namespace {

std::string json_array_of(const auto& items, const auto& to_json) {
  std::string array = "[";
  for (const auto& item : items) {
    array.append(array.size() > 1 ? "," : "").append(to_json(item));
  }
  return array + ']';
}

// Clients require `created`, which rouse does not know.
std::string json_of_model(const ListedModel& model) {
  return fmt::format(
      R"({{"id":{},"object":"model","created":0,"owned_by":"rouse","aliases":{},"state":"{}"}})",
      json_string(model.name), json_array_of(model.aliases, json_string), model.state);
}

void set_json_body(LocalReply& reply, std::string json) {
  reply.body = std::move(json) + '\n';
  reply.fields.add("Content-Type", "application/json");
}

std::string_view openai_error_type(unsigned status) {
  if (status == 429) {
    return "rate_limit_error";
  }
  return status >= 500 ? "server_error" : "invalid_request_error";
}

}  // namespace

LocalReply model_list_reply(std::span<const ListedModel> models) {
  LocalReply reply{.reason = Reason::model_list};
  set_json_body(
      reply, fmt::format(R"({{"object":"list","data":{}}})", json_array_of(models, json_of_model)));
  return reply;
}

LocalReply model_reply(const ListedModel& model) {
  LocalReply reply{.reason = Reason::model_list};
  set_json_body(reply, json_of_model(model));
  return reply;
}

void word_as_openai_error(LocalReply& reply) {
  const bool of_quiet_rule = reply.reason == Reason::asleep && reply.body;
  if (reply.status < 400 || of_quiet_rule || reply.fields.find("Content-Type") ||
      reply.fields.find("Content-Encoding")) {
    return;
  }
  const std::string message = reply.body ? std::string(trim(*reply.body)) : text_of(reply);
  set_json_body(reply,
                fmt::format(R"({{"error":{{"message":{},"type":"{}","param":null,"code":"{}"}}}})",
                            json_string(message), openai_error_type(reply.status),
                            facts_of(reply.reason).name));
}

}  // namespace rouse::proxy
