#include "config/read/page_files.h"

#include <fmt/core.h>

#include <system_error>

#include "base/files/file.h"
#include "base/text/printable.h"
#include "base/text/text.h"
#include "config/formats/formats.h"

namespace rouse::config {

SharedText read_page(const std::filesystem::path& file) {
  // Opening a pipe would wait for its writer.
  if (std::error_code ignored; is_other(status(file, ignored))) {
    throw std::runtime_error("it is not a regular file");
  }
  const std::string html = read_text_file(file, PageFiles::max_bytes);
  if (trim(html).empty()) {
    throw std::runtime_error("it is empty");
  }
  if (html.find('\0') != std::string::npos || !is_utf8(html)) {
    throw std::runtime_error("it is not text in UTF-8");
  }
  return SharedText(html);
}

SharedText PageFiles::html_for(const Node& settings) {
  constexpr std::string_view setting = "hold.page";
  const Node* node = settings.find(setting);
  if (node == nullptr || node->kind != Node::Kind::scalar) {
    return {};
  }
  std::optional<std::filesystem::path> file;
  std::string cause;
  try {
    file = format::WaitingPage{{files_.folder_of(node->position)}}.parse(node->text).file;
    if (file && !known_.contains(*file)) {
      known_.emplace(*file, read_page(*file));
    }
    return file ? known_.at(*file) : SharedText();
  } catch (const format::BadValue&) {
    return {};  // The parser has said so.
  } catch (const std::system_error& error) {
    cause = error.code() == std::errc::file_too_large
                ? fmt::format("it is over {} KiB", max_bytes >> 10)
                : error.code().message();
  } catch (const std::runtime_error& error) {
    cause = error.what();
  }
  diagnostics_.error(node->position, setting,
                     fmt::format("cannot use {}: {}", quote(file->string()), cause));
  return {};
}

}  // namespace rouse::config
