#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "base/files/file.h"
#include "fuzz/corpus.h"
#include "fuzz/target.h"

#ifdef HAS_LIBFUZZER
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*test)(const uint8_t*, size_t));
#endif

namespace rouse::fuzz {
namespace {

constexpr std::string_view usage =
    "usage: fuzz TARGET                           replay its corpus\n"
    "       fuzz TARGET FILE...                   replay these inputs, and print them for a "
    "corpus\n"
    "       fuzz --search=TARGET FOLDER [FLAG...] run libFuzzer, which keeps its inputs in "
    "FOLDER\n";

struct Target {
  std::string_view name;
  void (*run)(std::string_view input);
};

constexpr auto targets = std::to_array<Target>({
    {"accept_encoding", accept_encoding},
    {"acme", acme},
    {"annotations", annotations},
    {"authorization", authorization},
    {"auth_url", auth_url},
    {"client_hello", client_hello},
    {"configuration", configuration},
    {"dotenv", dotenv},
    {"gateway", gateway},
    {"htpasswd", htpasswd},
    {"http1", http1},
    {"http2", http2},
    {"ingress", ingress},
    {"key_list", key_list},
    {"kubeconfig", kubeconfig},
    {"manifests", manifests},
    {"metrics", metrics},
    {"model_form", model_form},
    {"model_json", model_json},
    {"network_policy", network_policy},
    {"nginx", nginx},
    {"origin", origin},
    {"path", path},
    {"peers", peers},
    {"port_record", port_record},
    {"proxy_protocol", proxy_protocol},
    {"tunnel", tunnel},
    {"watch", watch},
    {"websocket", websocket},
});

const Target& target_named(std::string_view name) {
  const auto* target = std::ranges::find(targets, name, &Target::name);
  if (target == targets.end()) {
    throw std::runtime_error(fmt::format("there is no target {}", name));
  }
  return *target;
}

void replay(const Target& target, std::span<char*> files) {
  std::vector<Seed> seeds = files.empty() ? read_corpus(target.name) : std::vector<Seed>();
  for (const char* file : files) {
    seeds.push_back({.title = file, .input = read_file(file)});
  }
  require(!seeds.empty(), "a corpus has inputs");
  for (const auto& [title, input] : seeds) {
    fmt::print(stderr, "=== {}\n{}", title, files.empty() ? "" : escape(input) + '\n');
    // A string's spare room would hide a read past the end.
    const std::vector<char> exact(input.begin(), input.end());
    target.run({exact.data(), exact.size()});
  }
}

// libFuzzer passes over "--search", and repeats it when it runs this program to minimise an input.
int search([[maybe_unused]] const Target& target, [[maybe_unused]] std::span<char*> arguments) {
#ifdef HAS_LIBFUZZER
  if (const std::filesystem::path folder = arguments[2]; is_directory(folder)) {
    for (int number = 0; const Seed& seed : read_corpus(target.name)) {
      std::ofstream(folder / fmt::format("seed-{}", ++number)) << seed.input;
    }
  }
  static const auto run = target.run;
  int count = static_cast<int>(arguments.size());
  char** words = arguments.data();
  return LLVMFuzzerRunDriver(&count, &words, [](const uint8_t* bytes, size_t size) {
    run({reinterpret_cast<const char*>(bytes), size});
    return 0;
  });
#else
  throw std::runtime_error("this build has no libFuzzer; use ./dev fuzz");
#endif
}

int run(std::span<char*> arguments) {
  constexpr std::string_view search_flag = "--search=";
  const std::string_view first = arguments.size() > 1 ? arguments[1] : "-";
  if (first.starts_with(search_flag) && arguments.size() > 2) {
    return search(target_named(first.substr(search_flag.size())), arguments);
  }
  if (first.starts_with('-')) {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  replay(target_named(first), arguments.subspan(2));
  return 0;
}

}  // namespace
}  // namespace rouse::fuzz

int main(int argc, char** argv) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  try {
    return rouse::fuzz::run({argv, static_cast<size_t>(argc)});
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "fuzz: %s\n", error.what()));
    return 1;
  }
}
