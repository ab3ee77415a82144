#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// A target's corpus is the text file corpus/TARGET.txt, in which each input follows a line
// "=== TITLE". An input's last line break is not part of it, nor is one after a backslash. The
// escapes are \r, \n, \xNN and \\.
namespace rouse::fuzz {

struct Seed {
  std::string title;
  std::string input;
};

std::filesystem::path corpus_folder();
std::vector<Seed> read_corpus(std::string_view target);

// As a corpus would have it.
std::string escape(std::string_view input);

}  // namespace rouse::fuzz
