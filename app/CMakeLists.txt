rouse_folder(app
  PUBLIC rouse_proxy
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::prometheus)
target_compile_definitions(rouse_app PUBLIC ROUSE_VERSION="${PROJECT_VERSION}")
file(GLOB dashboard_files CONFIGURE_DEPENDS dashboard/*)
rouse_embed(rouse_app dashboard_files.inc ${dashboard_files})
if(TARGET app_test)
  target_link_libraries(app_test PRIVATE rouse_proxy_testing OpenSSL::SSL)
endif()

add_executable(rouse main.cpp)
target_link_libraries(rouse PRIVATE rouse_app)
set_target_properties(rouse PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS rouse)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(CODE "set(rouse [[$<TARGET_FILE:rouse>]])" SCRIPT cli/install.cmake)
