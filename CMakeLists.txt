cmake_minimum_required(VERSION 3.25)
project(rouse VERSION 0.1.0 DESCRIPTION "An activating reverse proxy" LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" OFF)
set(ROUSE_TESTED_FOLDERS "" CACHE STRING "The folders whose unit tests are built; empty for all")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# Each folder may use only those above it.
add_subdirectory(base)
add_subdirectory(kube)
add_subdirectory(config)
add_subdirectory(certs)
add_subdirectory(activator)
add_subdirectory(proxy)
add_subdirectory(app)
add_subdirectory(examples)
if(BUILD_TESTING)
  add_subdirectory(conformance)
endif()
