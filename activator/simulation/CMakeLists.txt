file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation ${sources})
target_link_libraries(simulation PRIVATE rouse_activator)

set(seeds 1000)
if(CMAKE_BUILD_TYPE STREQUAL Debug) # Without an optimiser, seeds are slow.
  set(seeds 50)
endif()
add_test(NAME Simulation COMMAND simulation ${seeds})
set(tests Simulation)
# Rare orders of events that have shown a fault.
foreach(seed 2678 2918 6224 10122 11925 14035 18668 20813 33410 34667 34957 39323 41099 42883)
  add_test(NAME Simulation.${seed} COMMAND simulation 1 ${seed})
  list(APPEND tests Simulation.${seed})
endforeach()
# A sanitizer's report ends in an abort, so that the seed is named.
set_tests_properties(${tests} PROPERTIES LABELS "unit;activator/simulation" TIMEOUT 180
  ENVIRONMENT_MODIFICATION
  "ASAN_OPTIONS=path_list_append:abort_on_error=1;UBSAN_OPTIONS=path_list_append:abort_on_error=1")
