file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE rouse_activator)

add_test(NAME Simulation COMMAND simulation $<IF:$<BOOL:${ROUSE_SANITIZE}>,50,1000>)
# A sanitizer's report ends in an abort, so that the seed is named.
set_tests_properties(Simulation PROPERTIES LABELS unit TIMEOUT 180 ENVIRONMENT_MODIFICATION
  "ASAN_OPTIONS=path_list_append:abort_on_error=1;UBSAN_OPTIONS=path_list_append:abort_on_error=1")
