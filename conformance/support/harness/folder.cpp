#include "conformance/support/harness/folder.h"

#include <cstdlib>
#include <fstream>
#include <system_error>

#include "base/files/file.h"

namespace rouse::conformance {

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "rouse-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot make " + name);
  }
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Folder::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path_ / name, std::ios::binary);
  file << content << std::flush;
}

std::string Folder::read(const std::string& name) const {
  return std::filesystem::exists(path_ / name) ? read_file(path_ / name, size_t{256} << 20) : "";
}

}  // namespace rouse::conformance
