# The folders whose headers each folder may include, beside its own. Before anything is compiled,
# the build runs this file as a script, which fails on any other include.
cmake_minimum_required(VERSION 3.25)

set(folders base kube config certs activator proxy app fuzz conformance examples)
set(below_base "")
set(below_kube base)
set(below_config kube base)
set(below_certs config base)
set(below_activator config kube base)
set(below_proxy activator/gate certs config base)
set(below_app proxy activator certs config kube base)
set(below_fuzz proxy activator certs config kube base)
set(below_conformance base)
set(below_examples base)

set(barred_proxy "config/(cluster|ingress|gateway|controller)")

# A file in one of these may include from its own subfolder and from those before it. "." is the
# folder itself.
set(order_base . text time memory files log event net process testing)
set(order_config model . credentials formats schema read rules cluster ingress gateway controller
                 ports load testing)
set(order_activator gate probe drivers doze callers busy scaler status members state drain pool workload service
                    peers . testing simulation)
set(order_app metrics reload admin cli upgrade .)
set(order_proxy http tls transport http1 http2 tcp listener models filters routing upstream
                exchange . testing)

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

# Sets `result` to the place of a file's subfolder in its folder's order, or to -1.
function(place_of path folder result)
  set(subfolder .)
  if(path MATCHES "^${folder}/([^/]+)/")
    set(subfolder ${CMAKE_MATCH_1})
  endif()
  list(FIND order_${folder} ${subfolder} place)
  set(${result} ${place} PARENT_SCOPE)
endfunction()

function(check_include file folder header)
  set(allowed ${folder} ${below_${folder}})
  list(JOIN allowed | choice)
  if(NOT header MATCHES "^(${choice})/[^.]")
    message(SEND_ERROR "${file}: ${header}: ${folder}/ may include only from ${choice}")
  elseif(DEFINED barred_${folder} AND header MATCHES "^${barred_${folder}}/")
    message(SEND_ERROR "${file}: ${header}: ${folder}/ may not include from ${barred_${folder}}")
  elseif(DEFINED order_${folder} AND header MATCHES "^${folder}/"
         AND NOT file MATCHES "_test\\.cpp$")
    place_of(${file} ${folder} own)
    place_of(${header} ${folder} other)
    if(other GREATER own OR other EQUAL -1)
      message(SEND_ERROR "${file}: ${header}: the order in ${folder}/ is ${order_${folder}}")
    endif()
  endif()
endfunction()

foreach(folder IN LISTS folders)
  file(GLOB_RECURSE files RELATIVE ${root} ${root}/${folder}/*.h ${root}/${folder}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${root}/${file} headers REGEX "^#include \"")
    list(TRANSFORM headers REPLACE "^#include \"([^\"]*).*" "\\1")
    foreach(header IN LISTS headers)
      check_include(${file} ${folder} ${header})
    endforeach()
  endforeach()
endforeach()
