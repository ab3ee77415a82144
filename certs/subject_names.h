#pragma once

#include <memory>
#include <string>
#include <vector>

#include "certs/ssl.h"

namespace rouse::certs {

// Subject alternative names, of which a server's certificate must have one.
struct SubjectNames {
  std::vector<std::string> hosts;  // "*." stands for any number of labels.
  std::vector<std::string> uris;
};

// Makes a client's handshake fail without one of them. False if memory has run out.
[[nodiscard]] bool insist_on_names(SSL* session, std::shared_ptr<const SubjectNames> names);

}  // namespace rouse::certs
