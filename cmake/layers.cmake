# The folders whose headers each folder may include, beside its own. Before anything is compiled,
# the build runs this file as a script, which fails on any other include.
cmake_minimum_required(VERSION 3.25)

set(folders base kube config certs activator proxy app fuzz conformance examples)
set(below_base "")
set(below_kube base)
set(below_config kube base)
set(below_certs config base)
set(below_activator config kube base)
set(below_proxy activator certs config base)
set(below_app proxy activator certs config kube base)
set(below_fuzz proxy activator certs config kube base)
set(below_conformance base)
set(below_examples base)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH root)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  list(TRANSFORM folders REPLACE ".+" "${root}/\\0/*.h;${root}/\\0/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE layered_files CONFIGURE_DEPENDS ${patterns})
  add_custom_command(OUTPUT layers.checked
    COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} -E touch layers.checked
    DEPENDS ${CMAKE_CURRENT_LIST_FILE} ${layered_files}
    COMMENT "Checking the folders' order of use")
  add_custom_target(layers DEPENDS layers.checked)
  return()
endif()

foreach(folder IN LISTS folders)
  set(allowed ${folder} ${below_${folder}})
  list(JOIN allowed | choice)
  file(GLOB_RECURSE files RELATIVE ${root} ${root}/${folder}/*.h ${root}/${folder}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${root}/${file} includes REGEX "^#include \"")
    list(FILTER includes EXCLUDE REGEX "^#include \"(${choice})/[^.]")
    foreach(include IN LISTS includes)
      message(SEND_ERROR "${file}: ${include}: ${folder}/ may include only from ${choice}")
    endforeach()
  endforeach()
endforeach()
