# Alone in its folder, so that LD_LIBRARY_PATH can name it.
add_library(nvml_stand_in SHARED stand_in.cpp)
set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml)
# Like the real one, it shares a binary interface with its caller but no names of types, which is
# what this sanitizer compares.
target_compile_options(nvml_stand_in PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

if(TARGET activator_test)
  add_dependencies(activator_test nvml_stand_in)
  target_compile_definitions(activator_test PRIVATE NVML_STAND_IN="$<TARGET_FILE:nvml_stand_in>")
endif()
