#include "app/cli/check_ingresses.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/files/file.h"
#include "base/text/encoding.h"
#include "base/text/printable.h"
#include "config/controller/preview/manifests.h"
#include "config/controller/preview/preview.h"

namespace rouse::app {
namespace {

using config::Preview;

// By its descriptor, since /dev/stdin cannot be opened if it is a socket or another user's pipe.
std::string read_standard_input() {
  std::string bytes;
  std::array<char, 16384> chunk{};
  while (const ssize_t count = ::read(STDIN_FILENO, chunk.data(), chunk.size())) {
    if (count < 0 || bytes.size() > config::largest_manifests) {
      throw std::system_error(count < 0 ? errno : EFBIG, std::generic_category(),
                              "cannot read standard input");
    }
    bytes.append(chunk.data(), static_cast<size_t>(count));
  }
  std::optional<std::string> text = decode_text(bytes);
  if (!text) {
    throw std::runtime_error("it is neither UTF-8 nor UTF-16");
  }
  return *std::move(text);
}

// Whether all are the same.
bool print_previews(const std::vector<Preview>& previews, std::ostream& out) {
  constexpr std::array<std::string_view, 3> verdicts{"the same", "different", "not served"};
  std::array<size_t, 3> counts{};
  for (const Preview& preview : previews) {
    const auto verdict = static_cast<size_t>(preview.verdict);
    ++counts.at(verdict);
    out << fmt::format("{}: {}\n", printable(preview.ingress.text()), verdicts.at(verdict));
    for (const std::string& reason : preview.reasons) {
      out << fmt::format("  - {}\n", printable(reason));
    }
  }
  out << fmt::format("{} Ingress{}: {} the same, {} different, {} not served\n", previews.size(),
                     previews.size() == 1 ? "" : "es", counts[0], counts[1], counts[2]);
  return counts[0] == previews.size();
}

}  // namespace

config::Loaded default_ingress_settings() {
  return config::load_text(
      "listeners: [{address: ':80'}, {address: ':443', tls: {}}]\n"
      "cluster: {ingress_class: rouse}\n",
      "/rouse.yaml");
}

ExitCode check_ingresses(const std::string& file, const config::Loaded& settings, std::ostream& out,
                         std::ostream& err) {
  config::Manifests manifests;
  try {
    manifests = config::read_manifests(
        file == "-" ? read_standard_input() : read_text_file(file, config::largest_manifests));
  } catch (const std::system_error& error) {
    err << "rouse: " << printable(error.what()) << '\n';
    return exit_bad_usage;
  } catch (const std::runtime_error& error) {
    err << fmt::format("rouse: {}: {}\n", file == "-" ? "standard input" : printable(file),
                       printable(error.what()));
    return exit_bad_usage;
  }
  const std::vector<Preview> previews =
      config::preview_ingresses(std::move(manifests), *settings.config, settings.defaults);
  return print_previews(previews, out) ? exit_success : exit_failure;
}

}  // namespace rouse::app
