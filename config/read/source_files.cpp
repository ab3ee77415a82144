#include "config/read/source_files.h"

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>

#include "base/files/file.h"
#include "base/text/printable.h"

namespace rouse::config {

std::string SourceFiles::name(Position position) const {
  return fmt::format("{}:{}:{}", printable(file_of(position).path.string()), position.line,
                     position.column);
}

std::string SourceFiles::line_of(Position there, Position here) const {
  return there.file == here.file
             ? fmt::format("line {}", there.line)
             : fmt::format("line {} of {}", there.line, file_of(there).path.string());
}

std::string read_named_file(const std::filesystem::path& file, size_t max_bytes) {
  // Opening a pipe would wait for its writer.
  if (std::error_code ignored; is_other(status(file, ignored))) {
    throw std::runtime_error("it is not a regular file");
  }
  try {
    return read_text_file(file, max_bytes);
  } catch (const std::system_error& error) {
    throw std::runtime_error(error.code() == std::errc::file_too_large
                                 ? fmt::format("it is over {} MiB", max_bytes >> 20)
                                 : error.code().message());
  }
}

}  // namespace rouse::config
