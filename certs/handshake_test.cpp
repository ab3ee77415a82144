#include <gmock/gmock.h>

#include <thread>

#include "certs/file_identities.h"
#include "certs/keyring.h"
#include "certs/testing.h"
#include "config/model/config.h"

namespace rouse::certs {
namespace {

using config::Protocol;

constexpr std::array versions{TLS1_2_VERSION, TLS1_3_VERSION};

class Handshakes : public testing::Test {
 protected:
  ServerTls serve(const std::vector<config::Certificate>& certificates) {
    std::vector<std::shared_ptr<const Identity>> identities;
    identities.reserve(certificates.size());
    for (const config::Certificate& files : certificates) {
      identities.push_back(std::make_shared<const Identity>(Identity::load(files)));
    }
    return ServerTls(std::make_unique<FileIdentities>(std::move(identities)),
                     [this] { return now; });
  }

  TestAuthority authority;
  WallTime now = wall_time();
  config::Certificate first = authority.write(terms_for("first", {"first.test", "127.0.0.1"}));
};

TEST_F(Handshakes, TheNameChoosesTheCertificate) {
  const ServerTls server = serve({first, authority.write(terms_for("wild", {"*.a.test"})),
                                  authority.write(terms_for("exact", {"z.test", "B.a.test"})),
                                  authority.write(terms_for("late", {"z.test"})),
                                  authority.write(terms_for("common.test", {"10.0.0.1"}))});
  for (const int version : versions) {
    for (const auto& [name, expected] : {std::pair{"b.a.test", "exact"},
                                         {"Z.Test.", "exact"},
                                         {"c.a.test", "wild"},
                                         {"common.test", "common.test"},
                                         {"d.c.a.test", "first"},
                                         {".a.test", "first"},
                                         {"a.test", "first"},
                                         {"", "first"}}) {
      EXPECT_EQ(Handshake(server, any_client(name, version)).outcome(), expected) << name;
    }
  }
}

TEST_F(Handshakes, AClientGetsTheTypeOfKeyThatItSupportsWithItsChain) {
  const ServerTls server = serve(
      {authority.write(terms_for("rsa", {"first.test", "127.0.0.1"}), new_rsa_key(2048)), first});
  for (const int version : versions) {
    for (const char* name : {"first.test", ""}) {
      for (const auto& [signatures, expected] :
           {std::pair{"RSA-PSS+SHA256", "rsa"}, {"ECDSA+SHA256", "first"}}) {
        SslPtr client = any_client(name, version);
        SSL_set1_sigalgs_list(client.get(), signatures);
        const Handshake handshake(server, std::move(client));
        EXPECT_EQ(handshake.outcome(), expected);
        EXPECT_EQ(sk_X509_num(SSL_get_peer_cert_chain(handshake.client.get())), 2);
      }
    }
  }
}

TEST_F(Handshakes, SurviveAHelloRetryRequest) {
  const ServerTls server = serve({first});
  SSL_CTX_set1_groups_list(SSL_get_SSL_CTX(server.new_session().get()), "P-256");
  SslPtr client = any_client("first.test", TLS1_3_VERSION);
  SSL_set1_groups_list(client.get(), "X25519:P-256");  // It sends a share of the first alone.
  EXPECT_EQ(Handshake(server, std::move(client)).outcome(), "first");
}

TEST_F(Handshakes, OnlyModernVersionsAndSuitesAreSpoken) {
  const ServerTls server = serve({first});
  const auto suite = [&server](int version) {
    return std::string(
        SSL_get_cipher_name(Handshake(server, any_client("", version)).server.get()));
  };
  EXPECT_EQ(suite(TLS1_3_VERSION), "TLS_AES_128_GCM_SHA256");
  EXPECT_EQ(suite(TLS1_2_VERSION), "ECDHE-ECDSA-AES128-GCM-SHA256");

  SslPtr old = any_client("", TLS1_1_VERSION);
  SSL_set_security_level(old.get(), 0);
  SSL_set_min_proto_version(old.get(), TLS1_VERSION);
  EXPECT_EQ(Handshake(server, std::move(old)).error, "unsupported protocol");
  SslPtr weak = any_client("", TLS1_2_VERSION);
  SSL_set_cipher_list(weak.get(), "ALL:!AESGCM:!CHACHA20");
  EXPECT_EQ(Handshake(server, std::move(weak)).error, "no shared cipher");
}

TEST_F(Handshakes, AlpnPrefersHttp2) {
  const ServerTls server = serve({first});
  for (const auto& [offer, expected] : {std::pair<std::string_view, const char*>{"", ""},
                                        {"\x08http/1.1\x02h2", "h2"},
                                        {"\x02h3\x08http/1.1", "http/1.1"},
                                        {"\x08http/1.0", ""}}) {
    SslPtr client = any_client("");
    SSL_set_alpn_protos(client.get(), reinterpret_cast<const uint8_t*>(offer.data()),
                        static_cast<unsigned>(offer.size()));
    const Handshake handshake(server, std::move(client));
    EXPECT_EQ(handshake.error, "");
    EXPECT_EQ(handshake.protocol(), expected);
  }
}

TEST_F(Handshakes, ATicketWorksOnAnyThreadForItsNameUntilItsKeyIsGone) {
  for (const int version : versions) {
    const ServerTls server = serve({first});
    const Handshake original(server, any_client("a.test", version));
    const auto resumes = [&](const char* name) {
      SslPtr client = any_client(name, version);
      SSL_SESSION* copy = SSL_SESSION_dup(SSL_get_session(original.client.get()));
      SSL_set_session(client.get(), copy);
      SSL_SESSION_free(copy);
      const Handshake again(server, std::move(client));
      EXPECT_EQ(again.error, "");
      EXPECT_STREQ(SSL_get_servername(again.server.get(), TLSEXT_NAMETYPE_host_name), name);
      return SSL_session_reused(again.server.get()) == 1;
    };
    std::jthread([&resumes] { EXPECT_TRUE(resumes("a.test")); }).join();
    now += TicketKeys::period;
    EXPECT_FALSE(resumes("b.test"));  // Its new ticket needs a new key.
    EXPECT_TRUE(resumes("a.test"));
    now += TicketKeys::period;
    EXPECT_FALSE(resumes("a.test"));
  }
}

TEST_F(Handshakes, ATicketsKeyLivesNoLongerForAClockThatIsSetBack) {
  TicketKeys keys([this] { return now; });
  const TicketKeys::Key key = keys.for_sealing().value_or(TicketKeys::Key{});
  EXPECT_TRUE(keys.for_opening(key.name).has_value());
  now -= 2 * TicketKeys::period;
  EXPECT_FALSE(keys.for_opening(key.name).has_value());
}

TEST_F(Handshakes, ABackendIsVerifiedByNameOrAddress) {
  const ServerTls server = serve({first});
  const auto outcome = [&server](const std::optional<std::filesystem::path>& ca,
                                 const std::optional<std::string>& name, const char* ip) {
    const ClientTls client(std::make_shared<Trust>(ca), name);
    const Handshake handshake(server, client.new_session(*Ip::parse(ip), Protocol::http1));
    const char* sent = SSL_get_servername(handshake.server.get(), TLSEXT_NAMETYPE_host_name);
    return handshake.outcome() + ", SNI " + (sent != nullptr ? sent : "none");
  };
  const std::filesystem::path& root = authority.root_file;
  EXPECT_EQ(outcome(root, "first.test", "10.0.0.1"), "first, SNI first.test");
  EXPECT_EQ(outcome(root, {}, "127.0.0.1"), "first, SNI none");
  EXPECT_EQ(outcome(root, "127.0.0.1", "10.0.0.1"), "first, SNI none");
  EXPECT_EQ(outcome(first.cert, {}, "127.0.0.1"), "first, SNI none");
  EXPECT_EQ(outcome(root, "b.test", "127.0.0.1"), "hostname mismatch, SNI b.test");
  EXPECT_EQ(outcome(root, {}, "10.0.0.1"), "IP address mismatch, SNI none");
  const std::string untrusted = "unable to get local issuer certificate, SNI none";
  EXPECT_EQ(outcome(TestAuthority().root_file, {}, "127.0.0.1"), untrusted);
  EXPECT_EQ(outcome({}, {}, "127.0.0.1"), untrusted);
}

TEST_F(Handshakes, AKeyringHasTlsWhereTheSettingsDo) {
  const config::Config config{.listeners = {{}, {.tls = config::ListenerTls{{first}}}},
                              .services = {{.tls = config::BackendTls{.ca = authority.root_file},
                                            .driver = config::Static{{{"first.test", 1}}}},
                                           {}}};
  Keyring keyring;
  keyring.adopt(keyring.draft(config));
  EXPECT_EQ(keyring.listener(0), nullptr);
  EXPECT_EQ(keyring.service(config.services[1]), nullptr);
  for (const auto& [protocol, name] :
       {std::pair{Protocol::http1, "http/1.1"}, {Protocol::http2, "h2"}}) {
    const Handshake handshake(*keyring.listener(1),
                              keyring.service(config.services[0])->new_session({}, protocol));
    EXPECT_EQ(handshake.outcome(), "first");
    EXPECT_EQ(handshake.protocol(), name);
  }
}

std::shared_ptr<const config::KeyPair> key_pair_in(const config::Certificate& files) {
  return read_key_pair(Pem::read(files.cert).text, Pem::read(files.key).text);
}

TEST_F(Handshakes, ASecretYieldsToAFileForItsNameAndBeatsTheFallback) {
  Keyring keyring;
  keyring.adopt(keyring.draft(
      {.listeners = {{.tls = config::ListenerTls{{first}}}}, .cluster = {.ingress_class = "rouse"}},
      {.ca = authority.root_file}));
  const auto shown = [&keyring](const std::string& name) {
    return Handshake(*keyring.listener(0), any_client(name)).outcome();
  };
  const auto secret = key_pair_in(authority.write(terms_for("secret", {"*.t.test"})));
  EXPECT_EQ(secret->names, std::set<std::string>{"*.t.test"});
  keyring.serve_ingresses({{"first.test", secret}, {"*.t.test", secret}, {"bare.t.test", {}}});
  EXPECT_EQ(shown("A.t.test"), "secret");
  for (const char* name : {"first.test", "bare.t.test", "a.b.t.test", ""}) {
    EXPECT_EQ(shown(name), "first") << name;
  }
  keyring.serve_ingresses({});
  EXPECT_EQ(shown("a.t.test"), "first");
}

TEST_F(Handshakes, AKeyThatWouldBeCostlyIsRefused) {
  const auto key = new_rsa_key(2048);
  const std::string certificate =
      Pem::read(authority.write(terms_for("rsa", {"a.test"}), key).cert).text;
  const auto fault_of = [&certificate](const std::string& text) -> std::string {
    try {
      read_key_pair(certificate, text);
      return "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  EXPECT_EQ(fault_of(to_pem(key.get())), "");
  EXPECT_EQ(fault_of(to_pem(key.get()) + std::string(16 << 10, '\n')),
            "tls.key: is over 16 KiB long");

  // In PKCS #1 form a key is a list of numbers. Its last gets 2,049 bits.
  unsigned char* encoded = nullptr;
  const int size = i2d_PrivateKey(key.get(), &encoded);
  const unsigned char* cursor = encoded;
  ASN1_SEQUENCE_ANY* numbers = d2i_ASN1_SEQUENCE_ANY(nullptr, &cursor, size);
  OPENSSL_free(encoded);
  ASSERT_EQ(sk_ASN1_TYPE_num(numbers), 9);
  const std::string longer(257, '\x01');
  ASN1_STRING_set(sk_ASN1_TYPE_value(numbers, 8)->value.integer, longer.data(), 257);
  encoded = nullptr;
  const int longer_size = i2d_ASN1_SEQUENCE_ANY(numbers, &encoded);
  cursor = encoded;
  const KeyPtr padded(d2i_PrivateKey(EVP_PKEY_RSA, nullptr, &cursor, longer_size));
  OPENSSL_free(encoded);
  sk_ASN1_TYPE_pop_free(numbers, ASN1_TYPE_free);
  ASSERT_TRUE(padded);
  EXPECT_EQ(fault_of(to_pem(padded.get())),
            "tls.key: has a number that is longer than its modulus");

  const KeyPtr foreign(EVP_PKEY_Q_keygen(nullptr, nullptr, "X25519"));
  EXPECT_EQ(fault_of(certificate + to_pem(foreign.get())),
            "tls.key: is not an RSA, ECDSA or EdDSA key");
}

TEST_F(Handshakes, AKeyPairSaysWhatIsWrongWithIt) {
  Terms old = terms_for("old", {"old.test"});
  old.until = old.from + 1min;
  const config::Certificate files = authority.write(old);
  EXPECT_THAT(key_pair_in(files)->untimely, testing::Optional(testing::StartsWith("expired on")));
  EXPECT_THAT([&] { key_pair_in({.cert = files.cert, .key = first.key}); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::StrEq("tls.key: is not the key of tls.crt")));
  EXPECT_THAT([] { read_key_pair("", ""); },
              testing::ThrowsMessage<std::runtime_error>(
                  testing::StrEq("tls.crt: holds no certificate in PEM form")));
}

}  // namespace
}  // namespace rouse::certs
