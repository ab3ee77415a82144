#pragma once

#include <cstddef>
#include <string_view>

// A parser spends a hundred bytes and more on a value that takes two in the text, so a limit on the
// text's size is not enough. These take one pass and no memory.
namespace rouse {

// Every YAML token and node comes with one of these. They are counted inside text and comments too.
inline constexpr std::string_view yaml_marks = R"(,:-?[]{}&*!"')";

bool exceeds_yaml_marks(std::string_view text, size_t limit);
// An empty list or object counts twice.
bool exceeds_json_values(std::string_view text, size_t limit);

}  // namespace rouse
