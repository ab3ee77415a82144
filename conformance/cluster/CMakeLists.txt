file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cluster_test ${sources})
target_link_libraries(cluster_test PRIVATE rouse_soak)
target_compile_options(cluster_test PRIVATE -O0)
target_compile_definitions(cluster_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# One test to CTest, since its cases share one cluster. The cost makes it start first.
add_test(NAME Cluster COMMAND cluster_test)
set_tests_properties(Cluster PROPERTIES LABELS cluster TIMEOUT 900 COST 1000 SKIP_RETURN_CODE 77)
