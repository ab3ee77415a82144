#include "app/reload/credentials.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/text.h"
#include "config/cluster/annotations.h"
#include "config/credentials/lines.h"
#include "config/model/config.h"
#include "config/model/route_options.h"
#include "config/read/credential_files.h"

namespace rouse::app {
namespace {

using config::CredentialKind;
using CredentialTexts = std::map<std::pair<std::filesystem::path, CredentialKind>, SharedText>;

constexpr std::string_view cut_off_credentials =
    "it seems to break off in the middle of a line; if it is whole, end it with a newline";

CredentialTexts credentials_of(const config::Config& config, const config::Defaults& defaults) {
  CredentialTexts texts;
  const auto add = [&texts](const config::RouteOptions& options) {
    config::RouteOptions copy{.auth = options.auth};
    for (const config::CredentialSetting& setting : config::credential_files_of(copy)) {
      texts[{*setting.contents->file, setting.kind}] = setting.contents->text;
    }
  };
  for (const config::Service& service : config.services) {
    add(*service.route_options);
    for (const config::Route& route : service.routes) {
      add(*route.options);
    }
  }
  if (config.cluster.serves_tenants()) {
    add(*config::AnnotationReader(defaults, config.cluster).read({}).service.route_options);
  }
  return texts;
}

void put_credentials(const CredentialTexts& texts, SharedValue<config::RouteOptions>& options) {
  if (options->auth) {
    for (const config::CredentialSetting& setting : config::credential_files_of(options.edit())) {
      setting.contents->text = texts.at({*setting.contents->file, setting.kind});
    }
  }
}

std::vector<std::string> credential_lines(std::string_view text) {
  std::vector<std::string> lines;
  config::CredentialProblems ignored;
  config::read_credential_lines(text, ignored, [&lines](size_t /*number*/, std::string_view line) {
    lines.emplace_back(line);
  });
  return lines;
}

std::string_view unended_credential(std::string_view text) {
  return text.substr(text.find_last_of("\r\n") + 1);
}

// The start of a key would be a valid key, and one that is easy to guess.
bool is_cut_from(std::string_view line, std::string_view start) {
  return !start.empty() && line.size() > start.size() && line.starts_with(start) &&
         line[start.size()] != ' ' && line[start.size()] != '\t';
}

bool credentials_break_off(std::string_view before, std::string_view now, CredentialKind kind) {
  const std::string_view last = trim(unended_credential(now));
  if (last.empty() || kind == CredentialKind::authorities) {
    return false;
  }
  const std::vector<std::string> lines = credential_lines(before);
  return std::ranges::count(lines, last) == 0 &&
         std::ranges::any_of(lines, [last](const auto& line) { return is_cut_from(line, last); });
}

// A line that has been cut stays whole, so that the next reading can still tell.
SharedText credentials_in_both(std::string_view before, std::string_view now) {
  const std::vector<std::string> lines = credential_lines(now);
  const std::set<std::string_view> present(lines.begin(), lines.end());
  const std::string_view last = trim(unended_credential(now));
  std::string kept;
  for (const std::string& line : credential_lines(before)) {
    if (present.contains(line) || is_cut_from(line, last)) {
      kept.append(line).append("\n");
    }
  }
  return SharedText(kept);
}

}  // namespace

CredentialChanges compare_credentials(const config::Config& before,
                                      const config::Defaults& defaults_before,
                                      const config::Config& after,
                                      const config::Defaults& defaults_after) {
  CredentialChanges changes;
  CredentialTexts running = credentials_of(before, defaults_before);
  for (const auto& [source, text] : credentials_of(after, defaults_after)) {
    const std::string_view earlier = running[source].view();
    if (earlier == text.view()) {
      continue;
    }
    changes.any = true;
    changes.unended = changes.unended || !unended_credential(text.view()).empty();
    if (credentials_break_off(earlier, text.view(), source.second)) {
      changes.cut_off.insert(
          fmt::format("cannot use {}: {}", source.first.string(), cut_off_credentials));
    }
  }
  return changes;
}

CredentialFaults renew_credentials(config::Config& config, config::Defaults& defaults) {
  CredentialFaults faults;
  CredentialTexts texts = credentials_of(config, defaults);
  for (auto& [source, text] : texts) {
    const auto& [path, kind] = source;
    config::CredentialFile file = config::CredentialFile::read(path, kind);
    if (credentials_break_off(text.view(), file.text.view(), kind)) {
      file.errors.emplace_back(cut_off_credentials);
    }
    text = file.errors.empty() ? file.text : credentials_in_both(text.view(), file.text.view());
    if (std::string& fault = faults[path]; !file.errors.empty()) {
      fault = fmt::format("cannot use {}: {}; {}", path.string(), file.errors.front(),
                          text.view().empty()
                              ? "it lets nobody in"
                              : "only the lines that it had before and still has are in force");
    }
    if (defaults.credentials.contains(path)) {
      defaults.credentials[path] = text;
    }
  }
  for (config::Service& service : config.services) {
    put_credentials(texts, service.route_options);
    for (config::Route& route : service.routes) {
      put_credentials(texts, route.options);
    }
  }
  return faults;
}

}  // namespace rouse::app
