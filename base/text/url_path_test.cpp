#include "base/text/url_path.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace rouse {
namespace {

std::optional<std::string> normal_form(std::string_view path) {
  std::string storage = "left over";
  const auto normal = normalize_path(path, storage);
  return normal ? std::optional<std::string>(*normal) : std::nullopt;
}

TEST(UrlPath, DecodesOnlyUnreservedCharacters) {
  EXPECT_EQ(normal_form("/%61%2d%7E%5f"), "/a-~_");
  EXPECT_EQ(normal_form("/a%2fb%c3%A9%25"), "/a%2Fb%C3%A9%25");
  EXPECT_EQ(normal_form("/%%32F%4"), "/%252F%254");
}

TEST(UrlPath, DoesNotCopyAPathWithoutEscapes) {
  const std::string_view path = "/a//b.c/...";
  std::string storage;
  EXPECT_EQ(normalize_path(path, storage).value().data(), path.data());
}

TEST(UrlPath, RefusesDotSegmentsInAnySpelling) {
  for (const char* path : {"/.", "/..", "/a/./b", "/a/../b", "/%2e%2E/", "/.%2e", "/a%2f..%2Fb",
                           "/a\\..\\b", "/a%5c..", "/..;x/b", "/a;../b"}) {
    EXPECT_EQ(normal_form(path), std::nullopt) << path;
  }
  for (const char* path : {"/...", "/.a", "/a.", "/..a/", "/.well-known/x", "/%252e%252e/"}) {
    EXPECT_EQ(normal_form(path), path);
  }
}

TEST(UrlPath, EncodesAllButUnreservedCharacters) {
  EXPECT_EQ(percent_encode("a-._~/b:80?&=% \xff"), "a-._~%2Fb%3A80%3F%26%3D%25%20%FF");
}

TEST(UrlPath, DecodesOnceAndLeavesBrokenEscapes) {
  EXPECT_EQ(percent_decode("a%2Fb%3a80+"), "a/b:80+");
  EXPECT_EQ(percent_decode("%2541"), "%41");
  EXPECT_EQ(percent_decode("%zz%-1%4"), "%zz%-1%4");
}

TEST(UrlPath, NormalFormIsStableAndMeansTheSame) {
  constexpr std::array pieces{"/", ".", "%", "2", "e", "F", ";", "\\", "%2e", "%2f", "%32", "%25"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string path = "/";
    for (auto count = random() % 8; count > 0; --count) {
      path += pieces.at(random() % pieces.size());
    }
    const auto normal = normal_form(path);
    std::string plain = percent_decode(path) + "/";
    std::ranges::replace_if(plain, [](char c) { return c == ';' || c == '\\'; }, '/');
    ASSERT_EQ(normal.has_value(),
              std::min(plain.find("/./"), plain.find("/../")) == std::string::npos)
        << path;
    if (normal) {
      ASSERT_EQ(normal_form(*normal), normal) << path;
      ASSERT_EQ(percent_decode(*normal), percent_decode(path)) << path;
    }
  }
}

}  // namespace
}  // namespace rouse
