#include "config/controller/preview/manifests.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

namespace rouse::config {
namespace {

using testing::HasSubstr;
using testing::SizeIs;

TEST(Manifests, AreTheSameInEachForm) {
  const std::string json =
      R"({"metadata":{"name":"i","annotations":{"rouse/compress":true}},"kind":"Ingress",)"
      R"("spec":{"defaultBackend":{"service":{"name":"web","port":{"number":80}}}}})";
  const kube::Ingress expected{.name = "i",
                               .namespace_name = "default",
                               .uid = "Ingress default/i",
                               .annotations = {{"compress", "true"}},
                               .default_backend = {{.service = "web", .port_number = 80}}};
  for (const std::string& text :
       {json, R"({"kind":"List","items":[)" + json + "]}", "[" + json + "]",
        "apiVersion: v1\r\nitems:\r\n- " + json + "\r\nkind: List\r\n",
        "---\n# Source: a\n---\nkind: CustomResourceDefinition\nspec: " + std::string(40, '[') +
            std::string(40, ']') + "\n--- # b\n" + json + "\n---\n"}) {
    EXPECT_THAT(read_manifests(text).ingresses, testing::ElementsAre(expected)) << text;
  }
}

TEST(Manifests, ALongListIsReadItemByItemAndItsLinesAreCounted) {
  // The parser takes a million marks of punctuation at once.
  constexpr size_t count = 120;
  std::string items = "items:\n";
  for (size_t index = 0; index < count; ++index) {
    items += fmt::format("- kind: Ingress\n  metadata: {{name: i{}}}\n  x:\n  - a # {}\n", index,
                         std::string(10'000, ':'));
  }
  EXPECT_THAT(read_manifests(items + "kind: List\n").ingresses, SizeIs(count));
  EXPECT_THAT([&] { read_manifests(items + "- {a: 1, a: 2}\nkind: List\n"); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("line 482: duplicate key")));
}

TEST(Manifests, WhatCouldHideAnIngressIsRefused) {
  const std::string one = "kind: Ingress\nmetadata: {name: i}\n";
  const std::string twice = one + "---\n" + one;
  for (const std::string& text :
       {std::string(), std::string("NAME CLASS HOSTS\n"), twice, "kind: ConfigMap\n" + one,
        std::string("kind: Ingress\n"), std::string("kind: Ingress.\n"),
        "apiVersion: extensions/v1beta1\n" + one,
        std::string("items:\n- {kind: Ingress, metadata: {name: i}}\n")}) {
    EXPECT_THROW(read_manifests(text), std::runtime_error) << text;
  }
  EXPECT_THAT(read_manifests("items: []\nkind: List\n").ingresses, SizeIs(0));
}

}  // namespace
}  // namespace rouse::config
