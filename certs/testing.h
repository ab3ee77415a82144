#pragma once

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/testing/folder.h"
#include "certs/issue.h"
#include "certs/pem.h"
#include "certs/server_tls.h"
#include "config/model/listener.h"

namespace rouse::certs {

inline std::shared_ptr<EVP_PKEY> new_rsa_key(size_t bits) {
  return KeyPtr(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits));
}

inline Terms terms_for(std::string name, std::vector<std::string> hosts) {
  return {.common_name = std::move(name),
          .hosts = std::move(hosts),
          .from = wall_time() - 1h,
          .until = wall_time() + 1h};
}

// issue() makes a certificate for servers alone.
inline Identity issue_for_any_purpose(const Terms& terms, const Identity* issuer) {
  Identity identity = issue(terms, new_key(), issuer);
  X509* own = identity.chain.front().get();
  X509_EXTENSION_free(X509_delete_ext(own, X509_get_ext_by_NID(own, NID_ext_key_usage, -1)));
  require(X509_sign(own, (issuer != nullptr ? *issuer : identity).key.get(), EVP_sha256()) > 0);
  identity.chain = parse_certificates({.text = to_pem(own)});  // OpenSSL caches the extensions.
  return identity;
}

// A root, and an intermediate authority whose certificates are written to files.
struct TestAuthority {
  config::Certificate write(const Terms& terms, std::shared_ptr<EVP_PKEY> key = new_key()) {
    const Identity leaf = issue(terms, std::move(key), &middle);
    return {.cert = folder.write(terms.common_name + ".pem",
                                 to_pem(leaf.chain[0].get()) + to_pem(middle.chain[0].get())),
            .key = folder.write(terms.common_name + ".key", to_pem(leaf.key.get()))};
  }

  TestFolder folder;
  Identity root = issue(terms_for("root", {}), new_key(), nullptr);
  Identity middle = issue(terms_for("middle", {}), new_key(), &root);
  std::filesystem::path root_file = folder.write("root.pem", to_pem(root.chain[0].get()));
};

// Runs a handshake in memory.
struct Handshake {
  Handshake(const ServerTls& tls, SslPtr connecting, CertificateDemand* demand = nullptr)
      : client(std::move(connecting)), server(tls.new_session(demand)) {
    BIO* near = nullptr;
    BIO* far = nullptr;
    require(BIO_new_bio_pair(&near, 0, &far, 0) == 1);
    SSL_set_bio(client.get(), near, near);
    SSL_set_bio(server.get(), far, far);
    // Reading, as opposed to only shaking hands, also takes in the ticket.
    for (int round = 0; round < 4 && error.empty(); ++round) {
      for (SSL* side : {client.get(), server.get()}) {
        char byte = 0;
        if (error.empty() && SSL_get_error(side, SSL_read(side, &byte, 1)) != SSL_ERROR_WANT_READ) {
          error = last_ssl_error();
        }
      }
    }
    if (const long result = SSL_get_verify_result(client.get());
        error == "certificate verify failed") {
      error = X509_verify_cert_error_string(result);
    } else if (error.empty() && SSL_is_init_finished(server.get()) != 1) {
      error = "stalled";
    }
  }

  [[nodiscard]] X509* certificate() const { return SSL_get0_peer_certificate(client.get()); }

  // The common name of the server's certificate, or else the error.
  [[nodiscard]] std::string outcome() const {
    if (!error.empty()) {
      return error;
    }
    std::array<char, 65> name{};
    X509_NAME_get_text_by_NID(X509_get_subject_name(certificate()), NID_commonName, name.data(),
                              name.size());
    return name.data();
  }

  [[nodiscard]] std::string protocol() const {
    const uint8_t* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(server.get(), &name, &size);
    return {name, name + size};
  }

  SslPtr client;
  SslPtr server;
  std::string error;
};

// A client that is not rouse's, and believes any certificate.
inline SslPtr any_client(const std::string& name, int newest = TLS1_3_VERSION) {
  static const ContextPtr context(SSL_CTX_new(TLS_client_method()));
  SslPtr client(SSL_new(context.get()));
  SSL_set_connect_state(client.get());
  SSL_set_max_proto_version(client.get(), newest);
  if (!name.empty()) {
    SSL_set_tlsext_host_name(client.get(), name.c_str());
  }
  return client;
}

}  // namespace rouse::certs
