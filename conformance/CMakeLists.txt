add_subdirectory(backend)
add_subdirectory(harness)

file(GLOB suites CONFIGURE_DEPENDS *.cpp)
add_executable(conformance_test ${suites})
target_link_libraries(conformance_test PRIVATE rouse_harness)
rouse_register_tests(conformance_test conformance)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/cluster/CMakeLists.txt)
  add_subdirectory(cluster)
endif()
