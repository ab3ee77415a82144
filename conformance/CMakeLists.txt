add_subdirectory(support/nvml)

# These programs only drive the binary, so a sanitizer would slow them down to no purpose. A
# sanitized binary is tested by the debug build's, which must have been built.
if(ROUSE_SANITIZE)
  configure_file(borrow_tests.cmake.in borrow_tests.cmake @ONLY)
  set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/borrow_tests.cmake)
  return()
endif()

add_subdirectory(support/allocations)
add_subdirectory(support/backend)
add_subdirectory(support/faults)
add_subdirectory(support/harness)
add_subdirectory(soak)

file(GLOB suites CONFIGURE_DEPENDS
  activation/*.cpp http/*.cpp operations/*.cpp resources/*.cpp support/*.cpp tls/*.cpp)
add_executable(conformance_test ${suites})
target_link_libraries(conformance_test PRIVATE rouse_harness)
target_compile_definitions(conformance_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_dependencies(conformance_test allocation_marks machine_faults)
rouse_register_tests(conformance_test conformance)

add_subdirectory(cluster)

add_test(NAME Bench.Statistics COMMAND python3 -B -m unittest conformance.bench.race_test
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(Bench.Statistics PROPERTIES LABELS "conformance;conformance/bench" TIMEOUT 180)
