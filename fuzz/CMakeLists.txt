# The asan preset replays the corpus. Only the fuzz preset has libFuzzer, to search further.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz ${sources})
target_link_libraries(fuzz PRIVATE rouse_proxy_testing OpenSSL::SSL)
target_compile_definitions(fuzz PRIVATE CORPUS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(ROUSE_FUZZ)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name -rtlib=compiler-rt
                  OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE)
  string(REPLACE builtins fuzzer_no_main libfuzzer ${builtins})
  target_link_libraries(fuzz PRIVATE ${libfuzzer})
  target_compile_definitions(fuzz PRIVATE HAS_LIBFUZZER)
endif()

if(NOT ROUSE_SANITIZE MATCHES address)
  set_target_properties(fuzz PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

file(GLOB corpora CONFIGURE_DEPENDS corpus/*.txt)
foreach(corpus IN LISTS corpora)
  cmake_path(GET corpus STEM target)
  add_test(NAME Fuzz.${target} COMMAND fuzz ${target})
  set_tests_properties(Fuzz.${target} PROPERTIES LABELS fuzz TIMEOUT 180)
endforeach()
