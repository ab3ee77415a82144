#include "proxy/models/form_scanner.h"

#include <algorithm>
#include <string>

#include "base/text/text.h"
#include "proxy/models/parameters.h"

namespace rouse::proxy {
namespace {

constexpr const char* form_line_fault = "a line of its form does not end in CRLF";

// Some parsers undo the backslashes in a field's name, trim it or ignore its letter case.
bool resembles_model_field(std::string_view name) {
  Text plain(name);
  std::erase(plain, '\\');
  return equal_ignoring_case(trim(plain), "model");
}

bool is_identity_transfer(std::string_view encoding) {
  return equal_ignoring_case(encoding, "binary") || equal_ignoring_case(encoding, "8bit") ||
         equal_ignoring_case(encoding, "7bit");
}

}  // namespace

bool FormScanner::is_boundary(std::string_view text) {
  return !text.empty() && text.size() <= max_boundary_bytes && !text.ends_with(' ') &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '\\'; });
}

FormScanner::FormScanner(std::string_view boundary) : dash_boundary_("--") {
  dash_boundary_.append(boundary);
}

void FormScanner::scan(std::string_view piece, ModelMentions& mentions) {
  received_ += piece.size();
  while (!piece.empty() && !mentions.refused()) {
    if (state_ == State::content) {
      read_content(piece, mentions);
    } else if (state_ == State::padding || state_ == State::headers) {
      read_line(piece, mentions);
    } else {
      read_boundary(piece, mentions);
    }
  }
}

void FormScanner::finish(ModelMentions& mentions) const {
  if (section_ != Section::epilogue && received_ > 0) {
    mentions.fail("its form lacks the closing boundary");
  }
}

// Reads up to the next line that starts with a dash.
void FormScanner::read_content(std::string_view& rest, ModelMentions& mentions) {
  const size_t dash = std::min(rest.find('-'), rest.size());
  // A backend that ignores Content-Type would find another model there.
  if (section_ == Section::preamble && rest.substr(0, dash).find('{') != std::string_view::npos) {
    mentions.fail("it is JSON, but its Content-Type is that of a form");
    return;
  }
  consume_content(rest, dash);
  if (rest.empty()) {
    return;
  }
  if (last_[1] == '\n' || last_[1] == '\r') {
    state_ = State::boundary;
    matched_ = 0;
    boundary_offset_ = offset_of(rest);
    after_crlf_ = last_[0] == '\r' && last_[1] == '\n';
  } else {
    consume_content(rest, 1);
  }
}

// A boundary has no line break, so no other can start within a match that fails.
void FormScanner::read_boundary(std::string_view& rest, ModelMentions& mentions) {
  const char c = rest.front();
  if (state_ == State::boundary && c == dash_boundary_[matched_]) {
    consume_content(rest, 1);
    if (++matched_ == dash_boundary_.size()) {
      state_ = State::after_boundary;
    }
  } else if (state_ == State::after_boundary && c == '-') {
    consume_content(rest, 1);
    state_ = State::after_dash;
  } else if (state_ == State::after_boundary && trim(rest.substr(0, 1)).empty()) {
    end_content(Section::part, mentions);
    state_ = State::padding;
  } else if (state_ == State::after_dash && c == '-') {
    consume_content(rest, 1);
    end_content(Section::epilogue, mentions);
    state_ = State::content;
  } else {
    state_ = State::content;
  }
}

void FormScanner::read_line(std::string_view& rest, ModelMentions& mentions) {
  std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
  rest.remove_prefix(line.size());
  if (partial_.size() + line.size() > max_header_bytes) {
    mentions.fail("a header in its form is longer than 8 KiB");
    return;
  }
  if (!line.ends_with('\n')) {
    partial_.append(line);
    return;
  }
  if (!partial_.empty()) {
    line = partial_.append(line);
  }
  if (!line.ends_with("\r\n") || line.find('\r') != line.size() - 2) {
    mentions.fail(form_line_fault);
  } else if (state_ == State::padding) {
    if (!trim(line).empty()) {
      mentions.fail("text follows a boundary of its form");
    }
    state_ = State::headers;
  } else if (line.size() > 2) {
    read_header(line, mentions);
  } else {
    state_ = State::content;
    content_offset_ = offset_of(rest);
    // Even an empty part has a CRLF of its own before the boundary. Parsers differ if it has none.
    last_ = {'\0', '\n'};
  }
  partial_.clear();
}

void FormScanner::consume_content(std::string_view& rest, size_t count) {
  if (part_.key) {
    const size_t room = ModelMentions::max_name_bytes + 1 - partial_.size();
    partial_.append(rest.substr(0, std::min(count, room)));
  }
  if (count > 0) {
    last_ = {count > 1 ? rest[count - 2] : last_[1], rest[count - 1]};
  }
  rest.remove_prefix(count);
}

void FormScanner::end_content(Section next, ModelMentions& mentions) {
  if (!after_crlf_) {
    mentions.fail(form_line_fault);
  } else if (section_ == Section::epilogue) {
    mentions.fail("its form goes on after the closing boundary");
  } else if (part_.key && part_.encoded) {
    mentions.fail("its `model` has a Content-Transfer-Encoding");
  } else if (part_.key) {
    const ByteRange value{.offset = content_offset_,
                          .size = boundary_offset_ - 2 - content_offset_};
    mentions.add(*part_.key, std::string_view(partial_).substr(0, value.size), value);
  }
  section_ = next;
  part_ = {};
  partial_.clear();
}

void FormScanner::read_header(std::string_view line, ModelMentions& mentions) {
  const std::string_view name = take_until(line, ':');
  // This also refuses a folded line, and a boundary among the headers.
  if (line.empty() || name.empty() || name.starts_with("--") || trim(name) != name) {
    mentions.fail("a part of its form has a broken header");
  } else if (equal_ignoring_case(name, "content-disposition")) {
    read_disposition(trim(line), mentions);
  } else if (equal_ignoring_case(name, "content-transfer-encoding")) {
    part_.encoded = part_.encoded || !is_identity_transfer(trim(line));
  }
}

void FormScanner::read_disposition(std::string_view value, ModelMentions& mentions) {
  const auto name = find_parameter(value, "name");
  if (!name || part_.has_disposition) {
    mentions.fail("a part of its form has a broken or repeated Content-Disposition");
    return;
  }
  part_.has_disposition = true;
  if (resembles_model_field(*name)) {
    // Some backends take a file called `model` for the field.
    const bool exact = *name == "model" && find_parameter(value, "filename") == "";
    part_.key = exact ? ModelMentions::Key::exact : ModelMentions::Key::lookalike;
  }
}

}  // namespace rouse::proxy
