#pragma once

#include <string>

#include "conformance/support/harness/folder.h"

namespace rouse::conformance {

struct CertificateOrder {
  std::string name;  // Of its files, and its common name.
  std::string hosts = "DNS:localhost,IP:127.0.0.1";
  std::string issuer = "ca";  // Its own name for a root.
  bool authority = false;
  bool rsa = false;  // Otherwise ECDSA.
  int days_left = 1;
};

// A folder of NAME.pem and NAME.key. It starts with a root, "ca", and "local" for this machine.
class Certificates {
 public:
  Certificates();

  // NAME.pem holds the chain too, without the root.
  void issue(const CertificateOrder& order) const;

  [[nodiscard]] std::string cert(const std::string& name) const {
    return folder_.path() / (name + ".pem");
  }
  [[nodiscard]] std::string key(const std::string& name) const {
    return folder_.path() / (name + ".key");
  }
  // For a listener's YAML: `tls: {certificates: [...]}`.
  [[nodiscard]] std::string listener(std::initializer_list<std::string> names = {"local"}) const;
  [[nodiscard]] const Folder& folder() const { return folder_; }

 private:
  Folder folder_;
};

}  // namespace rouse::conformance
