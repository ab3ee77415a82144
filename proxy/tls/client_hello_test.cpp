#include "proxy/tls/client_hello.h"

#include <gtest/gtest.h>
#include <openssl/ssl.h>

#include <random>

#include "certs/ssl.h"

namespace rouse::proxy {
namespace {

// OpenSSL's own, without its record header.
std::string hello_message(const char* server_name) {
  const certs::ContextPtr context(SSL_CTX_new(TLS_client_method()));
  const certs::SslPtr session(SSL_new(context.get()));
  BIO* sent = BIO_new(BIO_s_mem());
  SSL_set_bio(session.get(), BIO_new(BIO_s_mem()), sent);
  SSL_set_tlsext_host_name(session.get(), server_name);
  SSL_connect(session.get());
  std::string bytes(BIO_ctrl_pending(sent), '\0');
  BIO_read(sent, bytes.data(), static_cast<int>(bytes.size()));
  return bytes.substr(5);
}

std::string in_records(std::string_view message, size_t record_size) {
  std::string bytes;
  for (size_t at = 0; at < message.size(); at += record_size) {
    const std::string_view piece = message.substr(at, record_size);
    bytes += {tls_handshake_record, 3, 1, static_cast<char>(piece.size() >> 8),
              static_cast<char>(piece.size())};
    bytes += piece;
  }
  return bytes;
}

TEST(ClientHello, GivesItsNameWithItsLastByteInRecordsOfAnySize) {
  const std::string message = hello_message("db.example.test");
  for (const size_t record_size : {1U, 3U, 100U, 16384U}) {
    const std::string bytes = in_records(message, record_size);
    ClientHelloReader reader;
    for (size_t size = 1; size < bytes.size(); ++size) {
      ASSERT_EQ(reader.server_name(std::string_view(bytes).substr(0, size)), std::nullopt);
    }
    EXPECT_EQ(reader.server_name(bytes), "db.example.test");
  }
  EXPECT_EQ(ClientHelloReader().server_name(in_records(hello_message(nullptr), 16384)), "");
}

TEST(ClientHello, ADamagedOneGivesOnlyItsOwnBytes) {
  const std::string message = hello_message("db.example.test");
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = message;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    ClientHelloReader reader;
    const auto name = reader.server_name(in_records(damaged, 16384));
    EXPECT_NE(damaged.find(name.value_or("")), std::string::npos);
  }
}

TEST(ClientHello, IsNotAwaitedWithoutEnd) {
  const std::string endless = "\x01\xff\xff\xff" + std::string(size_t{200} << 10, 'a');
  EXPECT_EQ(ClientHelloReader().server_name(in_records(endless, 16384)), "");
}

}  // namespace
}  // namespace rouse::proxy
