#include "certs/subject_names.h"

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <string_view>
#include <utility>

namespace rouse::certs {
namespace {

using KeptSubjectNames = std::shared_ptr<const SubjectNames>;

// The session owns them, since its handshake may outlast whatever made it.
int subject_names_slot() {
  static const int slot = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr, [](void*, void* kept, CRYPTO_EX_DATA*, int, long, void*) {
        delete static_cast<KeptSubjectNames*>(kept);
      });
  return slot;
}

bool has_subject_host(X509* certificate, std::string_view host) {
  host.remove_prefix(host.starts_with("*.") ? 1 : 0);  // OpenSSL's way to say "any name under".
  return X509_check_host(certificate, host.data(), host.size(),
                         X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS,
                         nullptr) == 1;
}

bool has_subject_uri(const X509* certificate, const std::vector<std::string>& uris) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type);
    if (type != GEN_URI) {
      continue;
    }
    const auto* text = static_cast<const ASN1_STRING*>(value);
    const std::string_view uri(reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
                               static_cast<size_t>(ASN1_STRING_length(text)));
    if (std::ranges::find(uris, uri) != uris.end()) {
      return true;
    }
  }
  return false;
}

int check_subject_names(int valid_so_far, X509_STORE_CTX* check) {
  if (valid_so_far != 1 || X509_STORE_CTX_get_error_depth(check) > 0) {
    return valid_so_far;
  }
  const auto* session = static_cast<const SSL*>(
      X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx()));
  const SubjectNames& names =
      **static_cast<const KeptSubjectNames*>(SSL_get_ex_data(session, subject_names_slot()));
  X509* own = X509_STORE_CTX_get0_cert(check);
  const auto has_host = [own](const std::string& host) { return has_subject_host(own, host); };
  if (std::ranges::any_of(names.hosts, has_host) || has_subject_uri(own, names.uris)) {
    return 1;
  }
  X509_STORE_CTX_set_error(check, X509_V_ERR_HOSTNAME_MISMATCH);
  return 0;
}

}  // namespace

bool insist_on_names(SSL* session, std::shared_ptr<const SubjectNames> names) {
  SSL_set_verify(session, SSL_VERIFY_PEER, check_subject_names);
  auto* kept = new KeptSubjectNames(std::move(names));
  if (SSL_set_ex_data(session, subject_names_slot(), kept) != 1) {
    delete kept;
    return false;
  }
  return true;
}

}  // namespace rouse::certs
