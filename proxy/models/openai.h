#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proxy/http/local_reply.h"

// What rouse says itself under a path with models, in the forms of OpenAI's API.
namespace rouse::proxy {

struct ListedModel {
  std::string_view name;
  std::span<const std::string> aliases;
  std::string_view state;
};

LocalReply model_list_reply(std::span<const ListedModel> models);
LocalReply model_reply(const ListedModel& model);

// Leaves alone what is no error, and an answer that the user or an auth service has worded.
void word_as_openai_error(LocalReply& reply);

}  // namespace rouse::proxy
