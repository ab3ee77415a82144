file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rouse_harness STATIC ${sources})
target_link_libraries(rouse_harness
  PUBLIC rouse_base GTest::gmock PkgConfig::nghttp2
  PRIVATE OpenSSL::SSL llhttp::llhttp nlohmann_json::nlohmann_json)
set_source_files_properties(programs.cpp PROPERTIES COMPILE_DEFINITIONS
  "ROUSE_PROGRAM=\"${PROJECT_BINARY_DIR}/rouse\";BACKEND_PROGRAM=\"${PROJECT_BINARY_DIR}/test_backend\";NVML_FOLDER=\"${PROJECT_BINARY_DIR}/nvml\";PEERS_FOLDER=\"${PROJECT_SOURCE_DIR}/conformance/support/peers\"")
# Not on rouse, since the tests may drive another build's.
add_dependencies(rouse_harness test_backend nvml_stand_in)
