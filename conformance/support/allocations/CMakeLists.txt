add_library(allocation_marks MODULE marks.cpp)
set_target_properties(allocation_marks PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
