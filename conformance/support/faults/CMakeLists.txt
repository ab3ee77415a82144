add_library(machine_faults MODULE machine.cpp)
set_target_properties(machine_faults PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
