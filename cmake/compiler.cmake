set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                    -Woverloaded-virtual -Wimplicit-fallthrough -Wno-missing-field-initializers)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC takes the included files for headers, where an unnamed namespace would be a mistake.
  add_compile_options(-Wno-subobject-linkage)
  # A unit needs about 1 GiB anyway. Collecting garbage below that costs a tenth of the time.
  add_compile_options(--param=ggc-min-heapsize=1048576)
endif()

if(NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  include(cmake/hardening.cmake)
endif()

set(ROUSE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")
if(ROUSE_SANITIZE)
  add_compile_options(-fsanitize=${ROUSE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS ROUSE_SANITIZED)
  add_link_options(-fsanitize=${ROUSE_SANITIZE})
endif()
