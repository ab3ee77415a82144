#pragma once

#include <string_view>
#include <vector>

// A target takes any bytes, and ends the program if rouse breaks one of its properties on them.
namespace rouse::fuzz {

void accept_encoding(std::string_view input);
void acme(std::string_view input);
void annotations(std::string_view input);
void authorization(std::string_view input);
void auth_url(std::string_view input);
void client_hello(std::string_view input);
void configuration(std::string_view input);
void dotenv(std::string_view input);
void gateway(std::string_view input);
void htpasswd(std::string_view input);
void http1(std::string_view input);
void http2(std::string_view input);
void ingress(std::string_view input);
void key_list(std::string_view input);
void kubeconfig(std::string_view input);
void manifests(std::string_view input);
void metrics(std::string_view input);
void model_form(std::string_view input);
void model_json(std::string_view input);
void network_policy(std::string_view input);
void nginx(std::string_view input);
void origin(std::string_view input);
void path(std::string_view input);
void peers(std::string_view input);
void port_record(std::string_view input);
void proxy_protocol(std::string_view input);
void tunnel(std::string_view input);
void watch(std::string_view input);
void websocket(std::string_view input);

[[noreturn]] void fail(std::string_view property, std::string_view evidence = {});

inline void require(bool holds, std::string_view property, std::string_view evidence = {}) {
  if (!holds) {
    fail(property, evidence);
  }
}

// `input` cut at places that depend on nothing else, so that a failure can be replayed.
std::vector<std::string_view> pieces_of(std::string_view input);

}  // namespace rouse::fuzz
