#include "proxy/filters/expand.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>

#include "base/text/text.h"
#include "base/text/url_path.h"

namespace rouse::proxy {
namespace {

using TemplatePart = config::Template::Part;
using TemplateVariable = config::Template::Variable;

// rouse's own port is often not the one that clients dial.
std::string_view port_as_dialled(const Request& request) {
  const std::string_view authority = request.authority_as_sent();
  const size_t colon = authority.find(':', host_of(authority).size());
  if (colon != std::string_view::npos && colon + 1 < authority.size()) {
    return authority.substr(colon + 1);
  }
  return came_over_https(request) ? "443" : "80";
}

std::string value_of_part(const TemplatePart& part, const Request& request) {
  const std::string_view target = request.target_as_sent();
  const std::string_view authority = request.authority_as_sent();
  switch (part.variable) {
    case TemplateVariable::none:
      return part.text;
    case TemplateVariable::capture:
      return std::string(request.capture(parse_number<size_t>(part.text).value_or(0)));
    case TemplateVariable::header:
      return std::string(part.text == "host" ? authority
                                             : request.head.fields.find(part.text).value_or(""));
    case TemplateVariable::scheme:
      return std::string(scheme_of(request));
    case TemplateVariable::host:
      return to_lower(host_of(authority));
    case TemplateVariable::request_method:
      return std::string(request.head.method);
    case TemplateVariable::request_uri:
      return std::string(target);
    case TemplateVariable::escaped_request_uri:
      return percent_encode(target);
    case TemplateVariable::uri:
      return std::string(request.canonical_path());
    case TemplateVariable::args:
      return std::string(query_of(target));
    case TemplateVariable::is_args:
      return query_of(target).empty() ? "" : "?";
    case TemplateVariable::remote_addr:
      return request.client.text();
    case TemplateVariable::server_port:
      return std::string(port_as_dialled(request));
  }
  return {};
}

// Whether the template goes on with the rest of a host's name, as in "https://$1.example.com".
bool is_followed_by_domain(std::span<const TemplatePart> rest) {
  std::string domain;
  for (const TemplatePart& part : rest) {
    domain += part.variable == TemplateVariable::none ? part.text : "";
  }
  return std::ranges::count(domain.substr(0, domain.find_first_of("/?#")), '.') >= 2;
}

class UrlWriter {
 public:
  explicit UrlWriter(const Request& request) : request_(request) {}

  void write(const TemplatePart& part, std::span<const TemplatePart> rest) {
    const std::string value = value_of_part(part, request_);
    if (part.variable == TemplateVariable::none) {
      append(value);
    } else if (section_ == Section::query) {
      write_in_query(part.variable, value);
    } else if (section_ == Section::path) {
      write_in_path(part.variable, value);
    } else if (names_origin(part, rest)) {
      append(percent_encode(value, part.variable == TemplateVariable::capture ? "" : ":[]"));
    } else {
      append(value.starts_with('/') ? "" : "/");
      write_in_path(part.variable, value);
    }
  }

  [[nodiscard]] size_t size() const { return url_.size(); }
  std::string finish() && { return std::move(url_); }

 private:
  enum class Section : uint8_t { origin, path, query };

  [[nodiscard]] bool names_origin(const TemplatePart& part,
                                  std::span<const TemplatePart> rest) const {
    switch (part.variable) {
      case TemplateVariable::scheme:
      case TemplateVariable::host:
      case TemplateVariable::server_port:
        return true;
      case TemplateVariable::header:
        return url_.empty() ? !rest.empty() && rest.front().text.starts_with("://")
                            : url_.ends_with("//") || is_followed_by_domain(rest);
      case TemplateVariable::capture:
        return !url_.empty() && is_followed_by_domain(rest);
      default:
        return false;
    }
  }

  void write_in_path(TemplateVariable variable, std::string_view value) {
    if (variable == TemplateVariable::header) {
      append(percent_encode(value, "/:@,="));
    } else {  // It comes from a URL, and keeps its escapes. Browsers take "\" for "/".
      append(percent_encode(value, "%/?:@!$&'()*+,;=[]"));
    }
  }

  void write_in_query(TemplateVariable variable, std::string_view value) {
    switch (variable) {
      case TemplateVariable::args:
      case TemplateVariable::is_args:
      case TemplateVariable::escaped_request_uri:
        append(percent_encode(value, "%/?:@!$&'()*+,;=[]"));
        break;
      case TemplateVariable::capture:
        append(percent_encode(value, "%/:"));
        break;
      default:
        append(percent_encode(value, "/:"));
    }
  }

  void append(std::string_view text) {
    for (const char c : text) {
      if (section_ == Section::origin && (c == '/' || c == '?' || c == '#')) {
        end_origin_at(c);
      } else if (c == '/' && url_ == "/") {
        continue;  // "//a" would name a host.
      }
      section_ = c == '?' || c == '#' ? Section::query : section_;
      url_ += c;
    }
  }

  void end_origin_at(char c) {
    const bool follows_scheme =
        url_.find("//") == std::string::npos && (url_.ends_with(':') || url_.ends_with(":/"));
    if (c == '/' && follows_scheme) {
      return;
    }
    if (url_.ends_with("//")) {  // To a browser, "https:///a" names the host "a".
      const std::string_view host = host_of(request_.authority_as_sent());
      url_ += host.empty() ? "invalid" : host;
    }
    section_ = Section::path;
  }

  const Request& request_;
  std::string url_;
  Section section_ = Section::origin;
};

}  // namespace

// Every variable is as it was sent, and the codecs let no control character in.
std::optional<Text> expand_field(const config::Template& text, const Request& request) {
  Text value;
  for (const TemplatePart& part : text.parts) {
    if (part.variable == TemplateVariable::none) {
      value.append(part.text);
    } else {
      value.append(value_of_part(part, request));
    }
    if (value.size() > longest_expansion) {
      return std::nullopt;
    }
  }
  const std::string_view kept = trim(value);
  return kept.size() == value.size() ? std::move(value) : Text(kept);
}

std::optional<std::string> expand_url(const config::Template& url, const Request& request) {
  UrlWriter writer(request);
  for (std::span rest(url.parts); !rest.empty(); rest = rest.subspan(1)) {
    writer.write(rest.front(), rest.subspan(1));
    if (writer.size() > longest_expansion) {
      return std::nullopt;
    }
  }
  return std::move(writer).finish();
}

}  // namespace rouse::proxy
