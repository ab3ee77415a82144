# Link-time optimisation of the request path, for the shipped program alone. The archives also hold
# plain code, so that no test program has to compile them again.
if(NOT CMAKE_BUILD_TYPE STREQUAL Debug AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(target_name "$<TARGET_PROPERTY:NAME>")
  set(request_path "rouse_base$<SEMICOLON>rouse_proxy")
  # At its usual limit on growth, GCC stops inlining even string_view's members.
  set(options "-flto;-ffat-lto-objects;--param=inline-unit-growth=300")
  add_compile_options("$<$<IN_LIST:${target_name},${request_path}>:${options}>")
  add_link_options("$<IF:$<STREQUAL:${target_name},rouse>,-flto=auto,-fno-lto>")
endif()
